import io

import polars as pl
import pytest
import xlsxwriter

from meterlens.catalog import ANALYSES
from meterlens.cli import main
from meterlens.core.language import LANGUAGES
from meterlens.store import uploads
from meterlens.workbench import choices
from tests.workbench.harness import exports


def test_a_correction_is_remembered_for_the_layout_and_used_for_that_file_alone(desk):
    inputs = dict(exports("topology"))
    inputs["ledger"] = inputs["ledger"].with_columns(
        pl.col("role").cast(pl.String).replace("transformer", "T9")
    )
    inputs["ledger"] = inputs["ledger"].rename({"area_id": "X"})
    inputs["energy"] = inputs["energy"].rename({"kwh": "X"})
    ledger, energy = (desk.upload(f"{name}.csv", inputs[name]) for name in ("ledger", "energy"))
    seen = desk.get(f"/files/{ledger}")["inspection"]
    assert "on the file's page" in seen["problems"][0]
    assert {"header": "X", "name": None, "example": inputs["ledger"]["X"][0]} in seen["columns"]
    desk.call("PUT", f"/files/{energy}/correction", json={"columns": {"X": "kwh"}})
    desk.call("PUT", f"/files/{ledger}/correction", 400, json={"columns": {"X": "nonsense"}})
    correction = {"columns": {"X": "area_id"}}
    seen = desk.call("PUT", f"/files/{ledger}/correction", json=correction)["inspection"]
    assert seen["unknown_words"] == [{"column": "role", "word": "T9"}]
    assert "“T9” means" in desk.page(f"/files/{ledger}")
    correction["values"] = {"role": {"T9": "transformer"}}
    desk.call("PUT", f"/files/{ledger}/correction", json=correction)

    corrected = desk.run("topology", inputs)
    assert corrected["outcome"]["answer"] == desk.run("topology")["outcome"]["answer"]
    desk.call("PUT", f"/files/{ledger}/correction", json={})
    assert desk.again(corrected)["state"] == "failed"
    assert desk.get(f"/files/{desk.upload('next.csv', inputs['ledger'])}")["correction"] is None


def test_a_workbook_is_offered_for_each_kind_of_table_that_it_holds(desk, workspace):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        for name in ("ledger", "energy"):
            exports("topology")[name].write_excel(book, name)
    number = desk.upload("both.xlsx", content.getvalue())
    made = choices.choices(workspace.store, ANALYSES["topology"])
    files = {choice.input.name: [file.id for file in choice.suggested] for choice in made}
    assert files == {"ledger": [number], "energy": [number], "voltage": [], "verdicts": []}
    assert desk.run("topology", {}, files=files)["state"] == "done"


def test_the_form_suggests_the_newest_files_that_cover_the_same_days(desk, workspace):
    def suggested(file=None):
        made = choices.choices(workspace.store, ANALYSES["topology"], file)
        return [file.id for choice in made for file in choice.suggested]

    tables = exports("topology")
    old = [
        desk.upload("old.csv", tables[name].head(999)) for name in ("ledger", "energy", "voltage")
    ]
    assert suggested() == old
    next_year = tables["voltage"].head(999).with_columns(pl.col("time").dt.offset_by("1y"))
    assert [old[0], desk.upload("new.csv", next_year)] == suggested()
    assert suggested(uploads.get(workspace.store, old[2])) == old


def test_a_wrong_order_is_refused_with_every_problem(desk):
    order = {"analysis": "topology", "method": "magic", "options": {"speed": 1}}
    assert len(desk.call("POST", "/runs", 400, json=order)["problems"]) == 4
    desk.call("POST", "/runs", 404, json={"analysis": "magic"})
    desk.call("POST", "/runs", 400, json={"analysis": "faults_predict", "runs": {"model": 1}})
    desk.call("GET", f"/runs/{2**70}", 400)
    assert desk.get("/runs")["rows"] == []


