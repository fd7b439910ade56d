import csv
import hashlib
import json
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meterlens.core.findings import Page, Table
from meterlens.core.problems import InputError
from meterlens.core.run import Source
from meterlens.report import notebook, terminal, workbook
from meterlens.report.file_names import handout_paths
from meterlens.report.save import save, write_csv
from tests.report.runs import ANALYSIS, HOSTILE, example, meters, text


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_csv_and_summary_serve_scripts(tmp_path):
    assert save(example("zh"), tmp_path / "new" / "out") == tmp_path / "new/out/report.html"
    out = tmp_path / "new" / "out"
    assert (out / "meters.csv").read_bytes().startswith(b"\xef\xbb\xbfmeter_id,")
    assert rows(out / "meters.csv")[2] == [
        "0" * 21 + "1",
        "厂家乙",
        "pass",
        "-1.33333",
        "2026-09-01T08:30:00",
    ]
    assert [(row[1], row[-1]) for row in rows(out / "left_out.csv")[1:]] == [
        ("7", "1"),
        ("9", "1"),
        ("", "3"),
    ]
    summary = json.loads((out / "summary.json").read_text(encoding="utf-8"))
    assert summary["summary"] == {"failed": 10, "rate": None}
    assert summary["sources"][0]["sha256"] == "ab" * 32


def test_no_cell_of_a_csv_is_a_formula(tmp_path):
    risky = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " =1", "\t1", "＝1"]
    plain = ["-12", "+0.0368", "-1e-3", "-", "01", "A-1", "厂=家"]
    write_csv(pl.DataFrame({"=name": risky + plain}), tmp_path / "a.csv")
    cells = [row[0] for row in rows(tmp_path / "a.csv")]
    assert cells == ["'=name", *(f"'{cell}" for cell in risky), *plain]


def test_the_workbook_has_text_numbers_and_times_in_the_users_language(tmp_path):
    save(example("zh"), tmp_path)
    book = openpyxl.load_workbook(tmp_path / "report.xlsx")
    assert book.sheetnames == ["结论", "Meters", "未参与分析的行", "读入的数据", "设置"]
    header, first = list(book["Meters"].rows)[:2]
    assert [cell.value for cell in header[:3]] == ["电能表编号", "生产厂家", "结论"]
    assert [cell.value for cell in first] == [
        "0" * 22,
        HOSTILE,
        "不合格",
        -1.66667,
        datetime(2026, 9, 1, 8, 30),
    ]
    assert [cell.number_format for cell in first[:4]] == ["@", "@", "@", "+0.00;-0.00;0.00"]
    assert all(cell.data_type != "f" for sheet in book for row in sheet.rows for cell in row)


def test_odd_values_and_titles_leave_a_readable_workbook(tmp_path):
    texts = [" a\n", "x\x00y", "<r>&</r>", "长" * 40_000, None]
    frame = pl.DataFrame({"text": texts, "number": [1e-9, float("inf"), float("nan"), None, 1e20]})
    frame = frame.with_columns(pl.lit(n).alias(f"c{n}") for n in range(30))
    tables = [
        Table(name, "a/b:[c]*" * 9, part) for name, part in (("a", frame), ("b", frame.clear()))
    ]
    save(example(tables=tables), tmp_path)
    assert len(openpyxl.load_workbook(tmp_path / "report.xlsx").sheetnames) == 6
    read = pl.read_excel(tmp_path / "report.xlsx", sheet_id=2)
    assert read["text"].to_list() == [" a\n", "x\x00y", " <r>&</r>", "长" * 32_767, None]
    assert read["number"].to_list() == [1e-9, None, None, None, 1e20]
    assert read["c29"][0] == 29


