import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from meterlens.bench.layout import KEY, lay_out, renumber
from meterlens.bench.signatures import grids
from meterlens.bench.signatures.covariance import fill
from meterlens.bench.signatures.gaussians import log_densities, shifted
from meterlens.bench.signatures.shapes import Shapes
from meterlens.stats.robust import group_medians, group_sums, median_polish, robust_sd

quick = settings(derandomize=True, max_examples=25, deadline=None, database=None)
seeds = st.integers(0, 10**6)


@quick
@given(seeds)
def test_group_statistics_agree_with_numpy(seed):
    rng = np.random.default_rng(seed)
    values, groups, weights = rng.normal(size=(30, 2)), rng.integers(0, 4, 30), rng.random(30)
    sums = group_sums(values, groups, 5, weights)
    values[0] = np.nan
    medians = group_medians(values, groups, 5)
    for group in set(groups[1:]):
        assert medians[group] == pytest.approx(np.nanmedian(values[groups == group], axis=0))
    for group in set(range(5)) - {groups[0]}:
        assert sums[group] == pytest.approx(weights[groups == group] @ values[groups == group])
    assert np.isnan(medians[4]).all()


def test_a_wild_value_moves_neither_the_polish_nor_the_spread():
    row, column = np.divmod(np.arange(25), 5)
    values = 10.0 * row + column
    values[7] = 1000
    by_row, by_column = median_polish(values, row, column)
    assert by_row[row] + by_column[column] == pytest.approx(10.0 * row + column)
    normal = np.random.default_rng(0).normal(0, 2, 5000)
    assert robust_sd(np.r_[normal, 1e9, np.nan]) == pytest.approx(2, rel=0.05)


@quick
@given(st.lists(st.integers(0, 40) | st.integers(0, 10**12), max_size=30))
def test_renumbering_is_unique(codes):
    codes = np.array(codes, np.int64)
    distinct, numbers = renumber(codes)
    assert distinct.tolist() == sorted(set(codes))
    assert np.array_equal(distinct[numbers], codes)


def test_positions_are_in_the_order_of_the_hall():
    tests = pl.DataFrame({"line": None, "unit": ["U10", "U9", "U9"], "position": ["1", "10", "2"]})
    layout = lay_out(tests.cast(pl.String).cast(pl.Categorical).with_columns(meter_id=0), None)
    assert layout.positions[KEY[1:]].rows() == [("U9", "2"), ("U9", "10"), ("U10", "1")]
    assert layout.position_of.tolist() == [2, 1, 0]


@quick
@given(seeds)
def test_log_densities_agree_with_scipy(seed):
    rng = np.random.default_rng(seed)
    shape, root, scores = rng.normal(size=4), rng.normal(size=(4, 2)), rng.normal(size=(6, 4))
    logs = log_densities([shifted(shape, root @ root.T, np.array([-2.0]))], np.float32(scores))
    expected = multivariate_normal(-2 * shape, np.eye(4) + 4 * root @ root.T).logpdf(scores)
    assert logs[0] - 2 * np.log(2 * np.pi) == pytest.approx(expected, abs=1e-3)


@quick
@given(st.floats(-300, 300))
def test_parabolas_are_exact_for_a_gaussian(size):
    three, values, slopes = grids.parabolas(grids.CLOSE, np.array([size]))
    logs = -((grids.CLOSE.nodes[three] - 1) ** 2)
    assert np.sum(values * logs) == pytest.approx(-((size - 1) ** 2), abs=1e-6)
    assert np.sum(slopes * logs) == pytest.approx(-2 * (size - 1), abs=1e-6)


def test_filled_gaps_keep_the_covariance():
    rng, flat = np.random.default_rng(0), np.ones((1, 5))
    whole = rng.normal(size=(4000, 1)) * 3 + rng.normal(size=(4000, 5))
    gappy = np.where((rng.random(whole.shape) < 0.3) & (np.arange(5) > 0), np.nan, whole)
    filled = fill(gappy, Shapes(flat[0], flat, flat), np.eye(5) * 1e-6, rng)
    assert np.array_equal(filled[~np.isnan(gappy)], whole[~np.isnan(gappy)])
    assert np.linalg.eigvalsh(np.cov(filled.T)) == pytest.approx([1, 1, 1, 1, 46], rel=0.15)
