"""One substation: its areas, their readings, the ledger and the truth."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.random import Generator

from meterlens.simulate.scenario import Scenario
from meterlens.simulate.topology import grid, metering
from meterlens.simulate.topology.grid import ALL_PHASES, Array, Sites
from meterlens.simulate.topology.ledger import NONE, SMALLEST_DONOR, Ints, plant_errors
from meterlens.simulate.topology.plan import START, STEPS_A_DAY, Plan

PHASE_NAMES = pl.Series(["A", "B", "C", "ABC", None])
HIDDEN_AREA = 70  # customers of each area that is not in the data
STRANGERS_A_HIDDEN_AREA = 4
BOX_SIZE, RECUT_SIZE = 5, 6
METER_KW = 0.001  # a meter's own consumption, which counts as loss
# Multiplying by a number prime to the modulus scatters identifiers without repeating one.
SCATTER = 7_368_787_919


@dataclass(frozen=True)
class Customers:
    area: Ints
    """At the start. Areas beyond the plan's are not in the data."""
    later_area: Ints
    moved_on: Ints
    sites: Sites
    kw: Array
    """Net of solar."""
    vacant: np.ndarray
    solar: np.ndarray


def simulate_substation(random: Generator, supply: Generator, plan: Plan, number: int) -> Scenario:
    medium, sun = grid.medium_voltage(supply, plan.days), grid.sunshine(supply, plan.days)
    people = _customers(random, plan, sun, plan.weather * grid.wander(supply, (plan.days,), 4))
    count, areas = len(people.area), len(plan.areas)
    volts, supplied = _operate(random, plan, people, medium)
    truth, ledger = _records(random, plan, people, number)
    shown = np.append(truth["case"].is_not_null(), np.ones(areas, bool))
    ids = ledger["meter_id"]

    sold = _daily(np.maximum(people.kw, 0))
    for area in np.flatnonzero(random.random(areas) < plan.theft_areas):
        mine = np.flatnonzero(people.area == area)
        sold[mine[np.argsort(sold[mine].sum(1))[-2:]]] *= random.uniform(0.2, 0.6)
    kwh = np.vstack([sold, supplied])[shown]
    inputs = {
        "ledger": ledger.filter(pl.col("area_id").is_not_null()).sort("meter_id"),
        "energy": metering.energy_table(random, ids.filter(shown), kwh, plan),
    }
    silent = np.repeat([plan.no_voltage, plan.no_transformer_voltage], [count, areas])
    heard = shown & (random.random(len(ids)) >= silent) & (plan.voltage_days != 0)
    clock = metering.clock_errors(random, len(ids), plan)
    if heard.any():
        wiring = np.append(people.sites.phase, np.full(areas, ALL_PHASES))
        meter, phase = grid.channels(wiring)
        label = PHASE_NAMES.gather(np.where(wiring[meter] == ALL_PHASES, phase, 4))
        channels = pl.DataFrame({"meter_id": ids[meter], "phase": label, "clock": clock[meter]})
        keep = heard[meter]
        inputs["voltage"] = metering.voltage_table(
            random, channels.filter(keep), volts[keep], meter[keep], plan
        )
    truth = truth.with_columns(has_voltage=heard[:count], clock_minutes=clock[:count])
    return Scenario(inputs, {"truth": truth.drop_nulls("case").sort("meter_id")})


def _daily(kw: Array) -> Array:
    return kw.reshape(*kw.shape[:-1], -1, STEPS_A_DAY).mean(-1) * 24


