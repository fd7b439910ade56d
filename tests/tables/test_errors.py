from datetime import datetime, timedelta

import polars as pl
import pytest
import xlsxwriter

from meterlens import InputError
from meterlens.tables.kinds import attempts
from tests.tables import exports
from tests.tables.exports import assert_same_errors, left_out, read, rows_of, text, workbook

CLEAN = exports.errors()
SHARED = CLEAN.columns[:8]
CHINESE = [
    "条形码",
    "生产厂家",
    "到货批次",
    "准确度等级",
    "检定日期",
    "检定线",
    "检定单元",
    "表位号",
]
WIDE = CLEAN.pivot("load_point", index=SHARED, values="error")
NOON = datetime(2026, 9, 1, 12)


def same_as_clean(**inputs):
    loaded = read(**inputs)
    assert_same_errors(loaded.data.errors, read(errors=CLEAN).data.errors)
    return loaded


def one_meter(**columns):
    return read(
        errors=pl.DataFrame({"meter_id": "7", "load_point": "Ib 1.0", **columns}, strict=False)
    ).data.errors


def test_state_grids_table(tmp_path):
    error, point = pl.col("error"), pl.col("load_point").str.split(" ")
    table = CLEAN.select(
        BAR_CODE="meter_id",
        生产厂家="manufacturer",
        ARRIVE_BATCH_NO="batch",
        准确度等级=pl.lit("B"),
        SYS_NO="line",
        DETECT_EQUIP_NO="unit",
        DETECT_UNIT_NO=pl.lit("1"),
        POSITION_NO="position",
        DETECT_DATE="tested_at",
        PARA_INDEX=pl.lit("02"),
        IS_VALID=pl.lit("1"),
        BOTH_WAY_POWER_FLAG=pl.lit("0"),
        IABC=pl.lit("01"),
        LOAD_CURRENT=point.list.get(0).replace({"Imax": "00", "Ib": "05", "0.1Ib": "08"}),
        PF=point.list.get(1).replace({"1.0": "01", "0.5L": "07"}),
        ERROR=pl.format("{}|{}", (error - 0.002).round(4), (error + 0.002).round(4)),
        AVE_ERR=error.round(2).cast(pl.String),
    )
    failed = table[:3].with_columns(
        PARA_INDEX=pl.lit("01"),
        IS_VALID=pl.lit("0"),
        ERROR=pl.lit("999.99"),
        AVE_ERR=pl.lit("999.99"),
    )
    difference = table[:2].with_columns(IABC=pl.lit("06"))
    content = pl.concat([failed, table, difference]).write_csv()
    loaded = same_as_clean(errors=text(tmp_path / "mds.csv", content, "gb18030"))
    assert loaded.data.errors.readings.filter("superseded")["error"].to_list() == [None] * 3
    assert left_out(loaded) == {"difference": 2}


def test_a_printed_record_with_a_merged_header(tmp_path):
    rows = [
        ["单相智能电能表基本误差检定记录"],
        [],
        [*CHINESE, "cosφ=1.0", None, "cosφ=0.5L", None],
        [None] * 8 + ["Imax", "Ib", "Imax", "0.1Ib"],
        *WIDE.select(*SHARED, "Imax 1.0", "Ib 1.0", "Imax 0.5L", "0.1Ib 0.5L").rows(),
        [],
        ["合计", "12只"],
    ]
    assert left_out(same_as_clean(errors=workbook(tmp_path / "r.xlsx", {"记录": rows}))) == {
        "total": 1
    }


@pytest.mark.parametrize("spelling", ["基本误差P+,H,({0},{1})", "正向有功_H_{1}_{0}", "{0}/{1}(%)"])
def test_a_column_for_each_load_point(spelling):
    same_as_clean(
        errors=WIDE.rename({point: spelling.format(*point.split()) for point in exports.POINTS})
    )


def test_a_row_for_each_power_factor_and_a_column_for_each_current():
    point = pl.col("load_point").str.split(" ")
    table = CLEAN.with_columns(current=point.list.get(0), 功率因数=point.list.get(1))
    same_as_clean(errors=table.pivot("current", index=[*SHARED, "功率因数"], values="error"))


def test_reactive_reverse_and_single_element_points_stay_distinct():
    headers = [
        "正向有功_H_1.0_Ib",
        "反向有功_H_1.0_Ib",
        "基本误差Q+,H,(1.0Ib,1.0)",
        "基本误差P+,C,(1.0Ib,0.8C)",
    ]
    frame = pl.DataFrame([["7", 0.1, 0.2, 0.3, 0.4]], ["表条码", *headers], orient="row")
    errors = read(errors=frame).data.errors
    assert dict(zip(errors.points["name"], errors.matrix()[0], strict=True)) == {
        "Ib 1.0": 0.1,
        "P- Ib 1.0": 0.2,
        "Q+ Ib 1.0": 0.3,
        "C Ib 0.8C": 0.4,
    }


def test_per_cent_registration():
    errors = read(
        errors=pl.DataFrame({"Meter": ["7"], "FL (%)": 101.05, "LL": 99.9, "PF %": 100.0})
    ).data.errors
    assert errors.points["name"].to_list() == ["Ib 1.0", "0.1Ib 1.0", "Ib 0.5L"]
    assert errors.matrix().tolist() == [[1.05, -0.1, 0.0]]