def test_a_sheet_that_is_cut_says_where_the_rest_is(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_CELLS", 100)
    monkeypatch.setattr(workbook, "URGENT_CELLS", 50)
    save(example(), tmp_path)
    sheet = openpyxl.load_workbook(tmp_path / "report.xlsx")["Meters"]
    assert sheet["A1"].value == "Only the first 10 of 40 rows are here. All are in meters.csv."
    assert (sheet.max_row, len(rows(tmp_path / "meters.csv"))) == (12, 41)


def test_only_our_own_files_are_replaced_or_removed(tmp_path):
    for name in ("notes.txt", "meters.csv"):
        (tmp_path / name).write_text("mine")
    save(example(files={"model.json": b"{}"}), tmp_path)
    (tmp_path / "handouts" / "mine.html").write_text("mine")
    save(example(tables=[meters(name="other")], handouts={"B": Page("B", [])}), tmp_path)
    names = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*")}
    assert names == {
        *("notes.txt", "meters.backup-1.csv", "handouts", "handouts/mine.html", "handouts/B.html"),
        *("report.html", "report.xlsx", "summary.json", "left_out.csv", "other.csv"),
    }
    assert (tmp_path / "meters.backup-1.csv").read_text() == "mine"


def test_another_analysis_leaves_the_model_in_place(tmp_path):
    save(example(files={"model.json": b"{}"}), tmp_path)
    for _ in range(2):
        save(example(analysis=replace(ANALYSIS, name="predict")), tmp_path)
    assert (tmp_path / "model.json").exists()
    assert not list(tmp_path.glob("*backup*"))


def test_a_summary_cannot_point_at_files_outside(tmp_path):
    out, outside = tmp_path / "out", tmp_path / "keep.txt"
    out.mkdir()
    outside.write_text("mine")
    listed = ["../keep.txt", str(outside), "handouts/../../keep.txt"]
    (out / "summary.json").write_text(json.dumps({"files": {"example": listed}}))
    save(example(), out)
    assert outside.read_text() == "mine"


def test_an_input_is_never_replaced(tmp_path):
    (tmp_path / "meters.csv").write_bytes(b"assets")
    source = Source("meters.csv", "meters", 1, {}, hashlib.sha256(b"assets").hexdigest())
    with pytest.raises(InputError) as caught:
        save(example(sources=[source]), tmp_path)
    assert caught.value.problems[0].key == "report.problem.is_input"
    assert contents(tmp_path) == {tmp_path / "meters.csv": b"assets"}


def test_a_file_held_open_is_named_and_nothing_changes(tmp_path, monkeypatch):
    save(example(), tmp_path)
    before, move = contents(tmp_path), Path.replace

    def as_on_windows(path, target):
        if path == tmp_path / "meters.csv":
            raise PermissionError(13, "in use by another process")
        return move(path, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    with pytest.raises(InputError, match=r"meters\.csv"):
        save(example("zh"), tmp_path)
    assert contents(tmp_path) == before


def test_a_failure_midway_changes_nothing(tmp_path):
    save(example(), tmp_path)
    before = contents(tmp_path)
    with pytest.raises(TypeError):
        save(example("zh", summary={"not JSON": object()}), tmp_path)
    assert contents(tmp_path) == before


def test_a_file_in_the_folders_place_is_explained(tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(InputError, match="out"):
        save(example(), tmp_path / "out")


def test_a_handout_holds_nothing_of_the_run(tmp_path):
    save(example(), tmp_path)
    (handout,) = (tmp_path / "handouts").iterdir()
    page = handout.read_text(encoding="utf-8")
    assert "only this" in page
    assert not any(trace in page for trace in ("0" * 22, "a.csv", "Work list"))


@settings(derandomize=True, max_examples=100)
@given(
    st.sets(
        st.one_of(st.text(max_size=80), st.sampled_from(["CON", "con_", "a", "A", "a (2)", ".."]))
    )
)
def test_file_names_are_safe_and_distinct(keys):
    names = [path.removeprefix("handouts/") for path in handout_paths(keys).values()]
    assert len({name.casefold() for name in names}) == len(keys)
    for name in names:
        assert not set(name) & set('<>:"/\\|?*\0\n')
        assert name.count(".") == 1
        assert name.upper() != "CON.HTML"
        assert len(name.encode()) < 255


def test_the_terminal_and_the_notebook_show_the_answer_as_text():
    assert terminal.summary(example(answer=[text("\x1b[2Jx")])).splitlines()[:2] == [
        "not used:  [2Jx",
        "  1. not used: this",
    ]
    html = notebook.html(example())
    assert "&lt;img" in html
    assert "<img" not in html
    assert "<script" not in html
