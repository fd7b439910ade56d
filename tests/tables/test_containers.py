import zipfile

import pandas as pd
import polars as pl
import pytest
import xlwt

from meterlens import InputError, Reading, rate_suppliers
from meterlens.tables import limits
from meterlens.tables.containers import text as text_container
from tests.tables import exports
from tests.tables.exports import assert_same_errors, left_out, read, rows_of, text, workbook

CLEAN = exports.errors()


def same_as_clean(source, reading=None):
    loaded = read(reading, errors=source)
    assert_same_errors(loaded.data.errors, read(errors=CLEAN).data.errors)
    return loaded


def test_the_clean_table_keeps_its_values():
    errors = read(errors=CLEAN).data.errors
    assert errors.tests["meter_id"].to_list() == CLEAN["meter_id"].unique().sort().to_list()
    assert errors.points["name"].to_list() == ["Imax 1.0", "Ib 1.0", "Imax 0.5L", "0.1Ib 0.5L"]
    assert errors.matrix()[0].tolist() == CLEAN["error"].gather([0, 2, 1, 3]).to_list()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
def test_separators_and_encodings(tmp_path, separator, encoding):
    content = CLEAN.write_csv(separator=separator, decimal_comma=separator == ";")
    same_as_clean(text(tmp_path / "errors.csv", content, encoding))


@pytest.mark.parametrize(
    "change",
    [
        lambda csv: csv.replace("\n", "\r\n"),
        lambda csv: csv.replace("\n", "\r"),
        lambda csv: csv.replace("\n", ",\n"),
        lambda csv: csv.replace(",", ", "),
        lambda csv: "sep=,\n检定记录\n\n导出时间：2026-09-30\n" + csv + "\n,,,\n",
        lambda csv: (
            csv.replace("\n0330", '\n="0330')
            .replace(",威", '",威')
            .replace(",林", '",林')
            .replace(",三", '",三')
        ),
        lambda csv: csv.replace("meter_id", "Meter ID ").replace("error", "ＥＲＲＯＲ（％）"),
        lambda csv: csv.replace("2026-09-01T", "1/9/2026 ").replace("2026-09-14T", "14/9/2026 "),
        lambda csv: csv.replace("-0.", "−0."),
    ],
)
def test_ordinary_ways_to_save_a_csv(tmp_path, change):
    same_as_clean(text(tmp_path / "errors.csv", change(CLEAN.write_csv())))


def test_chinese_that_first_appears_late_in_a_long_file(tmp_path, monkeypatch):
    monkeypatch.setattr(text_container, "BLOCK_CHARACTERS", 5_000)
    many = exports.errors(600).with_columns(manufacturer=pl.lit("M1"))
    many[-1, "manufacturer"] = "威胜集团"
    loaded = read(errors=text(tmp_path / "long.csv", many.write_csv(), "gb18030"))
    assert loaded.sources[0].encoding == "gb18030"
    assert loaded.data.errors.readings.height == many.height


def test_quotes_and_line_breaks_in_cells_survive_block_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(text_container, "BLOCK_CHARACTERS", 50)
    ledger = exports.ledger().with_columns(address=pl.lit('3号楼, "东"\n201'))
    found = read(ledger=text(tmp_path / "ledger.csv", ledger.write_csv())).data.ledger
    assert found["address"].to_list() == ledger["address"].to_list()


@pytest.mark.parametrize("slips", [1, 2])
def test_an_unclosed_quote_swallows_nothing(tmp_path, slips):
    same_as_clean(text(tmp_path / "e.csv", CLEAN.write_csv().replace(",林洋", ',"林洋', slips)))


def test_a_table_that_runs_on_in_a_sheet_with_no_header(tmp_path):
    same_as_clean(workbook(tmp_path / "e.xlsx", {"a": rows_of(CLEAN[:22]), "b": CLEAN[22:].rows()}))


def test_a_sheet_for_each_manufacturer(tmp_path):
    groups = CLEAN.partition_by("manufacturer", as_dict=True, include_key=False)
    path = workbook(tmp_path / "e.xlsx", {name: rows_of(rows) for (name,), rows in groups.items()})
    same_as_clean(path, Reading(columns={"@sheet": "manufacturer"}))


def test_a_folder_may_hold_the_results_of_an_earlier_run(tmp_path):
    CLEAN.write_csv(tmp_path / "errors.csv")
    rate_suppliers(tmp_path).save(tmp_path / "out")
    assert not same_as_clean(tmp_path).left_out


