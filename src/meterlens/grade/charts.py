"""The evidence on the grades themselves, on drift, and the paper's comparisons."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from meterlens.core.charts import Axis, Chart, Guide, Series, Tone
from meterlens.core.findings import Block, Section, Table
from meterlens.core.message import Message
from meterlens.grade.grading import Grading, Stability
from meterlens.grade.measure import YEARS, Meters

MOST_POINTS, BARS = 3_000, 60
MAKERS_A_CHART, MOST_MAKERS = 6, 36
FEWEST_TO_DRAW = 5  # meters behind a point


def grades_section(
    grading: Grading, stability: Stability, widths: Mapping[str, Mapping[int, float]] | None
) -> tuple[Section, Table]:
    count = len(grading.centres)
    sizes = np.bincount(grading.grades - 1, minlength=count)
    frame = pl.DataFrame(
        {
            "grade": np.arange(1, count + 1),
            "meters": sizes,
            "share": sizes / sizes.sum(),
            "centre_first": grading.centres[:, 0],
            "centre_return": grading.centres[:, 1],
        }
    )
    formats = {"share": ".1%", "centre_first": ".4f", "centre_return": ".4f"}
    centres = Table("centres", Message("grade.grades.centres"), frame, formats=formats)
    feature = Message(f"grade.feature.{grading.feature}")
    blocks: list[Block] = [
        Message("grade.grades.how", count=count, feature=feature),
        Message(f"grade.grades.{stability.shape}"),
        Message(
            "grade.grades.resampled",
            low=stability.low,
            high=stability.high,
            count=int(stability.borderline.sum()),
        ),
        _clusters(grading, feature),
        _histogram(
            grading, grading.points[:, 1], Message("grade.grades.at_return", feature=feature)
        ),
    ]
    if not np.isnan(grading.drift).all():
        blocks.append(_histogram(grading, np.abs(grading.drift), Message("grade.grades.drift")))
    if widths:
        blocks.append(_silhouettes(widths))
    return Section(Message("grade.grades.title"), [*blocks, centres]), centres


def drift_section(meters: Meters, grading: Grading) -> tuple[Section, Table] | None:
    if YEARS not in meters.record:
        return None
    maker = meters.record.get_column(
        "manufacturer", default=pl.Series([None] * meters.facts.height)
    )
    rows = meters.facts.select(
        "drift", manufacturer=maker.cast(pl.String), years=meters.record[YEARS].floor()
    )
    rows = rows.filter(meters.measured).with_columns(worse=grading.worse).filter(grading.setting)
    drift = pl.col("drift")
    frame = (
        rows.drop_nulls(["drift", "years"])
        .group_by("manufacturer", pl.col("years").alias(YEARS))
        .agg(
            meters=pl.len(),
            drift=drift.mean().round(5),
            drift_margin=(1.96 * drift.std() / pl.len().sqrt()).round(5),
            drift_size=drift.abs().mean().round(5),
            share_worse=pl.col("worse").mean(),
        )
        .sort("manufacturer", YEARS, nulls_last=True)
    )
    if frame.is_empty():
        return None
    formats = {"drift": "+.3f", "drift_margin": ".3f", "drift_size": ".3f", "share_worse": ".0%"}
    table = Table("drift", Message("grade.drift.table"), frame, formats=formats)
    blocks = [Message("grade.drift.how", fewest=FEWEST_TO_DRAW), *_drift_charts(frame), table]
    return Section(Message("grade.drift.title"), blocks), table


def comparison_section(frame: pl.DataFrame, trivial: float) -> tuple[Section, Table]:
    formats = {"roc_auc": ".3f", "brier": ".4f", "accuracy": ".1%"}
    table = Table(
        "comparison", Message("grade.comparison.table"), frame, ("learner",), formats=formats
    )
    charts = [
        Chart(
            Message(f"grade.column.{measure}"),
            Axis(scale="category"),
            Axis(Message(f"grade.column.{measure}")),
            [
                Series(
                    Message(f"grade.comparison.{'with' if smote else 'without'}_smote"),
                    "scatter",
                    [Message(f"grade.learner.{name}") for name in rows["learner"]],
                    rows[measure],
                )
                for (smote,), rows in frame.partition_by("smote", as_dict=True).items()
            ],
            [Guide("y", chance, Message("grade.guess.trivial"))],
        )
        for measure, chance in (("accuracy", trivial), ("roc_auc", 0.5))
    ]
    blocks: list[Block] = [Message("grade.comparison.how"), *charts, table]
    return Section(Message("grade.comparison.title"), blocks), table


def _grade_series(grading: Grading) -> list[tuple[Message, np.ndarray, Tone | None]]:
    count = len(grading.centres)
    tones: dict[int, Tone] = {count: "bad", 1: "good"}
    return [
        (
            Message("grade.grades.numbered", grade=n),
            grading.setting & (grading.grades == n),
            tones.get(n),
        )
        for n in range(1, count + 1)
    ]


def _clusters(grading: Grading, feature: Message) -> Chart:
    step = -(-int(grading.setting.sum()) // MOST_POINTS)
    (first, last), centres = grading.points.T, grading.centres.T
    series = [
        Series(name, "scatter", first[rows][::step], last[rows][::step], tone=tone)
        for name, rows, tone in _grade_series(grading)
    ]
    series.append(
        Series(Message("grade.grades.centre"), "scatter", centres[0], centres[1], tone="focus")
    )
    axes = (
        Axis(Message(f"grade.grades.at_{stage}", feature=feature)) for stage in ("first", "return")
    )
    note = Message("grade.grades.thinned", step=step) if step > 1 else ""
    return Chart(Message("grade.grades.clusters"), next(axes), next(axes), series, note=note)


def _histogram(grading: Grading, values: np.ndarray, name: Message) -> Chart:
    edges = np.histogram_bin_edges(values[grading.setting & ~np.isnan(values)], BARS)
    middles = (edges[1:] + edges[:-1]) / 2
    series = [
        Series(grade, "bar", middles, np.histogram(values[rows], edges)[0], tone=tone)
        for grade, rows, tone in _grade_series(grading)
    ]
    axes = Axis(name), Axis(Message("grade.column.meters"))
    return Chart(Message("grade.grades.histogram"), *axes, series, stacked=True)


def _silhouettes(widths: Mapping[str, Mapping[int, float]]) -> Chart:
    series = [
        Series(
            Message(f"grade.feature.{feature}"), "line", [str(k) for k in by_k], [*by_k.values()]
        )
        for feature, by_k in widths.items()
    ]
    axes = Axis(Message("grade.grades.count"), "category"), Axis(Message("grade.grades.silhouette"))
    return Chart(Message("grade.grades.silhouettes"), *axes, series)


def _drift_charts(frame: pl.DataFrame) -> list[Block]:
    drawn = frame.filter(pl.col("meters") >= FEWEST_TO_DRAW)
    makers = drawn.partition_by("manufacturer")
    makers = sorted(makers, key=lambda rows: -rows["meters"].sum())[:MOST_MAKERS]
    series = [
        Series(
            rows["manufacturer"][0] or Message("grade.drift.unnamed"),
            "line",
            rows[YEARS],
            rows["drift_size"],
        )
        for rows in makers
    ]
    top = round(1.05 * max(drawn["drift_size"], default=0), 2) + 0.01
    axes = (
        Axis(Message(f"core.column.{YEARS}")),
        Axis(Message("grade.column.drift_size"), low=0, high=top),
    )
    return [
        Chart(Message("grade.drift.chart"), *axes, series[start : start + MAKERS_A_CHART])
        for start in range(0, len(series), MAKERS_A_CHART)
    ]