def _customers(random: Generator, plan: Plan, sun: Array, weather: Array) -> Customers:
    hidden = [HIDDEN_AREA] * -(-plan.outside // STRANGERS_A_HIDDEN_AREA)
    sizes = np.append(random.permutation(plan.areas), hidden).astype(int)
    area = np.repeat(np.arange(len(sizes)), sizes)
    placed = [grid.place_customers(random, size, plan) for size in sizes]
    sites = Sites(
        *(np.concatenate([getattr(p, n) for p in placed]) for n in ("line", "ohms", "phase"))
    )
    vacant = random.random(len(area)) < plan.vacant
    kw = grid.demand(random, sites.phase == ALL_PHASES, weather) * ~vacant[:, None]
    sunny = (random.random(len(sizes)) < plan.solar_areas)[area]
    solar = sunny & ~vacant & (random.random(len(area)) < 0.05)
    kw[solar] -= random.uniform(1.5, 5, (solar.sum(), 1)) * sun

    later, moved_on, listed = area.copy(), np.zeros(len(area), int), len(plan.areas)
    donors = np.flatnonzero(sizes[:listed] >= SMALLEST_DONOR + RECUT_SIZE)
    for donor in random.permutation(donors)[: plan.recuts if listed > 1 and plan.days > 3 else 0]:
        line = np.flatnonzero((area == donor) & (sites.line == 0))
        end = line[np.argsort(sites.ohms[line])[-RECUT_SIZE:]]
        later[end] = (donor + 1) % listed
        moved_on[end] = random.integers(plan.days // 4, plan.days - plan.days // 4)
    return Customers(area, later, moved_on, sites, kw, vacant, solar)


def _operate(
    random: Generator, plan: Plan, people: Customers, medium: Array
) -> tuple[Array, Array]:
    """Return the voltage of customers' then transformers' channels, and the daily supply."""
    sites, owner = people.sites, grid.channels(people.sites.phase)[0]
    volts, buses, supplied = np.zeros((len(owner), len(medium))), [], []
    day = np.arange(len(medium)) // STEPS_A_DAY
    for area in range(int(people.area.max()) + 1):
        mine = (people.area == area) | (people.later_area == area)
        later = day >= people.moved_on[mine, None]
        fed = np.where(later, people.later_area[mine, None], people.area[mine, None]) == area
        kw = people.kw[mine] * fed
        here = Sites(sites.line[mine], sites.ohms[mine], sites.phase[mine])
        at_bus, drops, lost = grid.flow(random, here, kw)
        tap = grid.TAP * random.choice([-1, 0, 1], p=[0.17, 0.66, 0.17])
        source = medium + tap + random.normal(0, 0.3) + 0.06 * grid.wander(random, medium.shape, 8)
        volts[mine[owner]] += (source - drops) * fed[grid.channels(here.phase)[0]]
        if area < len(plan.areas):
            buses.append(source - at_bus)
            kwh = _daily(np.maximum(kw.sum(0) + lost + METER_KW * fed.sum(0), 0))
            noise = plan.loss_noise * random.standard_t(5, len(kwh)) * kwh.mean()
            supplied.append(kwh + plan.extra_loss * kwh**2 / (kwh.mean() + 1e-9) + noise)
    return np.vstack([volts, *buses]), np.array(supplied)


def _records(
    random: Generator, plan: Plan, people: Customers, number: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the truth, with no case for customers outside the data, and every meter's record."""
    count, areas, sites = len(people.area), len(plan.areas), people.sites
    along = np.lexsort((sites.ohms, sites.line, people.area))
    box = (
        people.area * count
        + (np.argsort(along) - np.searchsorted(people.area, people.area)) // BOX_SIZE
    )
    true = np.where(people.later_area < areas, people.later_area, NONE)
    moved = people.moved_on > 0
    findable = ~people.vacant | (plan.voltage_days != 0)
    recorded, case = plant_errors(random, true, box, ~moved & findable, plan)
    recorded[moved], case[moved] = people.area[moved], "recut"

    serial = number * (count + areas) + 1 + random.permutation(count + areas)
    ids = pl.Series([f"{int(each) * SCATTER % 10**10:010d}" for each in serial])
    names = [f"T{(number * areas + area + 1) * SCATTER % 10**6:06d}" for area in range(areas)]
    area_ids = pl.Series([*names, None])
    truth = pl.DataFrame(
        {
            "meter_id": ids[:count],
            "recorded_area": area_ids.gather(recorded),
            "true_area": area_ids.gather(true),
            "phase": PHASE_NAMES.gather(sites.phase),
            "case": pl.Series(case).set(pl.Series((true == NONE) & (recorded == NONE)), None),
            "moved_on": pl.Series(np.datetime64(START) + people.moved_on).set(
                pl.Series(~moved), None
            ),
            "vacant": people.vacant,
            "pv": people.solar,
        }
    )
    street, house = np.divmod(box, count)
    customers = truth.select(
        "meter_id",
        area_id="recorded_area",
        role=pl.lit("customer"),
        customer_no="3" + pl.col("meter_id").str.reverse().str.slice(1),
        address=pl.format(
            "{}村{}组{}号",
            pl.lit(number + 1),
            pl.Series(street + 1),
            pl.Series(np.argsort(along) + 1),
        ),
        meter_box=pl.format(
            "X{}-{}-{}", pl.lit(number + 1), pl.Series(street + 1), pl.Series(house + 1)
        ),
    )
    transformers = pl.DataFrame({"meter_id": ids[count:], "area_id": names, "role": "transformer"})
    return truth, pl.concat([customers, transformers], how="diagonal")