def test_a_row_with_an_extra_cell_is_left_out_not_cut(tmp_path):
    lines = CLEAN.write_csv().splitlines()
    lines[45] = lines[45].rpartition(",")[0] + ",0,1253"
    loaded = read(errors=text(tmp_path / "errors.csv", "\n".join(lines)))
    assert left_out(loaded) == {"too_many_cells": 1}
    assert loaded.left_out[0].rows["row"].to_list() == [46]


def test_workbook_with_a_junk_sheet_and_the_table_split_in_two(tmp_path):
    sheets = {
        "SQL": [["select * from t"]],
        "a": rows_of(CLEAN[:20]),
        "b": [["标题"], *rows_of(CLEAN[20:])],
    }
    assert left_out(same_as_clean(workbook(tmp_path / "e.xlsx", sheets))) == {"other_sheet": 1}


def test_old_xls(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("检定")
    for number, row in enumerate(rows_of(CLEAN.cast({"tested_at": pl.String}))):
        for column, cell in enumerate(row):
            sheet.write(number, column, cell)
    book.save(tmp_path / "errors.xls")
    same_as_clean(tmp_path / "errors.xls")


def test_html_saved_as_xls(tmp_path):
    rows = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) for row in rows_of(CLEAN))
    page = f'<html><meta charset="gb2312"><table><tr><td colspan="10">记录</td></tr>{rows}</table>'
    same_as_clean(text(tmp_path / "errors.xls", page, "gb18030"))


def test_cells_merged_down_over_a_meters_rows(tmp_path):
    rows = [
        row if number % 4 == 1 or not number else [None] * 8 + list(row[8:])
        for number, row in enumerate(rows_of(CLEAN))
    ]
    merges = [(top, column, top + 3, column) for top in range(1, 48, 4) for column in range(8)]
    same_as_clean(workbook(tmp_path / "errors.xlsx", {"记录": rows}, merges))


def test_a_folder_of_overlapping_exports_counts_each_row_once(tmp_path):
    CLEAN[:30].write_parquet(tmp_path / "a.parquet")
    CLEAN[18:].write_csv(tmp_path / "b.CSV")
    assert left_out(same_as_clean(tmp_path)) == {"repeated": 12}


def test_frames():
    typed = {"error": pl.Decimal(8, 4), "load_point": pl.Categorical, "accuracy_class": pl.Int8}
    same_as_clean(CLEAN.cast(typed).with_columns(valid=True, stage=None, tags=[1, 2]))
    same_as_clean(CLEAN.cast({"error": pl.Float32, "meter_id": pl.Categorical}))
    same_as_clean(CLEAN.lazy())
    same_as_clean(CLEAN.sample(fraction=1, shuffle=True, seed=1))
    frame = pd.DataFrame(CLEAN.to_dict(as_series=False))
    same_as_clean(frame.astype({"manufacturer": "category"}).set_index("meter_id"))


@pytest.mark.parametrize("content", [b"", b"PAR1 cut short", b"PK\x03\x04 cut", bytes(range(256))])
def test_a_broken_file_is_named(tmp_path, content):
    (tmp_path / "broken.xlsx").write_bytes(content)
    with pytest.raises(InputError, match=r"broken\.xlsx"):
        read(errors=tmp_path / "broken.xlsx")


def test_every_problem_is_named_at_once(tmp_path):
    with pytest.raises(InputError) as caught:
        read(ledger=exports.ledger().drop("area_id", "role"), energy=tmp_path / "absent.csv")
    assert [problem.values.get("name") for problem in caught.value.problems] == [
        "area_id",
        "role",
        None,
    ]


def test_a_workbook_past_the_limits_is_refused_before_it_is_unpacked(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "sparse.xlsx", "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", '<dimension ref="A1:XFD1048576"/>')
    with pytest.raises(InputError, match="17,179,869,184 cells"):
        read(errors=tmp_path / "sparse.xlsx")
    monkeypatch.setitem(limits.LIMITS, "unpacked_bytes", 10_000)
    with pytest.raises(InputError, match="bytes when unpacked"):
        read(errors=workbook(tmp_path / "errors.xlsx", {"a": rows_of(CLEAN)}))


def test_a_named_encoding_wins(tmp_path):
    path = text(tmp_path / "errors.csv", CLEAN.write_csv(), "gb18030")
    with pytest.raises(InputError, match="--encoding"):
        read(Reading(encoding="utf-8"), errors=path)