def test_a_trial_leaves_the_queue_and_a_published_method_cannot_bring_a_rejection_back(desk):
    trial = desk.run("bench", method="lof", trial=True)
    assert (trial["changes"], desk.findings("bench")) == (None, [])
    assert desk.get("/lookup", q="L1/U01/01")["tables"] == []
    run = desk.run("bench", method="lof")
    assert desk.get("/lookup", q="L1/U01/01")["tables"]
    desk.judge(rejected := desk.findings("bench")[0], "rejected")
    assert desk.again(run)["changes"]["new"] == 0
    assert desk.findings("bench", list="rejected")[0]["id"] == rejected["id"]
    assert len(desk.findings("bench")) == run["changes"]["new"] - 1


def test_a_nightly_command_uses_the_verdicts_and_feeds_the_queue(desk, workspace, tmp_path):
    exports("bench")["errors"].write_parquet(errors := tmp_path / "errors.parquet")
    common = ["--out", str(tmp_path / "out"), "--data", str(workspace.folder)]
    assert main(["bench", str(errors), *common]) == 0
    first, second, *_ = desk.findings("bench")
    desk.judge(first, "rejected")
    keys = ("line", "unit", "position")
    own = {key: [second["fields"][key]["value"]] for key in keys} | {"verdict": ["sound"]}
    pl.DataFrame(own).write_csv(tmp_path / "own.csv")
    assert main(["bench", str(errors), "--verdicts", str(tmp_path / "own.csv"), *common]) == 0
    gone = desk.findings("bench", run=2, change="gone")
    assert {finding["id"] for finding in gone} >= {first["id"], second["id"]}
    positions = pl.read_csv(tmp_path / "out" / "positions.csv")
    assert (
        positions.filter(status="suspect").height
        == len(desk.findings("bench", run=2, change="still"))
        > 0
    )

    assert main(["bench", str(tmp_path / "absent.csv"), *common]) == 2
    assert "absent.csv" in desk.get("/runs/3")["outcome"]["problems"][0]
    desk.call("POST", "/runs/2/again", 400)


@pytest.mark.parametrize("url", [None])
def test_the_demo_runs_every_analysis_and_every_page_shows_in_both_languages(desk, workspace):
    assert desk.call("POST", "/demo")["state"] == "loaded"
    for analysis in ANALYSES.values():
        made = choices.choices(workspace.store, analysis)
        assert (choices.lacking(analysis, made), choices.lacking_columns(made)) == ([], [])
        files = {c.input.name: [f.id for f in c.suggested] for c in made if not c.is_product}
        earlier = {c.input.name: r.id for c in made if c.is_product for r in c.suggested}
        assert desk.run(analysis.name, {}, files=files, runs=earlier)["demo"]
    own = desk.upload("own.csv", exports("topology")["energy"])
    mixed = {"analysis": "topology", "files": {"ledger": [1], "energy": [own]}}
    assert "mixed" in desk.call("POST", "/runs", 400, json=mixed)["problems"][0]

    report = {"found_on": "2026-03-01", "manufacturer": "nobody"}
    answer = desk.call("POST", "/predictions", json={"report": report})
    chances = [each["probability"] for each in answer["types"]]
    assert chances == sorted(chances, reverse=True)
    assert (len(chances), sum(chances) <= 1, "nobody" in answer["notes"][0]) == (3, True, True)
    asked = desk.page("/predict?found_on=2026-03-01&manufacturer=nobody")
    assert answer["types"][0]["fault_type"] in asked

    pages = ["/", "/files", "/runs", "/predict", "/lookup", "/sign-in", "/queues"]
    pages += [f"/analyses/{name}" for name in ANALYSES]
    pages += [
        f"/{part}/{row['id']}" for part in ("files", "runs") for row in desk.get(f"/{part}")["rows"]
    ]
    for queue in ("topology", "bench"):
        finding = desk.findings(queue)[0]
        pages += [f"/queues/{queue}", f"/queues/{queue}/sheet", f"/findings/{finding['id']}"]
        pages.append(f"/lookup?q={finding['subject']}")
    for lang in LANGUAGES:
        desk.page(f"/?lang={lang}")
        assert all(f'<html lang="{lang}' in desk.page(path) for path in pages)

    desk.call("DELETE", "/demo")
    assert [path.name for path in workspace.folder.glob("*/*/*")] == ["own.csv"]
    assert desk.findings("bench") == desk.get("/runs")["rows"] == []
