"""A fleet and five years of its fault reports, with each report's true probabilities.

A fault's type depends on the manufacturer, model and batch, on age and season, and on how the
fault was noticed. Some manufacturers' models are also prone to one type in one season, at one
age or from one period of production, and a few batches have a family defect.
"""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl
from numpy.typing import NDArray

from meterlens.simulate.fleet import bar_codes, draw, market_shares, numbered
from meterlens.simulate.scenario import Scenario

Floats = NDArray[np.float64]

# Each type's share of the reports, and how its odds grow with the logarithm of age.
TYPES = {
    "电池欠压": (0.35, 1.2), "通信故障": (0.25, 0.0), "时钟异常": (0.185, 1.0),
    "显示故障": (0.08, 0.7), "烧表": (0.06, 0.2), "误差超差": (0.04, 0.9),
    "继电器故障": (0.013, -0.3), "存储器故障": (0.008, 0.5), "故障死机": (0.0035, -0.4),
    "表箱损坏": (0.002, 0.5), "时段错乱": (0.0015, -0.2), "高压TA匝间短路": (0.001, 0.0),
    "过负荷TA": (0.0007, 0.0), "高压TV匝间短路": (0.0006, 0.0), "断熔丝": (0.0005, 0.0),
    "TA开路": (0.0003, 0.0),
}  # fmt: skip
COMMON_TYPES = 8
TRANSFORMER_TYPES = 5  # the last types, which only the last two models can have
MODELS = {
    "DDZY-Z": 0.28, "DDZY-J": 0.25, "DDZYC-Z": 0.17, "DDZYC-J": 0.14, "DTZY-Z": 0.08, "DTZ": 0.05,
    "DSZ": 0.03,
}  # fmt: skip
SOURCES = {
    "采集系统告警": 0.64,
    "现场巡视": 0.14,
    "客户报修": 0.12,
    "抄表核算": 0.06,
    "运行抽检": 0.04,
}
STATUSES = {"运行": 0.63, "待更换": 0.17, "已拆回": 0.1, "停用": 0.1}
MANUFACTURERS = 18
YEAR = 365.25
FIRST_DELIVERY, FIRST_REPORT, LAST_REPORT = (
    (day - date(1970, 1, 1)).days
    for day in (date(2012, 1, 1), date(2019, 1, 1), date(2023, 12, 31))
)
SERVICE_YEARS = 9
TRAINING_SHARE = 0.7


@dataclass(frozen=True)
class _Meters:
    batch: NDArray[np.intp]
    maker: NDArray[np.intp]
    model: NDArray[np.intp]
    installed: NDArray[np.int64]

    def take(self, rows: NDArray[np.intp]) -> "_Meters":
        return _Meters(self.batch[rows], self.maker[rows], self.model[rows], self.installed[rows])


def simulate(
    seed: int = 0,
    reports: int = 8_000,
    batches: int = 60,
    defects: int = 4,
    weak_spots: int = 40,
    meters_per_report: int = 6,
) -> Scenario:
    """Simulate reports, split by time into `train` and `test`, and the asset file `meters`.

    The truth has `truth`, with each test report's type and probabilities, and `defects`.
    """
    rng = np.random.default_rng(seed)
    fleet = _fleet(reports * meters_per_report, batches, rng)
    excess = np.zeros((batches, len(TYPES)))
    sizes = np.bincount(fleet.batch[fleet.installed < FIRST_REPORT + 2 * YEAR], minlength=batches)
    faulty = rng.choice(np.argsort(-sizes, kind="stable")[: 4 * defects], defects, replace=False)
    prone = rng.integers(6, size=defects)
    excess[faulty, prone] = rng.uniform(1.8, 2.8, defects)

    rows, found = _failures(fleet, excess.max(1) > 0, reports, rng)
    source, status = (draw(np.array([*x.values()]), reports, rng) for x in (SOURCES, STATUSES))
    failed = fleet.take(rows)
    logits = _ordinary_logits(failed, found, source, status, rng) + excess[failed.batch]
    p = _with_usual_shares(logits + _weak_spots(failed, found, weak_spots, rng))
    kind = (p.cumsum(1)[:, :-1] < rng.random((reports, 1))).sum(1)

    meters = pl.DataFrame(
        {
            "meter_id": bar_codes(len(fleet.batch), rng),
            "manufacturer": numbered("厂家", fleet.maker),
            "batch": numbered("P", fleet.batch, 4),
            "model": pl.Series([*MODELS]).gather(fleet.model),
            "installed_on": _dates(fleet.installed),
        }
    )
    repair_days = 1 + rng.poisson(rng.uniform(0.5, 10, len(TYPES))[kind])
    table = meters[rows].with_columns(
        status=pl.Series([*STATUSES]).gather(status),
        source=pl.Series([*SOURCES]).gather(source),
        found_on=_dates(found),
        restored_on=_dates(found + repair_days),
        fault_type=pl.Series([*TYPES]).gather(kind),
    )
    cut = round(TRAINING_SHARE * reports)
    truth = table[cut:].select("meter_id", "fault_type")
    truth = truth.hstack(pl.DataFrame(p[cut:], [f"p_{name}" for name in TYPES], orient="row"))
    planted = pl.DataFrame(
        {
            "batch": [f"P{batch + 1:04}" for batch in faulty],
            "fault_type": np.array([*TYPES])[prone],
        },
        {"batch": pl.String, "fault_type": pl.String},
    )
    test = table[cut:].drop("restored_on", "fault_type")
    return Scenario(
        {"train": table[:cut], "test": test, "meters": meters},
        {"truth": truth, "defects": planted.sort("batch")},
    )


