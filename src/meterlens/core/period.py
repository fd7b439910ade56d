"""The stretch of time that canonical data covers."""

from datetime import datetime, time, timedelta
from typing import TypeAlias

import polars as pl

from meterlens.core.data import Data

Period: TypeAlias = tuple[datetime, datetime]


def period(data: Data) -> Period | None:
    """Return the first and last moment of the readings and fault reports, if they are dated."""
    moments: list[datetime] = []
    for start, days in (
        *([(data.energy.start, data.energy.forward.shape[1])] if data.energy else []),
        *([(data.voltage.start, data.voltage.days)] if data.voltage else []),
    ):
        first = datetime.combine(start, time.min)
        moments += [first, first + timedelta(days=days, seconds=-1)]
    tests = data.errors.tests if data.errors else None
    for frame, name in ((tests, "tested_at"), (data.faults, "found_on")):
        if frame is not None and name in frame and frame[name].count():
            moment = pl.col(name).cast(pl.Datetime)
            moments += frame.select(first=moment.min(), last=moment.max()).row(0)
    return (min(moments), max(moments)) if moments else None
