import polars as pl
import pytest

from meterlens import InputError
from tests.tables import exports
from tests.tables.exports import read, rows_of, text, workbook

LEDGER = exports.ledger()
IDS = LEDGER["meter_id"].to_list()


def test_lost_leading_zeros_are_restored():
    energy = exports.energy().cast({"meter_id": pl.Int64})
    assert read(ledger=LEDGER, energy=energy).data.energy.meter_ids.to_list() == IDS
    ledger = LEDGER.with_columns(area_id=pl.Series(["700101"] * 3 + ["0700101"]))
    assert set(read(ledger=ledger).data.ledger["area_id"]) == {"0700101"}


@pytest.mark.parametrize("listed", [["07", "007"], ["7", "07"]])
def test_identifiers_that_could_be_two_meters_are_not_matched(listed):
    ledger = LEDGER[:2].with_columns(meter_id=pl.Series(listed))
    data = read(ledger=ledger, energy=exports.energy()[:1].with_columns(meter_id=pl.lit("7"))).data
    assert sorted(data.ledger["meter_id"]) == sorted(listed)
    assert data.energy.meter_ids.to_list() == ["7"]


def test_positions_in_a_verdict_file_that_went_through_excel():
    verdicts = pl.DataFrame({"检定线": ["l1"], "检定单元": 1, "表位号": 3, "结论": "故障"})
    found = read(errors=exports.errors(), bench_verdicts=verdicts).data.verdicts
    assert found.row(0) == ("L1", "01", "03", "faulty", None)


def test_the_identifier_that_the_files_share_is_used():
    numbers = dict(zip(IDS, ["91", "92", "93", "94"], strict=True))
    meter = pl.col("meter_id")
    ledger = LEDGER.select(
        "area_id", "role", 条形码="X" + meter, 计量点ID="meter_id", 户号=meter.replace(numbers)
    )
    voltage = exports.voltage().with_columns(表号="Y" + meter).rename({"meter_id": "计量点ID"})
    energy = exports.energy().select("date", "kwh", 用户编号=meter.replace(numbers))
    data = read(ledger=ledger, voltage=voltage, energy=energy).data
    assert data.ledger["meter_id"].to_list() == data.energy.meter_ids.to_list() == IDS
    assert data.voltage.groups[1].channels["meter_id"].to_list() == IDS[1:]
    assert data.ledger["customer_no"].to_list() == list(numbers.values())


@pytest.mark.parametrize("form", ["csv", "in full", "number cells", "one number cell", "floats"])
def test_identifiers_that_excel_has_ruined_are_refused(tmp_path, form):
    errors = exports.errors().rename({"meter_id": "条形码"})
    floats = errors.cast({"条形码": pl.Float64})
    one = rows_of(errors)
    one[30] = [3.130001001250001e21, *one[30][1:]]
    source = {
        "csv": text(
            tmp_path / "a.csv", errors.with_columns(条形码=pl.lit("3.30001E+20")).write_csv()
        ),
        "in full": errors.with_columns(条形码=pl.lit("330001000000001000000")),
        "number cells": workbook(tmp_path / "b.xlsx", {"a": rows_of(floats)}),
        "one number cell": workbook(tmp_path / "c.xlsx", {"a": one}),
        "floats": floats,
    }[form]
    with pytest.raises(InputError, match=r"column 条形码 \(meter_id\): Excel"):
        read(errors=source)


def test_long_identifiers_in_text_cells_are_not_taken_for_ruined(tmp_path):
    ledger = LEDGER.with_columns(meter_id=pl.Series([f"123456789012345{n}" for n in range(4)]))
    found = read(ledger=workbook(tmp_path / "l.xlsx", {"a": rows_of(ledger)})).data.ledger
    assert found["meter_id"].to_list() == ledger["meter_id"].to_list()
