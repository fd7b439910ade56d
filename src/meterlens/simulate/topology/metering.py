"""What a collection system makes of true voltage and energy: errors, clocks and gaps."""

from datetime import datetime, time

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from meterlens.simulate.topology.grid import Array
from meterlens.simulate.topology.plan import START, STEPS_A_DAY, Plan

CLOCK_ERRORS = (-60, -30, -15, 15, 30, 60)
HOURS_A_GAP = 6


def clock_errors(random: Generator, count: int, plan: Plan) -> Array:
    gross = random.choice(CLOCK_ERRORS, count) * (random.random(count) < plan.wrong_clocks)
    return (gross + random.normal(0, plan.clock_sd, count)).round(1)


def voltage_table(
    random: Generator, channels: pl.DataFrame, volts: Array, meter: NDArray[np.integer], plan: Plan
) -> pl.DataFrame:
    """Read `volts` hourly. `channels` has `meter_id`, `phase` and `clock` for each row."""
    hours = 24 * (plan.days if plan.voltage_days is None else plan.voltage_days)
    step = np.arange(hours) * (STEPS_A_DAY // 24) + channels["clock"].to_numpy()[:, None] / 15
    below, row = np.floor(step).astype(int), np.arange(len(volts))[:, None]
    low, high = (volts[row, (below + more) % volts.shape[1]] for more in (0, 1))
    read = low + (high - low) * (step - below)
    read += random.normal(0, plan.voltage_bias, (len(read), 1))
    read += random.normal(0, plan.voltage_noise, read.shape)
    count = int(meter.max(initial=0)) + 1
    rate = plan.voltage_gaps / 2 * random.exponential(size=(count, 1))
    outage = np.repeat(random.random((count, hours // HOURS_A_GAP)) < rate, HOURS_A_GAP, axis=1)
    missing = outage | (random.random((count, hours)) < rate)
    channel, hour = np.nonzero(~missing[meter])
    start = np.datetime64(datetime.combine(START, time()), "ms")
    return pl.DataFrame(
        {
            "meter_id": channels["meter_id"].gather(channel),
            "time": start + hour * np.timedelta64(1, "h"),
            "volts": read[channel, hour].round(1),
            "phase": channels["phase"].gather(channel),
        }
    )


def energy_table(random: Generator, meter_ids: pl.Series, kwh: Array, plan: Plan) -> pl.DataFrame:
    kwh = kwh * random.normal(1, 0.002, (len(kwh), 1))
    missed = random.random(kwh.shape) < plan.missed_days
    carried = missed & (random.random(kwh.shape) < plan.catch_up)
    kwh[:, 1:] += (kwh * carried)[:, :-1]
    meter, day = np.nonzero(~missed)
    return pl.DataFrame(
        {
            "meter_id": meter_ids.gather(meter),
            "date": np.datetime64(START) + day,
            "kwh": kwh[meter, day].round(2),
        }
    )