def _fleet(count: int, batches: int, rng: np.random.Generator) -> _Meters:
    delivered = np.sort(rng.integers(FIRST_DELIVERY, LAST_REPORT - 90, batches))
    batch = draw(rng.lognormal(0, 0.9, batches), count, rng)
    maker = draw(market_shares(min(MANUFACTURERS, max(2, batches // 8))), batches, rng)
    model = draw(np.array([*MODELS.values()]), batches, rng)
    installed = delivered[batch] + 10 + rng.exponential(90, count).astype(int)
    return _Meters(batch, maker[batch], model[batch], np.minimum(installed, LAST_REPORT))


def _failures(
    fleet: _Meters, defective: NDArray[np.bool_], count: int, rng: np.random.Generator
) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """Return the meters that fail and their days, in order of time."""
    start = np.maximum(fleet.installed, FIRST_REPORT)
    span = np.minimum(fleet.installed + SERVICE_YEARS * YEAR, LAST_REPORT) - start
    day = start + (rng.random(len(start)) * span).astype(int)
    age = (day - fleet.installed) / YEAR
    hazard = np.maximum(span, 1e-9) * (1 + age**2 / 12) * np.where(defective[fleet.batch], 1.7, 1)
    rows = np.argsort(rng.exponential(size=len(day)) / hazard)[:count]
    rows = rows[np.argsort(day[rows], kind="stable")]
    return rows, day[rows]


def _ordinary_logits(
    failed: _Meters,
    found: NDArray[np.int64],
    source: NDArray[np.intp],
    status: NDArray[np.intp],
    rng: np.random.Generator,
) -> Floats:
    def effect(codes: NDArray[np.integer], spread: float) -> Floats:
        return rng.normal(0, spread, (codes.max() + 1, len(TYPES)))[codes]

    age = (np.log((found - failed.installed) / YEAR + 0.1) - 1.5)[:, None]
    season = 2 * np.pi * (found / YEAR)[:, None] + rng.uniform(0, 2 * np.pi, len(TYPES))
    logits = effect(failed.maker, 0.8) + effect(failed.model, 0.45) + effect(failed.batch, 0.35)
    logits += effect(source, 0.7) + effect(status, 0.45)
    logits += effect(source * len(STATUSES) + status, 0.3)
    logits += age * ([ageing for _, ageing in TYPES.values()] + effect(failed.maker, 0.2))
    logits[:, :5] += 0.35 * np.cos(season[:, :5])
    logits[failed.model < len(MODELS) - 2, -TRANSFORMER_TYPES:] = -30
    return logits


def _weak_spots(
    failed: _Meters, found: NDArray[np.int64], count: int, rng: np.random.Generator
) -> Floats:
    clocks = [found % YEAR, found - failed.installed, failed.installed]
    places = [(clock - clock.min()) / max(np.ptp(clock), 1) for clock in clocks]
    likelihood = np.array([share for share, _ in TYPES.values()])[:COMMON_TYPES] ** 0.7
    logits = np.zeros((len(found), len(TYPES)))
    for kind in draw(likelihood, count, rng):
        place, start = places[rng.integers(3)], rng.uniform(0, 0.7)
        makers, models = rng.random(MANUFACTURERS) < 0.4, rng.random(len(MODELS)) < 0.6
        inside = (place >= start) & (place < start + rng.uniform(0.2, 0.4))
        size = rng.uniform(0.8, 1.6) * rng.choice([1, -1], p=[0.7, 0.3])
        logits[inside & makers[failed.maker] & models[failed.model], kind] += size
    return logits


def _with_usual_shares(logits: Floats) -> Floats:
    shares = np.array([share for share, _ in TYPES.values()])
    p = np.exp(logits)
    for _ in range(20):
        # The cap leaves out the types that no meter of a small fleet can have.
        p *= np.minimum(shares / p.mean(0), 2)
        p /= p.sum(1, keepdims=True)
    return p


def _dates(days: NDArray[np.int64]) -> pl.Series:
    return pl.Series(days, dtype=pl.Int32).cast(pl.Date)
