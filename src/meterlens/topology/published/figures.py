"""The paper's figures, drawn for the area with the most strangers."""

import numpy as np

from meterlens.core.charts import Axis, Chart, Heatmap, Series
from meterlens.core.findings import Block, Section
from meterlens.core.message import Message
from meterlens.topology.arrays import Flags, Floats, Ints, sum_by
from meterlens.topology.network import Network
from meterlens.topology.published.descent import RESTART_EVERY, learning_rates

MOST_CURVES, MOST_STRANGERS, MOST_ROWS = 60, 8, 15
FEWEST_WINDOWS = 3


def paper_figures(
    network: Network,
    flagged: Flags,
    coefficients: Floats,
    volts: Floats | None,
    method: str,
    limit: float,
) -> Section:
    def worst(marked: Flags, read: Flags) -> tuple[int, Ints]:
        area = int(sum_by(network.recorded, marked + 1e-4 * read, len(network.areas)).argmax())
        return area, np.flatnonzero(read & (network.recorded == area))

    blocks: list[Block] = []
    if not np.isnan(coefficients).all():
        area, fitted = worst(coefficients.min(1) < limit, ~np.isnan(coefficients[:, 0]))
        blocks += [_rates(method != "sgd"), _suspects(coefficients, limit)]
        blocks.append(_windows(network, area, fitted, coefficients))
    if volts is not None:
        area, read = worst(flagged, ~np.isnan(volts[:, 0]) & ~network.is_transformer)
        spans = sorted({24, volts.shape[1]}) if len(read) else []
        blocks += [_curves(network, area, read, flagged, volts[:, :hours]) for hours in spans]
    return Section(Message("topology.section.paper"), [Message("topology.note.paper"), *blocks])


def _rates(restarts: bool) -> Chart:
    rates = learning_rates(restarts)[: 4 * RESTART_EVERY]
    title = Message("topology.chart.rates")
    series = [Series(title, "line", np.arange(len(rates)), rates.round(3))]
    return Chart(title, Axis(Message("topology.axis.step")), Axis(title), series)


def _suspects(coefficients: Floats, limit: float) -> Chart:
    counts = (np.minimum.accumulate(coefficients, axis=1) < limit).sum(0)
    windows = range(min(FEWEST_WINDOWS, len(counts)), len(counts) + 1)
    suspects = Message("topology.axis.suspects")
    return Chart(
        Message("topology.chart.suspects"),
        Axis(Message("topology.axis.windows"), "category"),
        Axis(suspects),
        [Series(suspects, "bar", [str(n) for n in windows], counts[windows[0] - 1 :])],
    )


def _windows(network: Network, area: int, members: Ints, coefficients: Floats) -> Heatmap:
    lowest = members[np.argsort(coefficients[members].min(1), kind="stable")[:MOST_ROWS]]
    return Heatmap(
        Message("topology.chart.windows", area=network.areas[area]),
        Axis(Message("topology.axis.window")),
        Axis(Message("core.column.meter_id")),
        [str(number + 1) for number in range(coefficients.shape[1])],
        network.meters["meter_id"].gather(lowest).to_list(),
        coefficients[lowest].round(2),
    )


def _curves(network: Network, area: int, members: Ints, flagged: Flags, volts: Floats) -> Chart:
    hours = np.arange(volts.shape[1])
    ordinary = volts[members[~flagged[members]][:MOST_CURVES]]
    # One series with gaps between the curves keeps the legend short.
    x = np.tile(np.append(hours, hours[-1]), len(ordinary))
    y = np.column_stack([ordinary, np.full(len(ordinary), np.nan)]).ravel().round(1)
    series = [Series(Message("topology.series.members"), "line", x, y, tone="muted")]
    series += [
        Series(network.meters["meter_id"][int(meter)], "line", hours, volts[meter].round(1))
        for meter in members[flagged[members]][:MOST_STRANGERS]
    ]
    return Chart(
        Message("topology.chart.curves", area=network.areas[area], hours=len(hours)),
        Axis(Message("topology.axis.hour"), high=len(hours)),
        Axis(Message("topology.axis.volts")),
        series,
        note=Message("topology.note.curves", members=MOST_CURVES, strangers=MOST_STRANGERS),
    )
