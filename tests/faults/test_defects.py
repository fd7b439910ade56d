import numpy as np
import polars as pl
import pytest

import meterlens
from meterlens.faults import defects

TYPES = np.array(["battery", "clock", "display", "relay"])
BATCHES, REPORTS = 60, 9000


def reports_with(excess, seed=0):
    """Batteries fail with age, the first manufacturer's clocks fail, and all batches differ."""
    rng = np.random.default_rng(seed)
    batch = rng.integers(BATCHES, size=REPORTS)
    age = 30 + 50 * batch + rng.integers(300, size=REPORTS)
    logits = rng.normal(0, 0.25, (BATCHES, 4))[batch] + excess(batch)
    logits[:, 0] += np.log(age / 1000)
    logits[:, 1] += 1.5 * (batch % 4 == 0)
    return pl.DataFrame(
        {
            "meter_id": np.arange(REPORTS).astype(str),
            "manufacturer": (batch % 4).astype(str),
            "model": (batch % 5).astype(str),
            "batch": batch.astype(str),
            "installed_on": pl.Series(19000 - age + batch).cast(pl.Date),
            "found_on": pl.Series(19000 + batch).cast(pl.Date),
            "fault_type": TYPES[(logits + rng.gumbel(size=logits.shape)).argmax(1)],
        }
    )


@pytest.mark.parametrize("seed", range(5))
def test_age_manufacturer_and_ordinary_differences_are_no_defects(seed):
    assert defects.find(reports_with(lambda batch: 0, seed), 0.05, 0).is_empty()


def test_a_models_defect_is_reported_once_and_not_for_each_of_its_batches():
    found = defects.find(
        reports_with(lambda batch: np.outer(batch % 5 == 2, [0, 0, 0, 1.5])), 0.05, 0
    )
    assert found["family", "name", "fault_type"].rows() == [("model", "2", "relay")]


def test_a_batchs_defect_comes_with_rates_among_the_installed_meters():
    reports = reports_with(lambda batch: np.outer(batch == 7, [0, 0, 2, 0]))
    fleet = pl.DataFrame({"batch": np.arange(500 * BATCHES) % BATCHES}).cast(pl.String)
    fleet = fleet.with_columns(meter_id="F" + pl.int_range(pl.len()).cast(pl.String))
    (row,) = meterlens.train_faults(reports, fleet)["defects"].to_dicts()
    own = reports.filter(batch="7", fault_type="display").height
    others = reports.filter(fault_type="display").height - own
    assert (row["batch"], row["fault_type"], row["of_type"]) == ("7", "display", own)
    assert (row["installed"], row["rate"]) == (500, 2 * own)
    assert row["other_rate"] == pytest.approx(others / 29.5, abs=0.001)


def test_an_asset_file_of_the_faulty_meters_alone_gives_no_rates():
    reports = reports_with(lambda batch: np.outer(batch == 7, [0, 0, 2, 0]))
    result = meterlens.train_faults(reports, reports.select("meter_id", "batch"))
    assert result["defects"].height == 1
    assert "rate" not in result["defects"]
