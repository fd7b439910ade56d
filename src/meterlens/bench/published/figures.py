"""The paper's figures and tables, drawn from the user's data."""

import numpy as np
import polars as pl

from meterlens.bench.layout import UNIT, Array, Layout
from meterlens.bench.overview import place_name, place_title
from meterlens.bench.published.screening import STATISTICS, VARIANCE_KEPT, Screened, quartiles
from meterlens.bench.published.tsvm import LABELLED_COSTS, STARTING_SHARES, Trained
from meterlens.core.charts import Axis, Chart, Guide, Heatmap, Series
from meterlens.core.findings import Block, Section, Table
from meterlens.core.message import Message

MOST_BOXES = 60
SCORE = Axis(Message("bench.column.outlier_score"))


def _word(name: str, **values: object) -> Message:
    return Message(f"bench.chart.{name}", **values)


def steps(layout: Layout, units: list[Screened], fences: Array, names: list[str]) -> list[Section]:
    """Follow the first unit through the method, as the paper does, beside all the units."""
    scored = np.flatnonzero(~np.isnan(fences))
    if not len(scored):
        return []
    first = scored[0]
    position = layout.positions.filter(unit_no=first).row(0, named=True)
    statistics = pl.DataFrame(units[first].statistics[0], list(STATISTICS), orient="row")
    blocks: list[Block] = [
        Table(
            "features",
            Message("bench.table.features", place=place_name(position)),
            statistics.select(pl.Series("load_point", names), pl.all()),
        ),
        _variance([units[number].kept for number in scored]),
        *unit_detail(layout, first, units[first], fences[first]).blocks[::-1],
        _boxes(layout, units, fences, scored[:MOST_BOXES]),
    ]
    return [Section(Message("bench.section.method"), blocks)]


def unit_detail(layout: Layout, number: int, unit: Screened, fence: float) -> Section:
    row = layout.units.row(int(number), named=True)
    place = place_name(row)
    labels = layout.positions.filter(unit_no=number)["position"]
    reduced = np.pad(unit.reduced, ((0, 0), (0, 1)))
    within, above = unit.scores <= fence, unit.scores > fence
    sound, suspect = Message("bench.status.sound"), Message("bench.status.suspect")
    scores = Chart(
        _word("scores", place=place),
        Axis(Message("core.column.position"), "category"),
        SCORE,
        [
            Series(sound, "scatter", labels, np.where(within, unit.scores, np.nan), tone="muted"),
            Series(suspect, "scatter", labels, np.where(above, unit.scores, np.nan), tone="bad"),
        ],
        [Guide("y", float(fence), _word("fence"))],
    )
    components = Chart(
        _word("reduced", place=place),
        Axis(_word("first_component")),
        Axis(_word("second_component")),
        [
            Series(sound, "scatter", reduced[within, 0], reduced[within, 1], tone="muted"),
            Series(suspect, "scatter", reduced[above, 0], reduced[above, 1], tone="bad"),
        ],
    )
    return Section(place_title(row), [scores, components])


def learning(trained: Trained, comparison: pl.DataFrame) -> Section:
    used, wrong = np.array(trained.rounds).T
    blocks: list[Block] = [
        Chart(
            _word("rounds"),
            Axis(_word("verdicts_used"), "category"),
            Axis(_word("verdicts_wrong"), low=0),
            [Series("TSVM", "bar", [f"{count:.0f}" for count in used], 100 * wrong)],
        ),
        Table(
            "comparison",
            Message("bench.table.comparison"),
            comparison,
            formats=dict.fromkeys(comparison.columns[1:], ".1%"),
            note=Message("bench.note.comparison"),
        ),
    ]
    if not np.isnan(trained.search).all():
        shares = [f"1/{1 / share:.0f}" for share in STARTING_SHARES]
        axes = Axis("Cu / Cl", "category"), Axis("Cl", "category")
        costs = [f"{cost:g}" for cost in LABELLED_COSTS]
        blocks.insert(0, Heatmap(_word("search"), *axes, shares, costs, trained.search))
    return Section(Message("bench.section.tsvm"), blocks)


def _variance(kept: list[Array]) -> Chart:
    longest = max(map(len, kept))
    shares = 100 * np.array([np.pad(unit, (0, longest - len(unit)), "edge") for unit in kept])
    low, middle, high = np.percentile(shares, [0, 50, 100], axis=0)
    return Chart(
        _word("variance"),
        Axis(_word("components")),
        Axis(_word("kept"), high=100),
        [Series(_word("median_unit"), "line", np.arange(1, longest + 1), middle, low, high)],
        [Guide("y", 100 * VARIANCE_KEPT, f"{VARIANCE_KEPT:.1%}")],
    )


def _boxes(layout: Layout, units: list[Screened], fences: Array, shown: Array) -> Chart:
    names = (
        layout.units[shown]
        .select(pl.concat_str(UNIT, separator=" / ", ignore_nulls=True))
        .to_series()
    )
    low, middle, high = np.array([quartiles(units[number].scores) for number in shown]).T
    above = [units[number].scores[units[number].scores > fences[number]] for number in shown]
    owners = names.gather(np.repeat(np.arange(len(shown)), [len(scores) for scores in above]))
    return Chart(
        _word("boxes"),
        Axis(Message("core.column.unit"), "category"),
        SCORE,
        [
            Series(_word("quartiles"), "scatter", names, middle, low, high, tone="focus"),
            Series(_word("fence"), "dashed", names, fences[shown], tone="muted"),
            Series(
                Message("bench.status.suspect"),
                "scatter",
                owners,
                np.concatenate(above),
                tone="bad",
            ),
        ],
    )
