import io
import re
from datetime import date, timedelta

import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from meterlens.workbench.queues import QUEUES, standing_verdicts
from meterlens.workbench.terms import term
from tests.workbench.harness import as_csv, exports

CHINESE = re.compile("[\u4e00-\u9fff]")


def value(finding, name):
    return finding["fields"][name]["value"]


def placed(desk):
    """Return the findings that have both a recorded and a suggested area."""
    findings = desk.findings("topology")
    return [f for f in findings if value(f, "recorded_area") and value(f, "suggested_area")]


def send_back(desk, queue, content, status=None):
    files = {"file": ("list.xlsx", as_csv(content))}
    return desk.call("POST", f"/queues/{queue}/worklist", status, files=files, data={"name": "李"})


def test_verdicts_tell_topology_where_each_meter_is(desk, workspace):
    run = desk.run("topology")
    right, wrong, elsewhere, *_ = placed(desk)
    desk.judge(right, "rejected", 400, found="T1")
    desk.judge(wrong, "confirmed", 400, found=value(wrong, "recorded_area"))
    desk.judge(wrong, "confirmed", 400, name=" ")
    desk.judge(wrong, "confirmed", 400, checked_on=str(date.today() + timedelta(days=2)))
    desk.judge(right, "rejected")
    desk.judge(wrong, "confirmed")
    desk.judge(elsewhere, "confirmed", found="T1")
    desk.judge(elsewhere, "repaired")
    fed = standing_verdicts(workspace.store, QUEUES["topology"], demo=False)
    assert set(fed.select("meter_id", "area_id").rows()) == {
        (right["subject"], value(right, "recorded_area")),
        (wrong["subject"], value(wrong, "suggested_area")),
        (elsewhere["subject"], "T1"),
    }
    desk.again(run)
    changes = [desk.get(f"/findings/{f['id']}")["change"] for f in (right, wrong, elsewhere)]
    assert changes == ["gone", "still", "held"]

    precision = desk.get("/queues")[0]["precision"]
    interval = binomtest(2, 3).proportion_ci(method="wilson")
    expected = pytest.approx((2 / 3, *interval), abs=1e-4)
    assert (precision["share"], precision["low"], precision["high"]) == expected


def test_the_second_of_two_users_is_told_and_both_verdicts_are_kept(desk):
    desk.run("bench")
    finding = desk.findings("bench")[0]
    first = desk.judge(finding, "confirmed", name="Wang", seen=0)
    second = desk.judge(finding, "rejected", name="Li", seen=0)
    assert (first["overtook"], second["overtook"]) == ([], [first["id"]])
    assert "Wang" in second["notice"]
    assert [row["name"] for row in desk.get(f"/findings/{finding['id']}")["verdicts"]] == [
        "Wang",
        "Li",
    ]


def test_a_work_list_comes_back_with_its_bad_rows_named_and_counts_once(desk):
    errors = exports("bench")["errors"].with_columns(line=pl.lit("=1+1"))
    desk.run("bench", {"errors": errors})
    book = openpyxl.load_workbook(io.BytesIO(desk.client.get("/api/queues/bench/worklist").content))
    header, *rows = book.active.rows
    assert {(row[1].value, row[1].data_type) for row in rows} == {("=1+1", "s")}
    at = {cell.value: cell.column - 1 for cell in header}
    answers = [("Repaired", date(2026, 5, 3)), ("maybe", None), ("Sound", "soon")]
    for row, (verdict, day) in zip(rows, answers, strict=False):
        row[at["Verdict"]].value, row[at["Checked on"]].value = verdict, day
    book.save(content := io.BytesIO())

    taken = send_back(desk, "bench", content.getvalue())
    assert (taken["recorded"], taken["blank"]) == (1, len(rows) - 3)
    assert [problem[:12] for problem in taken["problems"]] == ["Row 3: “mayb", "Row 4: “soon"]
    finding = desk.get(f"/findings/{rows[0][0].value}")
    assert (finding["state"], finding["checked_at"]) == ("repaired", "2026-05-03T23:59:59")
    desk.judge(finding, "confirmed")
    assert send_back(desk, "bench", content.getvalue())["repeated"] == 1
    assert desk.get(f"/findings/{finding['id']}")["state"] == "confirmed"
    rows[0][at["Verdict"]].value = "表位正常"
    book.save(content := io.BytesIO())
    assert "later verdict" in send_back(desk, "bench", content.getvalue())["problems"][0]
    send_back(desk, "topology", content.getvalue(), 400)


def test_a_plain_table_of_verdicts_serves_even_for_meters_never_flagged(desk):
    run = desk.run("topology")
    flagged = placed(desk)[0]
    area = value(flagged, "recorded_area")
    members = next(t for t in desk.get("/lookup", q=area)["tables"] if t["name"] == "customers")
    quiet = next(r for r in members["rows"] if r["status"]["value"] == "confirmed")["meter_id"][
        "value"
    ]
    table = pl.DataFrame(
        {"meter_id": [flagged["subject"], quiet, "404"], "area_id": [area, "T1", area]}
    )
    taken = send_back(desk, "topology", table)
    assert (taken["recorded"], taken["problems"]) == (
        2,
        ["Row 4: No run knows this meter or position."],
    )
    assert [f["subject"] for f in desk.findings("topology", list="confirmed")] == [quiet]
    assert desk.get("/queues")[0]["precision"]["visited"] == 1
    desk.again(run)
    assert desk.get("/lookup", q=quiet)["tables"][0]["rows"][0]["status"]["value"] == "misplaced"


def test_look_up_gathers_every_analysis_in_the_readers_language(desk):
    desk.run("topology")
    finding = placed(desk)[0]
    errors = exports("bench")["errors"]
    shared = pl.col("meter_id").replace(errors["meter_id"][0], finding["subject"])
    errors = errors.with_columns(shared, manufacturer=pl.lit("厂家1"))
    desk.run("suppliers", {"errors": errors})
    known = desk.get("/lookup", q=f" 00{finding['subject']} ")
    assert [table["analysis"] for table in known["tables"]] == ["suppliers", "topology"]
    assert [row["id"] for row in known["findings"]] == [finding["id"]]
    assert finding["subject"] in desk.get("/lookup", q=finding["subject"][-6:])["suggestions"]
    batch = errors.filter(batch=errors["batch"][0])
    totals = [table["total"] for table in desk.get("/lookup", q=batch["batch"][0])["tables"]]
    assert batch["meter_id"].n_unique() in totals
    in_chinese = desk.get(f"/findings/{finding['id']}", lang="zh")
    assert CHINESE.search(value(in_chinese, "reason"))
    assert not CHINESE.search(value(finding, "reason"))


@settings(derandomize=True, max_examples=50)
@given(
    st.lists(st.from_regex(r"[a-z1-9][a-z0-9]{0,4}|0", fullmatch=True), min_size=1, max_size=3),
    st.sampled_from(["/", " / ", "-", " ", "、", "／"]),
    st.integers(0, 2),
)
def test_an_identifier_is_found_however_it_is_typed(parts, separator, zeros):
    assert term(separator.join("0" * zeros + part.upper() for part in parts)) == "/".join(parts)
