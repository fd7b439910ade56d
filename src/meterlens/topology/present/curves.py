"""Charts that set a meter's voltage against the areas that might feed it."""

from dataclasses import dataclass

import numpy as np

from meterlens.core.charts import Axis, Chart, Guide, Series, Tone
from meterlens.core.message import Message
from meterlens.topology.arrays import Floats, Ints, known_mean, unit_rows
from meterlens.topology.network import NOWHERE, Network
from meterlens.topology.voltage.panel import MINUTES_A_DAY, Panel
from meterlens.topology.voltage.supply import residuals
from meterlens.topology.voltage.survey import Survey
from meterlens.topology.voltage.weigh import VoltageEvidence

SHOWN_DAYS = 4
TIME = Axis(Message("topology.axis.time"), "time")


def channel_times(network: Network, panel: Panel) -> np.ndarray:
    start = np.datetime64(network.start, "ms") + np.timedelta64(panel.first_day, "D")
    return start + np.arange(panel.samples) * np.timedelta64(panel.step, "m")


@dataclass(frozen=True)
class Exhibits:
    network: Network
    survey: Survey | None
    voltage: VoltageEvidence | None

    def charts(self, meter: int, suggested: int, since: int) -> list[Chart]:
        """Draw the meter against both transformers, then against its likest meter in each area."""
        if not self.survey or not self.voltage or not len(self._channels(np.array([meter]))):
            return []
        network, panel = self.network, self.survey.panel
        sides: list[tuple[str, int, Tone]] = [
            ("recorded", network.recorded[meter], "bad"),
            ("suggested", suggested, "good"),
        ]
        buses, peers = [], []
        for side, area, tone in sides:
            name = network.areas[int(area)] if area != NOWHERE else None
            heads = self._channels(
                np.flatnonzero(network.is_transformer & (network.recorded == area))
            )
            if name and len(heads):
                buses.append((Message(f"topology.series.{side}_bus", area=name), tone, heads))
            nearest = self.voltage.nearest[
                (self.voltage.meter == meter) & (self.voltage.area == area)
            ]
            if len(nearest) and nearest[0] != meter:
                peer = network.meters["meter_id"][int(nearest[0])]
                label = Message(f"topology.series.{side}_peer", area=name, meter=peer)
                peers.append((label, tone, self._channels(nearest)))
        home = suggested if network.recorded[meter] == NOWHERE else network.recorded[meter]
        groups = zip(self.survey.groups, self.survey.supplies, strict=True)
        supply = next((each for areas, each in groups if home in areas), self.survey.supplies[0])

        def read(channels: Ints) -> tuple[Floats, Floats]:
            volts = panel.pick(channels).read()
            return volts, residuals(volts, supply)[0] + 0 * volts

        own = [curves[0] for curves in read(self._channels(np.array([meter])))]
        charts = []
        for kind, (name, others) in enumerate((("buses", buses), ("peers", peers))):
            curves = []
            for _, _, channels in others:
                both = read(channels)
                best = (unit_rows(np.nan_to_num(both[1])) @ np.nan_to_num(own[1])).argmax()
                curves.append(both[kind][best])
            if curves:
                names = [(label, tone) for label, tone, _ in others]
                charts.append(self._chart(name, meter, own[kind], names, curves, since))
        return charts

    def _channels(self, meters: Ints) -> Ints:
        assert self.survey
        edges = np.searchsorted(self.survey.panel.meter, np.array([meters, meters + 1]))
        rows = np.array([row for first, end in edges.T for row in range(first, end)], int)
        return rows[self.survey.panel.cut[rows] == 0]

    def _chart(
        self,
        name: str,
        meter: int,
        own: Floats,
        names: list[tuple[Message, Tone]],
        curves: list[Floats],
        since: int,
    ) -> Chart:
        assert self.survey
        panel, meter_id = self.survey.panel, self.network.meters["meter_id"][meter]
        shown = _telling_days(panel, own, curves, since)
        times = channel_times(self.network, panel)[shown]
        lines = zip([*names, (meter_id, "focus")], [*curves, own], strict=True)
        moved = self.network.dates(np.array([since]))[0]
        return Chart(
            Message(f"topology.chart.{name}", meter=meter_id),
            TIME,
            Axis(Message("topology.axis.volts")),
            [
                Series(label, "line", times, curve[shown].astype(float).round(2), tone=tone)
                for (label, tone), curve in lines
            ],
            guides=[Guide("x", moved, Message("topology.series.moved"))] if since else [],
            note=Message(f"topology.note.{name}"),
        )


def _telling_days(panel: Panel, own: Floats, curves: list[Floats], since: int) -> slice:
    """Choose the days round a move, or else those on which the two other curves differ most."""
    span, a_day = min(SHOWN_DAYS, panel.days), MINUTES_A_DAY // panel.step
    apart = (curves[0] - curves[1] if len(curves) > 1 else np.ones_like(own)) + 0 * own
    if len(curves) > 1:
        apart -= known_mean(apart)
    daily = np.nansum(np.abs(apart).reshape(panel.days, a_day), 1)
    first = int(np.convolve(daily, np.ones(span), "valid").argmax())
    if since:
        first = int(np.clip(since - panel.first_day - span // 2, 0, panel.days - span))
    return slice(first * a_day, (first + span) * a_day)
