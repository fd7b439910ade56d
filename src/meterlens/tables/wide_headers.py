"""Headers that are themselves data: a load point, a time of day or a date."""

import re
from collections.abc import Hashable, Mapping
from datetime import date
from functools import cache
from typing import NamedTuple

from meterlens.metrology.load_points import parse_load_point
from meterlens.tables.vocabulary import fold, plain, stage_named_in

POINTS_A_DAY = (24, 48, 96, 288, 1440)
FEWEST_TIMES = 4

_NOT_AN_ERROR = re.compile(r"限|结论|偏差|变差|limit|verdict|deviation")
_ROUNDED = re.compile(r"化整|修约|round")
_CLOCK = re.compile(
    r"(?:(1899-12-3[01]|1900-01-01) |[uvt]_?|电压)?"
    r"(\d{1,2})(?:[:时点](\d\d)?分?(?::\d\d)?)(?:电压)?"
    r"|[uvt]_?([0-2]\d)([0-5]\d)"
)
_NUMBERED = re.compile(r"(?:u|v|电压|点|第)(\d{1,3})(?:点|点电压)?")
_DATE = re.compile(r"((?:19|20)\d\d)(?:[-/.年](\d\d?)[-/.月](\d\d?)日?|(\d\d)(\d\d))(?: 00:00:00)?")


class Point(NamedTuple):
    """A kind of reading. What its text does not say is None."""

    load_point: str
    quantity: str | None = None
    element: str | None = None
    stage: str | None = None


def wide_columns(kind: str, headers: Mapping[int, str]) -> Mapping[int, Hashable]:
    """Return what each of the given columns stands for, where its header is data."""
    if kind == "errors":
        return _points(headers)
    if kind == "voltage":
        return _minutes(headers)
    return _dates(headers) if kind == "energy" else {}


@cache
def read_point(text: str) -> Point | None:
    """Read `Ib 1.0`, `基本误差P+,H,(1.0Ib,1.0)`, `正向有功_H_0.5L_Imax` and their like."""
    text = plain(text)
    words = re.findall("[a-z]+", text)  # as in "FL (%)"
    point = next(filter(None, map(parse_load_point, (text, *words))), None)
    if point is None:
        return None
    sign = re.search(r"(?<![a-z])(?:([pq])([+-])|([+-])([pq]))(?![a-z])", text)
    symbol = "".join(filter(None, sign.groups())) if sign else ""
    reverse = "-" in symbol or re.search("反向|reverse", text)
    reactive = "q" in symbol or re.search("无功|reactive|sin", text)
    quantity = f"{'reverse' if reverse else 'forward'}_{'reactive' if reactive else 'active'}"
    element = re.search(
        r"(?:^|[,_(;]|(?<![\d.])\s|分元)(abc|ac|[abc])(?:$|[\s,_);相元])|([abc])[相元]", text
    )
    return Point(
        str(point),
        quantity if reverse or reactive else None,
        (element[1] or element[2]).upper() if element else None,
        stage_named_in(text),
    )


def currents(headers: Mapping[int, str]) -> dict[int, Point]:
    """Return the columns headed by a current alone, which each row's power factor completes."""
    points = _points({column: f"{header} 1.0" for column, header in headers.items()})
    return {
        column: point._replace(load_point=point.load_point.split()[0])
        for column, point in points.items()
    }


def _points(headers: Mapping[int, str]) -> dict[int, Point]:
    points = {
        column: point
        for column, header in headers.items()
        if (point := read_point(header)) and not _NOT_AN_ERROR.search(plain(header))
    }
    rounded = {column for column in points if _ROUNDED.search(plain(headers[column]))}
    exact = {point for column, point in points.items() if column not in rounded}
    return {c: point for c, point in points.items() if c not in rounded or point not in exact}


def _minutes(headers: Mapping[int, str]) -> dict[int, int]:
    """Return each column's minutes after midnight."""
    clocks, numbers = {}, {}
    for column, header in headers.items():
        header = re.sub(r"\s*\(v\)$", "", plain(header))
        if clock := _CLOCK.fullmatch(header):
            day = 1440 if clock[1] == "1900-01-01" else 0  # Excel's 24:00
            clocks[column] = day + int(clock[2] or clock[4]) * 60 + int(clock[3] or clock[5] or 0)
        elif number := _NUMBERED.fullmatch(fold(header)):
            numbers[column] = int(number[1])
    if len(clocks) >= FEWEST_TIMES:
        last = max(clocks)
        if clocks[last] == 0:  # a day that runs from 00:15 ends on the next midnight
            clocks[last] = 1440
        return clocks
    if len(numbers) < FEWEST_TIMES:
        return {}
    first = min(1, *numbers.values())
    count = next(count for count in POINTS_A_DAY if count >= max(numbers.values()) - first)
    return {column: (number - first) * 1440 // count for column, number in numbers.items()}


def _dates(headers: Mapping[int, str]) -> dict[int, date]:
    dates = {}
    for column, header in headers.items():
        if match := _DATE.fullmatch(plain(header)):
            try:
                dates[column] = date(*map(int, filter(None, match.groups())))
            except ValueError:
                continue
    return dates
