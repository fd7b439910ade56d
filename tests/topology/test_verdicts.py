"""What a crew saw is fact as of its date."""

from datetime import datetime

import polars as pl
import pytest

from tests.topology.utility import check, clean, flagged, planted, row

LATER = datetime(2026, 6, 1)


def verdicts(*rows):
    schema = {"meter_id": pl.String, "area_id": pl.String, "checked_at": pl.Datetime}
    return pl.DataFrame(list(rows), schema, orient="row")


@pytest.mark.parametrize("method", ["evidence", "ocsvm"])
def test_a_verdict_overrules_the_data(method):
    scenario = clean(far=2)
    truth = scenario.truth["truth"]
    (rejected, recorded), (upheld, _) = truth.filter(case="far")["meter_id", "recorded_area"].rows()
    gone, renamed = truth.filter(case="ok")["meter_id"][:2]
    seen = verdicts(
        (rejected, recorded, LATER),
        (upheld, planted(scenario)[upheld], None),
        (gone, None, LATER),
        (renamed, "not in the data", LATER),
        ("no such meter", recorded, LATER),
    )
    result = check(scenario, verdicts=seen, method=method)
    assert row(result, rejected)["status"] == "confirmed"
    assert row(result, rejected)["score"] == 0
    proposals = result["proposals"].filter("confirmed_on_site")
    assert set(proposals["meter_id", "change", "suggested_area"].rows()) == {
        (upheld, "move", planted(scenario)[upheld]),
        (gone, "trace", None),
        (renamed, "move", "not in the data"),
    }
    assert [each.count for each in result.run.left_out] == [1]


def test_the_latest_verdict_counts():
    scenario = clean(far=1)
    meter, recorded, true = scenario.truth["truth"].filter(case="far").row(0)[:3]
    seen = verdicts((meter, true, LATER), (meter, recorded, datetime(2026, 5, 1)))
    assert flagged(check(scenario, verdicts=seen)) == {meter: true}


def test_a_recut_after_the_visit_outdates_it():
    scenario = clean(1, days=28, recuts=1, vacant=0)
    meter, recorded, true = scenario.truth["truth"].filter(case="recut").row(0)[:3]
    early = row(check(scenario, verdicts=verdicts((meter, recorded, datetime(2026, 4, 1)))), meter)
    late = row(check(scenario, verdicts=verdicts((meter, recorded, LATER))), meter)
    assert (early["suggested_area"], early["confirmed_on_site"]) == (true, False)
    assert (late["status"], late["moved_on"]) == ("confirmed", None)


def test_verdicts_sharpen_the_rest():
    scenario = clean(2, blocks=1, days=4, voltage_days=0, missed_days=0.1)
    *known, last = planted(scenario).items()
    seen = verdicts(*((meter, area, LATER) for meter, area in known))
    before, after = (row(check(scenario, verdicts=v), last[0])["score"] for v in (None, seen))
    assert after > before
