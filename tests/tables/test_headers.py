import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meterlens.core.language import label
from meterlens.tables.containers.sheet import Sheet
from meterlens.tables.headers import find_layout
from meterlens.tables.inspection import inspect, inspect_each_kind
from meterlens.tables.schema import SCHEMAS
from meterlens.tables.vocabulary import WORDS
from tests.tables import exports

STYLES = [
    str,
    str.upper,
    str.title,
    lambda name: f" {name.replace(' ', '_')}\n",
    lambda name: "".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in name),
    lambda name: f"{name}（必填）",
]


def layout_of(kind, *rows):
    return find_layout(Sheet("test", rows, list), kind, {})


@settings(max_examples=80, deadline=None, derandomize=True)
@given(st.data())
def test_any_name_in_any_style_order_and_place_is_found(data):
    kind = data.draw(st.sampled_from(sorted(SCHEMAS)))
    wanted = data.draw(
        st.permutations(list(dict.fromkeys(group[0] for group in SCHEMAS[kind].required)))
    )
    names = [data.draw(st.sampled_from([name, *WORDS["headers"][name]])) for name in wanted]
    header = [data.draw(st.sampled_from(STYLES))(name) for name in names]
    titles = data.draw(
        st.lists(st.sampled_from([["某供电公司导出"], [], ["Exported", "2026-01-01"]]), max_size=4)
    )
    layout = layout_of(kind, *titles, header, ["17"] * len(header))
    assert layout.first_row == len(titles) + 1
    assert {name: layout.columns[name] for name in wanted} == {
        name: [n] for n, name in enumerate(wanted)
    }


@pytest.mark.parametrize("kind", SCHEMAS)
def test_every_column_has_a_label_and_a_name_of_its_own(kind):
    for name in SCHEMAS[kind].fields:
        assert label("core", f"column.{name}", "zh", "")
        assert layout_of(kind, [name]).columns[name] == [0]


def test_two_columns_of_one_name_are_a_problem():
    (problem,) = layout_of("energy", ["meter_id", "date", "kwh", "kWh"]).problems("file")
    assert problem.key == "tables.problem.two_columns"


@pytest.mark.parametrize("kind", ["errors", "ledger", "energy", "voltage"])
def test_inspection_tells_what_a_table_is(kind):
    table = getattr(exports, kind)()
    found = inspect(table)
    assert (found.kind, found.rows, found.meters) == (
        kind,
        table.height,
        table["meter_id"].n_unique(),
    )


def test_inspection_finds_each_table_of_a_workbook(tmp_path):
    sheets = {"档案": exports.rows_of(exports.ledger()), "电量": exports.rows_of(exports.energy())}
    found = {
        each.kind: each for each in inspect_each_kind(exports.workbook(tmp_path / "a.xlsx", sheets))
    }
    assert set(found) == {"ledger", "energy"}
    assert (str(found["energy"].first), str(found["energy"].last)) == ("2026-04-01", "2026-04-14")


def test_inspection_of_an_unknown_table_keeps_its_headers():
    found = inspect(pl.DataFrame({"甲": [1], "乙": [2]}))
    assert found.kind is None
    assert found.problems
    assert found.sources[0].columns == {"甲": None, "乙": None}
