import polars as pl
import pytest

from meterlens import InputError, Reading
from tests.tables import exports
from tests.tables.exports import left_out, notes, read, rows_of, text, workbook


def roles(reading=None, **columns):
    count = len(next(iter(columns.values())))
    ledger = pl.DataFrame(
        {"电表局编号": [str(n + 1) for n in range(count)], "台区编号": "T1", **columns}
    )
    loaded = read(reading, ledger=ledger)
    return loaded.data.ledger["role"].to_list(), loaded


def test_a_chinese_ledger(tmp_path):
    clean = exports.ledger()
    words = {"transformer": "台区总表", "customer": "居民"}
    table = clean.select(
        台区编号="area_id", 电表局编号="meter_id", 用户类型=pl.col("role").replace(words)
    )
    found = read(ledger=text(tmp_path / "l.csv", table.write_csv(), "gb18030")).data.ledger
    assert found.equals(read(ledger=clean).data.ledger)


def test_meters_outside_the_balance():
    found, _ = roles(
        主用途类型=[
            "台区供电考核",
            "台区供电考核",
            "售电侧结算",
            "发电关口",
            "售电侧结算",
            "售电侧结算",
        ],
        主副表=["主表", "副表", "主表", "主表", "主表", "主表"],
        计量点级数=[1, 1, 1, 1, 2, 1],
        计量点状态=["在用"] * 5 + ["撤销"],
    )
    assert found == ["transformer", "other", "customer", "other", "other", "other"]


def test_an_unknown_role_is_named_and_can_be_mapped(tmp_path):
    found, loaded = roles(用户类型=["考核表", "路灯"])
    assert found == ["transformer", "other"]
    assert left_out(loaded) == {"unknown_role": 1}
    assert '"路灯" = "CODE" under [values.role]' in notes(loaded)
    mapping = text(tmp_path / "mapping.toml", '[values.role]\n"路灯" = "customer"', "gb18030")
    assert roles(Reading().with_mapping(mapping), 用户类型=["路灯"])[0] == ["customer"]


def test_a_ledger_with_no_known_role_is_refused():
    with pytest.raises(InputError, match=r"(?s)no known role.*甲"):
        roles(用户类型=["甲", None])


@pytest.mark.parametrize("columns", [{"是否考核表": ["是", "否"]}, {"用户类型": ["考核表", None]}])
def test_only_transformers_are_marked(columns):
    assert roles(**columns)[0] == ["transformer", "customer"]


def test_the_area_as_a_sheets_name_or_a_merged_cell(tmp_path):
    rows = rows_of(exports.ledger().drop("area_id"))
    sheets = {"T1": rows[:3], "T2": [rows[0], *rows[3:]], "SQL": [["select 1"]]}
    merged = [
        [area, *row] for area, row in zip(["台区编号", "T1", None, "T2", None], rows, strict=True)
    ]
    for path in (
        workbook(tmp_path / "a.xlsx", sheets),
        workbook(tmp_path / "b.xlsx", {"a": merged}, [(1, 0, 2, 0), (3, 0, 4, 0)]),
    ):
        assert read(ledger=path).data.ledger["area_id"].to_list() == ["T1", "T1", "T2", "T2"]


def test_sheets_names_are_no_areas_when_an_unknown_column_may_be(tmp_path):
    rows = rows_of(exports.ledger().rename({"area_id": "配变代码"}))
    path = workbook(tmp_path / "a.xlsx", {"城区": rows[:3], "郊区": [rows[0], *rows[3:]]})
    with pytest.raises(InputError, match="no column for area_id"):
        read(ledger=path)


def test_a_sheet_with_its_own_header_continues_no_other(tmp_path):
    short = pl.col("meter_id").str.head(len("meter_id"))
    tables = {"a": exports.ledger(), "b": exports.energy()}
    sheets = {name: rows_of(table.with_columns(short)) for name, table in tables.items()}
    assert set(left_out(read(ledger=workbook(tmp_path / "a.xlsx", sheets)))) == {"other_sheet"}


def test_a_verdict_is_the_area_found_not_the_area_on_record():
    table = pl.DataFrame({"电表编号": ["1", "2"], "台区编号": "T1", "实际台区": ["T2", None]})
    assert read(topology_verdicts=table).data.verdicts.rows() == [("1", "T2", None)]


def test_an_unknown_header_is_named_with_the_line_to_write():
    ledger = exports.ledger().rename({"area_id": "配变代码"})
    with pytest.raises(InputError, match=r'配变代码.*"HEADER" = "area_id"'):
        read(ledger=ledger)
    assert read(Reading(columns={"配变代码": "area_id"}), ledger=ledger).data.ledger.height == 4


def test_a_meter_in_two_areas_is_given_to_neither():
    ledger = exports.ledger()
    loaded = read(
        ledger=pl.concat([ledger, ledger[1:2], ledger[2:3].with_columns(area_id=pl.lit("T9"))])
    )
    assert left_out(loaded) == {"two_areas": 2, "repeated": 1}
    assert loaded.data.ledger.height == 3
