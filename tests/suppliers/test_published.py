import numpy as np
import polars as pl
import pytest

from meterlens import rate_suppliers
from meterlens.core.problems import InputError
from meterlens.suppliers.published.preparing import clean, sample
from tests.browser import check_report, chromium

CURVES = {"a": (0.01, 0.01), "b": (0.2, 0.0), "c": (0.0, 0.2), "few": (0.2, 0.2)}


@pytest.fixture(scope="module")
def errors():
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "meter_id": f"{maker}{n}",
            "manufacturer": maker,
            "accuracy_class": "B",
            "load_point": point,
            "error": error + rng.normal(0, 0.01),
        }
        for maker, curve in CURVES.items()
        for n in range(49 if maker == "few" else 100)
        for point, error in zip(("Ib 1.0", "Ib 0.5L"), curve, strict=True)
    )


@pytest.mark.parametrize("method", ["kmeans", "fuzzy-cmeans"])
def test_planted_patterns_and_tiers_are_recovered(errors, method):
    result = rate_suppliers(errors, method=method, band=0.1, sample_size=200)
    assert result.tables["indices"].sort("davies_bouldin")["clusters"][0] == 4
    assert result.tables["meters"].n_unique(["manufacturer", "pattern"]) == 4
    assert result.tables["meters"]["pattern"].n_unique() == 4
    tiers = dict(result.tables["suppliers"].select("manufacturer", "tier").iter_rows())
    assert tiers == {"a": 1, "b": 3, "c": 3, "few": None}
    assert result.tables["bands"]["share"].to_list() == pytest.approx([0.84, 0.98, 1], abs=0.05)


def test_the_figures_are_drawn(errors, tmp_path):
    result = rate_suppliers(errors, method="kmeans", clusters=3, band=0.1)
    assert result.tables["meters"]["pattern"].n_unique() == 3
    with chromium() as browser:
        assert check_report(browser, result.save(tmp_path)).page.locator(".plot").count() == 7


def test_bands_must_be_numbers(errors):
    with pytest.raises(InputError, match="narrow"):
        rate_suppliers(errors, method="kmeans", fine_bands="narrow")


@pytest.mark.parametrize(
    ("fill", "expected"),
    [("min", [1]), ("median", [2]), ("mean", [3]), ("max", [6]), ("value", [9]), ("drop", [])],
)
def test_empty_values(fill, expected):
    errors = np.array([[1, 2, 6, np.nan], [0, 0, 0, 0]])
    cleaned = clean(errors, {"gross_errors": "keep", "fill": fill, "fill_value": 9})
    assert cleaned.errors[3:, 0].tolist() == expected


@pytest.mark.parametrize(("rule", "removed"), [("3sigma", [30]), ("grubbs", [30]), ("keep", [])])
def test_gross_errors(rule, removed):
    errors = np.array([[*np.linspace(0, 0.1, 30), 0.9]])
    gross = clean(errors, {"gross_errors": rule, "fill": "drop"}).gross
    assert np.flatnonzero(gross).tolist() == removed


def test_each_way_of_sampling():
    lot = np.arange(1_000) // 50
    maker = (lot >= 18).astype(int)

    def chosen(how):
        return sample(how, 100, lot, maker, np.random.default_rng(0))

    assert len(set(chosen("random"))) == 100
    assert set(np.diff(chosen("systematic"))) == {10}
    assert np.unique(lot[chosen("cluster")], return_counts=True)[1].tolist() == [50, 50]
    assert np.bincount(maker[chosen("stratified")]).tolist() == [90, 10]
    assert len(chosen("none")) == 1_000
