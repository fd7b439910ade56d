"""Returned meters with two tests each, and meters in service with their true risk.

A meter's stress grows with its years and depends on its batch and its station's climate. Stress
makes every meter creep a little, and makes it likelier that a part fails and the error jumps.
A few batches wear out at a certain age, and a few cannot stand damp sites.
"""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import expit, ndtr

from meterlens.simulate.fleet import bar_codes, draw, market_shares, numbered
from meterlens.simulate.scenario import Scenario
from meterlens.stats.kmeans import kmeans, nearest

Floats = NDArray[np.float64]

LOAD_POINTS = (
    "Imax 1.0", "0.5Imax 1.0", "Ib 1.0", "0.1Ib 1.0", "0.05Ib 1.0",
    "Imax 0.5L", "0.5Imax 0.5L", "Ib 0.5L", "0.2Ib 0.5L", "0.1Ib 0.5L",
)  # fmt: skip
MODELS = {"DDZY-Z": 0.5, "DDZY-J": 0.2, "DDZYC-Z": 0.18, "DDZYC-J": 0.12}
LAST_RETURN = (date(2023, 12, 31) - date(1970, 1, 1)).days
JUMPING_SHARE = 0.17
FIRST_SPREAD, CREEP_SPREAD, JUMP, JUMP_SPREAD = 0.042, 0.0055, 0.29, 0.1  # %; creep is a year's


@dataclass(frozen=True)
class _Wear:
    """What decides each meter's errors, before chance."""

    first: Floats
    creep: Floats
    creep_spread: Floats
    jumps: Floats
    upward: Floats


