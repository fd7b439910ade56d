from datetime import datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meterlens import InputError, Reading
from meterlens.tables.cells.numbers import as_numbers
from meterlens.tables.cells.times import as_times
from tests.tables.exports import read

quick = settings(max_examples=60, deadline=None, derandomize=True)


@quick
@given(
    st.integers(-(10**9), 10**9),
    st.sampled_from([".", ","]),
    st.sampled_from(["", "other", "\u00a0"]),
)
def test_numbers_in_any_grouping(hundredths, mark, group):
    group = {".": ",", ",": "."}[mark] if group == "other" else group
    written = f"{hundredths / 100:+,.2f}".translate({ord(","): group, ord("."): mark})
    assert as_numbers(pl.Series([written]), mark).item() == hundredths / 100


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("(0.5)", -0.5),
        ("0.5-", -0.5),
        ("０．１２", 0.12),
        ("0.12%", 0.12),
        ("500 Wh", 0.5),
        ("inf", None),
        ("ca. 5", None),
    ],
)
def test_number_spellings(written, value):
    assert as_numbers(pl.Series([written])).item() == value


@quick
@given(
    st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1)).map(
        lambda t: t.replace(microsecond=0)
    ),
    st.sampled_from(
        [
            ("%Y-%m-%dT%H:%M:%S+08:00", None),
            ("%Y/%m/%d %H:%M:%S", None),
            ("%Y年%m月%d日 %H时%M分%S秒", None),
            ("%Y%m%d%H%M%S", None),
            ("%d.%m.%Y %H:%M:%S", None),
            ("%d-%b-%y %I.%M.%S %p", None),
            ("%b %d, %Y %I:%M:%S %p", None),
            ("%m/%d/%Y %H:%M:%S", "mdy"),
            ("%d/%m/%y %H:%M:%S", "dmy"),
        ]
    ),
)
def test_times_in_any_spelling(moment, spelling):
    assert as_times(pl.Series([moment.strftime(spelling[0])]), spelling[1]).item() == moment


@pytest.mark.parametrize(
    ("written", "moment"),
    [
        ("46113.5", datetime(2026, 4, 1, 12)),
        ("2026-03-31 24:00", datetime(2026, 4, 1)),
        ("01-4月 -26", datetime(2026, 4, 1)),
        ("2026-02-30", None),
        ("2026-04-01 25:00", None),
        ("5", None),
    ],
)
def test_time_spellings(written, moment):
    assert as_times(pl.Series([written])).item() == moment


def test_what_is_ambiguous_is_asked_not_guessed():
    table = pl.DataFrame({"meter_id": ["7"], "date": "01/02/2026", "kwh": "1,234"})
    with pytest.raises(InputError, match=r"row 1, column date.*--date-order"):
        read(energy=table)
    with pytest.raises(InputError, match=r"row 1, column kwh.*--decimal"):
        read(Reading(date_order="mdy"), energy=table)
    energy = read(Reading(date_order="mdy", decimal=","), energy=table).data.energy
    assert (energy.start.isoformat(), energy.forward.item()) == ("2026-01-02", 1.234)
