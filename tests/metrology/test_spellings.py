from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meterlens.metrology.classes import parse_class
from meterlens.metrology.load_points import BASES, LoadPoint, parse_load_point

SPELLINGS = [
    "{0} {1}",
    "{1}_{0}",
    "基本误差P+,H,({0},{1})",
    "正向有功_H_{1}_{0}",
    "cosφ={1} {0}",
    "{0}/{1}",
]


@settings(max_examples=300, derandomize=True)
@given(
    st.sampled_from(["0.01", "0.05", "0.5", "1", "1.5", "10"]),
    st.sampled_from(BASES),
    st.sampled_from(["1.0", "0.5L", "0.8C", "0.25L"]),
    st.sampled_from(SPELLINGS),
    st.sampled_from([str, str.upper, str.lower]),
)
def test_every_spelling_of_a_load_point_reads_back(multiple, base, factor, spelling, case):
    point = LoadPoint(Fraction(multiple), base, factor)
    assert parse_load_point(case(spelling.format(*str(point).split()))) == point


@given(st.text("0123456789.,%IbnmaxLC ", max_size=14))
@settings(max_examples=300, derandomize=True)
def test_whatever_is_read_as_a_load_point_is_stable(text):
    if point := parse_load_point(text):
        assert str(parse_load_point(str(point))) == str(point)


@pytest.mark.parametrize(
    "text", ["Ib", "0.5L", "Ib 0.5", "Ib Imax 1.0", "Ib 1.0 0.5L", "line 1", "1" * 400 + "Ib 1.0"]
)
def test_an_incomplete_or_double_load_point_is_not_guessed(text):
    assert parse_load_point(text) is None


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("B(2)", "B(2)"),
        ("1级", "B"),
        ("0.5S级/2级", "C(2)"),
        ("2.0", "A"),
        ("class 0,2s", "D"),
        ("有功1级 无功2级", "B(2)"),
        ("unknown", "None"),
    ],
)
def test_classes(text, name):
    assert str(parse_class(text)) == name
