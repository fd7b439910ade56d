"""A sound simulated lab, and ways to plant a known fault in it."""

from datetime import datetime
from functools import cache

import numpy as np
import polars as pl

import meterlens
from meterlens.simulate.bench import simulate
from meterlens.simulate.bench.plan import CURRENT, LAGGING, POINTS

KEY = ["line", "unit", "position"]
MIDDLE, END = datetime(2025, 3, 10), datetime(2025, 3, 18)
ERROR, LATE = pl.col("error"), pl.col("tested_at") > MIDDLE
HERE = (pl.col("unit") == "U02") & (pl.col("position") == "05")
BY_CURRENT = pl.col("load_point").replace_strict(dict(zip(POINTS, CURRENT, strict=True)))
BY_PHASE = pl.col("load_point").replace_strict(dict(zip(POINTS, LAGGING, strict=True)))
# Which of its position's meters a reading belongs to, from 1.
TURN = pl.col("tested_at").rank("dense").over(KEY)
SMALL = {"units": 4, "positions": 12, "runs": 60, "batches": 3, "faulty": 0.0, "drifting": 0}


@cache
def sound(seed=0, **sizes):
    return simulate(seed, **SMALL | sizes).inputs["errors"]


def add(errors, amount, where=HERE):
    return errors.with_columns(ERROR + pl.when(where).then(amount).otherwise(0))


def noise(errors, deviation, by=None):
    """Return normal noise for each reading, or shared by the readings of each group."""
    draws = pl.Series(np.random.default_rng(1).normal(0, deviation, errors.height))
    groups = errors.select(pl.struct(by).rank("dense")).to_series() if by else None
    return pl.lit(draws if groups is None else draws.gather(groups))


def check(errors, **settings):
    return meterlens.check_bench(errors, lang="en", **settings)


def here(result):
    return result.positions.filter(HERE).row(0, named=True)


def suspects(table):
    names = [name for name in ("unit", "position") if name in table.columns]
    return set(table.filter(status="suspect").select(names).rows())


def verdict(word, at=None, unit="U02", position="05"):
    row = {"line": "L1", "unit": unit, "position": position, "verdict": word, "checked_at": at}
    return pl.DataFrame([row], schema_overrides={"checked_at": pl.Datetime})


def f1(result, truth):
    found, planted = (
        suspects(result.positions),
        set(truth.filter(faulty=1)["unit", "position"].rows()),
    )
    return 2 * len(found & planted) / (len(found) + len(planted))