def simulate(
    seed: int = 0,
    returned: int = 5_000,
    in_service: int = 2_500,
    batches: int = 40,
    stations: int = 30,
    removed_as_faulty: float = 0.04,
) -> Scenario:
    """Simulate `errors` and the asset file `meters`. The truth is of the meters in service.

    About `removed_as_faulty` of the returned meters were removed for a fault or a complaint, and
    most of those jumped whatever their stress. With none, the asset file gives no reasons.
    """
    rng = np.random.default_rng(seed)
    count = returned + in_service
    meters, wear = _fleet(count, batches, stations, rng)
    # The last batches to arrive have sent nothing back yet.
    recent = meters["batch"].is_in(meters["batch"].unique().sort().tail(batches // 25).implode())
    order = np.argsort(rng.random(count) + recent.to_numpy())
    back, stay = np.sort(order[:returned]), np.sort(order[returned:])
    complained = np.zeros(count, bool)
    complained[back] = rng.random(returned) < removed_as_faulty

    first, last = _errors(wear, np.where(complained, 0.7, wear.jumps), rng)
    sizes = np.column_stack([np.abs(first).mean(1), np.abs(last).mean(1)])
    centres = kmeans(sizes[back[~complained[back]]], 2, seed).centres
    truth = meters.select(
        "meter_id",
        mean_abs_first=sizes[:, 0],
        mean_abs_return=sizes[:, 1],
        worse=nearest(sizes, centres) == 1,
        p_worse=_risk(wear, centres[:, 1].mean()),
    )
    if removed_as_faulty:
        why = np.where(complained, rng.integers(2, size=count), 2)
        reasons = pl.Series("removed_because", ["故障更换", "客户申校", "周期轮换"]).gather(why)
        meters = meters.with_columns(reasons.scatter(stay, None))
    errors = _export(meters[back], first[back], last[back], rng)
    return Scenario({"errors": errors, "meters": meters}, {"truth": truth[stay]})


def _fleet(
    count: int, batches: int, stations: int, rng: np.random.Generator
) -> tuple[pl.DataFrame, _Wear]:
    def effect(codes: NDArray[np.intp], spread: float) -> Floats:
        return rng.normal(0, spread, codes.max() + 1)[codes]

    batch = draw(rng.lognormal(0, 0.75, batches), count, rng)
    maker = draw(market_shares(min(12, max(2, batches // 6))), batches, rng)[batch]
    model = draw(np.array([*MODELS.values()]), batches, rng)[batch]
    station = draw(rng.lognormal(0, 0.4, stations), count, rng)
    region = station * 2 // 15
    usual_years = rng.uniform(3, 8, batches)[batch]
    years = np.clip(np.rint(rng.normal(usual_years, 1.1)), 3, 8)

    damp = rng.random(stations)[station] < expit(effect(region, 1.5) - 0.8)
    climate = effect(region, 0.25) + effect(station, 0.3) + 0.7 * damp
    quality = effect(maker, 0.55) + effect(model, 0.15) + effect(batch, 0.7)
    leaky, short_lived = (rng.random((2, batches)) < [[0.1], [0.08]])[:, batch]
    worn_out = short_lived & (years >= rng.integers(4, 9, batches)[batch])
    stress = quality + climate + 2.0 * np.log(years / 5.5) + 2.0 * (leaky & damp) + 2.6 * worn_out
    for _ in range(20):
        stress += np.log(JUMPING_SHARE / expit(stress).mean())
    creep = 0.0016 * climate + 0.0007 * quality + effect(maker, 0.0018) + effect(batch, 0.0014)
    wear = _Wear(
        first=0.07 + effect(maker, 0.022) + effect(batch, 0.016),
        creep=creep * years,
        creep_spread=CREEP_SPREAD * years,
        jumps=expit(stress),
        upward=expit(2.2 + effect(maker, 0.8) + effect(batch, 1.0)),
    )
    columns = {
        "meter_id": bar_codes(count, rng),
        "manufacturer": numbered("厂家", maker),
        "batch": numbered("B", batch, 4),
        "model": pl.Series([*MODELS]).gather(model),
        "region": numbered("供电公司", region, 3),
        "station": numbered("供电所", station, 4),
        "years_in_service": years.astype(int),
    }
    return pl.DataFrame(columns).with_columns(rated_voltage=pl.lit("220V")), wear


def _errors(wear: _Wear, jumps: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    count, points = len(jumps), len(LOAD_POINTS)
    inductive = np.array(["0.5L" in point for point in LOAD_POINTS]) - 0.5
    own = (
        rng.normal(wear.first, FIRST_SPREAD)[:, None] + rng.normal(0, 0.02, (count, 1)) * inductive
    )
    jump = rng.normal(JUMP, JUMP_SPREAD, count) * np.where(rng.random(count) < wear.upward, 1, -1)
    drift = rng.normal(wear.creep, wear.creep_spread) + jump * (rng.random(count) < jumps)
    first, last = (x + rng.normal(0, 0.009, (count, points)) for x in (own, own + drift[:, None]))
    return first.round(3), last.round(3)


def _risk(wear: _Wear, cut: float) -> Floats:
    """Return the chance that the error at return lies beyond the cut, on either side."""

    def beyond(shift: float, spread: float) -> Floats:
        level = wear.first + wear.creep + shift
        scale = np.sqrt(FIRST_SPREAD**2 + wear.creep_spread**2 + spread**2)
        return ndtr((level - cut) / scale) + ndtr((-level - cut) / scale)

    up, down = beyond(JUMP, JUMP_SPREAD), beyond(-JUMP, JUMP_SPREAD)
    jumped = wear.upward * up + (1 - wear.upward) * down
    return wear.jumps * jumped + (1 - wear.jumps) * beyond(0, 0)


def _export(
    meters: pl.DataFrame, first: Floats, last: Floats, rng: np.random.Generator
) -> pl.DataFrame:
    count, points = first.shape
    back = LAST_RETURN - rng.integers(365, size=count)
    away = (meters["years_in_service"].to_numpy() + rng.uniform(0.1, 0.9, count)) * 365.25
    who = meters.select("meter_id", "manufacturer", "batch")[np.repeat(np.arange(count), points)]
    stages = (("first", first, back - away.astype(int)), ("return", last, back))
    return pl.concat(
        who.with_columns(
            load_point=pl.Series(LOAD_POINTS).gather(np.tile(np.arange(points), count)),
            error=values.ravel(),
            accuracy_class=pl.lit("1"),
            stage=pl.lit(stage),
            tested_at=pl.Series(np.repeat(days, points), dtype=pl.Int32).cast(pl.Date),
        )
        for stage, values, days in stages
    )
