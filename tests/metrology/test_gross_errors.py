import numpy as np
import pytest

from meterlens.metrology.gross_errors import grubbs, grubbs_critical, three_sigma


def test_critical_values_match_the_published_table():
    sizes = np.array([5, 10, 30])
    assert grubbs_critical(sizes, 0.05) == pytest.approx([1.671, 2.176, 2.745], abs=1e-3)
    assert grubbs_critical(sizes, 0.01) == pytest.approx([1.749, 2.410, 3.103], abs=1e-3)


def test_only_grubbs_fires_on_ten_values():
    values = np.array([[*np.linspace(0, 0.1, 9), 50.0]]).T
    assert not three_sigma(values).any()
    assert np.flatnonzero(grubbs(values)).tolist() == [9]


@pytest.mark.parametrize("rule", [three_sigma, grubbs])
def test_gaps_and_constant_columns_are_no_gross_errors(rule):
    values = np.column_stack([np.linspace(0, 1, 40), np.full(40, 0.1), np.full(40, np.nan)])
    values[3, 0], values[4, 0] = 30, np.nan
    assert np.argwhere(rule(values)).tolist() == [[3, 0]]
