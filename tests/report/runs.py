"""Runs made by hand, with every kind of block."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl

from meterlens.core.charts import Axis, Chart, Grid, Guide, Heatmap, Series
from meterlens.core.findings import Figure, Findings, LeftOut, Page, Section, Table
from meterlens.core.message import Message
from meterlens.core.run import Run, Source
from meterlens.core.spec import Analysis

ANALYSIS = Analysis("example", "report", "", ())
HOSTILE = '=1+1</script><img src=x onerror="alert(1)">{a|b}&amp;'


def text(words):
    return Message("report.unused", names=words)


def meters(count=40, name="meters"):
    rows = np.arange(count)
    frame = pl.DataFrame(
        {
            "meter_id": pl.Series(rows).cast(pl.String).str.zfill(22),
            "manufacturer": pl.Series([HOSTILE, "厂家乙", "-12"]).gather(rows % 3),
            "verdict": pl.Series(["fail", "pass", "pass", "cannot_tell"]).gather(rows % 4),
            "error": (rows - 5) / 3,
            "tested_at": datetime(2026, 9, 1, 8, 30),
        }
    ).with_columns(_detail=pl.col("meter_id"))
    return Table(name, "Meters", frame, coded=["verdict"], formats={"error": "+.2f"})


def charts():
    rng = np.random.default_rng(0)
    times = [datetime(2026, 9, 1) + timedelta(hours=hour) for hour in range(240)]
    volts = 230 + rng.normal(size=240).cumsum()
    volts[50:60] = np.nan
    names, sizes = [HOSTILE, "厂家乙", "C"], np.array([0.05, 0.06, 0.08])
    return [
        Chart(
            "Curves",
            Axis("", "time"),
            Axis("V"),
            [
                Series(HOSTILE, "line", times, volts, volts - 1, volts + 1, "focus"),
                Series("other", "dashed", pl.Series(times), pl.Series(volts + 3)),
            ],
            [Guide("x", date(2026, 9, 5), HOSTILE), Guide("y", 245, "limit")],
        ),
        Chart(
            "League",
            Axis("%"),
            Axis("Maker", "category"),
            [
                Series("net", "scatter", sizes, names, sizes - 0.01, sizes + 0.01),
                Series("raw", "scatter", sizes * 1.1, names, tone="muted"),
            ],
        ),
        Chart(
            "Bars",
            Axis("Maker", "category"),
            Axis("%"),
            [Series(name, "bar", names, sizes, sizes * 0.8, sizes * 1.2) for name in "ab"],
        ),
        Chart(
            "Stacked",
            Axis("Share"),
            Axis("", "category"),
            [Series(name, "bar", sizes, names) for name in "ab"],
            stacked=True,
        ),
        Chart("Cloud", Axis("x"), Axis("y", "log"), [Series("", "scatter", *rng.random((2, 900)))]),
        Chart("Nothing", Axis(), Axis(), [Series("", "line", [], [])]),
        Heatmap("Heat", Axis("To"), Axis("From"), names, names, np.diag([1, np.nan, 0.4])),
        Grid(
            "Line",
            Axis("Position"),
            Axis("Unit"),
            [f"{n:02}" for n in range(1, 61)],
            ["01", "02"],
            [("sound", "good"), ("suspect", "bad")],
            [(r, c, int(c == 30), "0" * 22) for r in range(2) for c in range(60)],
        ),
    ]


def example(lang="en", analysis=ANALYSIS, sources=None, **changes):
    table = meters()
    findings = {
        "answer": [text(HOSTILE)],
        "actions": [text("this"), text("that")],
        "tables": [table],
        "sections": [Section("Work list", [text("x"), table]), Section("Evidence", charts())],
        "figures": [Figure("Failed", "10", "bad"), Figure(HOSTILE, "40")],
        "summary": {"failed": np.int64(10), "rate": float("nan")},
        "details": {"0" * 22: Section(HOSTILE, [*charts()[:2], meters(3)])},
        "handouts": {
            "../甲:厂": Page("甲厂", [text("only this")], (), [Section("A", charts()[3:4])])
        },
    }
    rows = pl.DataFrame({"row": [7, 9], "value": ["@x", "-0.5"]})
    return Run(
        analysis,
        {"method": "best", "seed": 0, "options": {"limits": None}},
        Findings(**findings | changes),
        sources or [Source("a.csv", "errors", 400, {"条形码": "meter_id", "x": None}, "ab" * 32)],
        [LeftOut(text("unreadable"), 5, "a.csv", rows)],
        [text("a repair")],
        lang,
        "1.2.3",
    )
