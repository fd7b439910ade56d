from datetime import date

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meterlens.core import language
from meterlens.core.findings import Table
from meterlens.report.wording import for_people, for_scripts

MESSAGES = {
    "t.reason.big": {
        "en": "{kind} by {size:+.2f} since {day:%Y-%m-%d}.",
        "zh": "{kind}{size:+.2f}。",
    },
    "t.reason.often": {"en": "In {share:.0%} of {count:,} {{tests}}", "zh": "{share:.0%}"},
    "t.kind.drift": {"en": "Drifts", "zh": "漂移"},
}


@pytest.fixture(autouse=True, scope="module")
def own_messages():
    real = language.catalogue
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(language, "catalogue", lambda name: MESSAGES if name == "t" else real(name))
        yield


def table(reasons, size=0.123):
    values = {"kind": "drift", "day": date(2026, 1, 2), "share": 0.256, "count": 1200, "_hidden": 1}
    frame = pl.DataFrame({"reason": pl.Series(reasons, dtype=pl.String)} | values)
    frame = frame.with_columns(size=pl.lit(size, pl.Float64))
    return Table("t", "", frame, coded=["kind"], worded=["reason"])


def test_codes_become_sentences_in_their_order():
    frame = for_scripts(table(["big", "often+big", "", None, "big+often"]), "t", "en")
    big, often = "Drifts by +0.12 since 2026-01-02.", "In 26% of 1,200 {tests}"
    assert frame["reason"].to_list() == [big, f"{often}; {big}", None, None, f"{big} {often}"]
    assert frame["reason_code"][1] == "often+big"
    assert frame["kind"][0] == "drift"
    assert "_hidden" not in frame


def test_people_get_words_in_their_language():
    reason, kind = for_people(table(["big"], None), ["reason", "kind"], "t", "zh")
    assert (reason[0], kind[0]) == ("漂移–。", "漂移")


def test_an_empty_table_keeps_its_columns():
    whole = table(["big"])
    empty = Table("t", "", whole.frame.clear(), whole.coded, whole.worded)
    assert for_scripts(empty, "t", "en").schema == for_scripts(whole, "t", "en").schema


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.floats(-1e6, 1e6).map(lambda size: round(size, 9)))
def test_numbers_keep_their_value_and_lose_their_noise(size):
    frame = for_scripts(table(["big"], size), "t", "zh")
    assert float(frame["reason"][0][2:-1]) == pytest.approx(size, abs=0.00501)
    assert "-0.00" not in frame["reason"][0]
    assert frame["size"][0] == pytest.approx(size, rel=1e-5, abs=1e-12)
    assert len(repr(frame["size"][0])) <= 14