def test_cells_formatted_as_per_cent(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "e.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["条形码", "负载点", "误差"])
        sheet.write_row(1, 0, ["7", "Ib 1.0"])
        sheet.write(1, 2, 0.0012, book.add_format({"num_format": "0.00%"}))
    assert read(errors=tmp_path / "e.xlsx").data.errors.matrix().tolist() == [[0.12]]


@pytest.mark.parametrize(
    ("columns", "deciding", "superseded"),
    [
        ({"error": [1.0, 1.1]}, 1.05, []),
        ({"error": [0.1, 0.1, 0.13]}, 0.11, []),
        ({"误差1": [1.0], "误差2": [1.1]}, 1.05, []),
        ({"error": [0.1, 5.0], "attempt": [2, 1]}, 0.1, [5.0]),
        ({"error": [0.1], "attempt": [None]}, 0.1, []),
        ({"error": ["1.4*"]}, 1.4, []),
        ({"error": ["0.1;2.5"]}, 1.3, []),
        ({"error": ["0.1 -2.5"]}, -1.2, []),
        ({"error": [-999, 0.2]}, 0.2, [None]),
        ({"error": [5.0, 0.1], "tested_at": [NOON, NOON + timedelta(minutes=30)]}, 0.1, [5.0]),
        ({"error": [5.0, 0.1], "attempt": [1, 2], "position": ["1", "2"]}, 0.1, [5.0]),
        ({"error": ["999.99"]}, None, []),
        ({"error": ["坏"]}, None, []),
    ],
)
def test_which_reading_decides(columns, deciding, superseded):
    readings = one_meter(**columns).readings
    assert readings.filter(~pl.col("superseded"))["error"].to_list() == [deciding]
    assert readings.filter("superseded")["error"].to_list() == superseded


def test_points_stamped_one_by_one_are_one_test():
    stamped = CLEAN.with_columns(
        pl.col("tested_at") + pl.duration(minutes=pl.int_range(pl.len()) % 4 * 5)
    )
    same_as_clean(errors=stamped)


def test_a_check_meter_run_again_is_a_second_test(monkeypatch):
    monkeypatch.setattr(attempts, "SLICE_ROWS", 7)
    again = CLEAN[:4].with_columns(pl.col("tested_at") + timedelta(hours=1), error=0.5)
    errors = read(errors=pl.concat([again, CLEAN])).data.errors
    assert errors.tests.height == 13
    assert not errors.readings["superseded"].any()
    assert errors.matrix()[1].tolist() == [0.5] * 4


@pytest.mark.parametrize("key", ["meter_id", "batch"])
def test_the_asset_file_supplies_manufacturer_and_class(key):
    assets = CLEAN.select(key, "manufacturer", "accuracy_class").unique()
    same_as_clean(errors=CLEAN.drop("manufacturer", "accuracy_class"), meters=assets)


def test_an_asset_file_that_matches_nothing_is_named():
    assets = pl.DataFrame({"meter_id": ["1"], "manufacturer": "M"})
    with pytest.raises(InputError, match="no meter has a manufacturer"):
        read(needs=("manufacturer",), errors=CLEAN.drop("manufacturer"), meters=assets)


@pytest.mark.parametrize(
    ("names", "dated"),
    [(("a", "b"), True), (("首检", "拆回"), False), (("first", "return"), False)],
)
def test_first_and_return_tests_in_separate_files(tmp_path, names, dated):
    later = CLEAN[:40].with_columns(pl.col("tested_at") + timedelta(days=2000))
    for name, frame in zip(names, (CLEAN, later), strict=True):
        (frame if dated else frame.drop("tested_at")).write_csv(tmp_path / f"{name}.csv")
    stages = read(needs=("stage",), errors=tmp_path).data.errors.tests["stage"]
    assert dict(stages.value_counts().rows()) == {"first": 12, "return": 10}


def test_dates_outrank_a_files_name(tmp_path):
    later = CLEAN.with_columns(pl.col("tested_at") + timedelta(days=2000))
    pl.concat([CLEAN, later]).write_csv(tmp_path / "拆回表历次误差.csv")
    stages = read(needs=("stage",), errors=tmp_path).data.errors.tests["stage"]
    assert dict(stages.value_counts().rows()) == {"first": 12, "return": 12}


def test_other_measurements_are_never_averaged_in(tmp_path):
    other = CLEAN.with_columns(error=0.0)

    def both(column, ours, theirs):
        marked = (
            frame.with_columns(pl.lit(word).alias(column))
            for frame, word in ((CLEAN, ours), (other, theirs))
        )
        return pl.concat(marked)

    same_as_clean(errors=both("检定项目", "基本误差", "标准偏差"))
    with pytest.raises(InputError, match=r"column 种类 \(甲, 乙\)"):
        read(errors=both("种类", "甲", "乙"))
    path = workbook(tmp_path / "e.xlsx", {"正向有功": rows_of(CLEAN), "正向无功": rows_of(other)})
    found = read(errors=path).data.errors.matrix()
    assert found[:, :4].tolist() == read(errors=CLEAN).data.errors.matrix().tolist()


def test_a_sheet_for_each_unit_is_not_taken_for_one_unit(tmp_path):
    units = CLEAN.partition_by("unit", as_dict=True, include_key=False)
    path = workbook(tmp_path / "e.xlsx", {name: rows_of(rows) for (name,), rows in units.items()})
    with pytest.raises(InputError, match="@sheet=unit"):
        read(needs=("position",), errors=path)


def test_stages_are_not_guessed():
    with pytest.raises(InputError, match="first tests cannot be told"):
        read(needs=("stage",), errors=CLEAN)


def test_bad_rows_are_listed_with_their_place(tmp_path):
    rows = rows_of(CLEAN)
    rows[3] = [*rows[3][:8], "Ix 7", 0.1]
    loaded = read(errors=workbook(tmp_path / "e.xlsx", {"a": [["title"], *rows]}))
    (left,) = loaded.left_out
    assert left.rows.select("row", "column", "value").rows() == [(5, "load_point", "Ix 7")]
    assert loaded.data.errors.readings.height == 47
