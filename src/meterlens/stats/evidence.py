"""Evidence that every predictive analysis shows in the same way."""

import numpy as np

from meterlens.core.charts import Axis, Chart, Series
from meterlens.core.findings import Section
from meterlens.core.message import Message, Text
from meterlens.stats.evaluation import calibration
from meterlens.stats.screening import Screened

CANONICAL = (
    "manufacturer", "batch", "model", "region", "station", "accuracy_class", "years_in_service",
    "removed_because", "status", "source", "installed_on", "found_on", "restored_on",
)  # fmt: skip
LEAKS = ("gives_away", "afterwards", "unknown_later")


def calibration_chart(p: np.ndarray, hits: np.ndarray) -> Chart:
    promised, happened, gap = calibration(p, hits)
    return Chart(
        Message("stats.calibration.title"),
        Axis(Message("stats.calibration.promised"), low=0, high=1),
        Axis(Message("stats.calibration.happened"), low=0, high=1),
        [
            Series(Message("stats.calibration.ideal"), "dashed", [0, 1], [0, 1], tone="muted"),
            Series(Message("stats.calibration.model"), "line", promised, happened, tone="focus"),
        ],
        note=Message("stats.calibration.note", gap=gap),
    )


def named(attribute: str) -> Text:
    """Word a canonical or derived attribute. A further column keeps the user's header."""
    if attribute.startswith("_"):
        return Message(f"stats.attribute.{attribute[1:]}")
    return Message(f"core.column.{attribute}") if attribute in CANONICAL else attribute


def columns_section(screened: Screened) -> Section:
    uses = {**dict.fromkeys(screened.used, "used"), **screened.unused}
    blocks = [
        Message(f"stats.columns.{use}", names=[named(n) for n in uses if uses[n] == use])
        for use in dict.fromkeys(uses.values())
    ]
    return Section(Message("stats.columns.title"), blocks or [Message("stats.columns.none")])


def leak_warnings(screened: Screened) -> list[Message]:
    """Name the further columns left out as leaks, which the user may wish to overrule."""
    names = [n for n, why in screened.unused.items() if why in LEAKS and n not in CANONICAL]
    return [Message("stats.columns.leaks", names=[named(n) for n in names])] if names else []
