"""A finished run: the findings, and all that is needed to trust and repeat them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from meterlens.core.findings import Findings, LeftOut
from meterlens.core.message import Message
from meterlens.core.spec import Analysis


@dataclass(frozen=True)
class Source:
    """A file, sheet, frame or query that was read."""

    name: str
    """Never holds a password."""
    kind: str
    rows: int
    columns: Mapping[str, str | None]
    """Each header, and the canonical column it was taken for, if any."""
    sha256: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Run:
    analysis: Analysis
    settings: Mapping[str, Any]
    """The method, seed and options, as JSON values."""
    findings: Findings
    sources: Sequence[Source]
    left_out: Sequence[LeftOut]
    """By the reading and by the analysis."""
    notes: Sequence[Message]
    """What the reading repaired or took for granted."""
    lang: str
    version: str
    period: tuple[datetime, datetime] | None = None
    """The first and last moment of the readings."""
