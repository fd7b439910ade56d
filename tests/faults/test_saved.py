"""The folders in `saved_models` were written by the first release, from simulated reports.

Never write them again: a failure here means that users' saved models would change or break.
"""

import json
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import meterlens
from meterlens.core.problems import InputError
from meterlens.faults import saved, shrunken
from meterlens.faults.reports import KNOWN_BEFOREHAND, kinds_of

FOLDER = Path(__file__).with_name("saved_models")
REPORTS = FOLDER / "reports.csv"


@pytest.fixture
def files():
    return {path.name: path.read_bytes() for path in (FOLDER / "1-tables").glob("model*")}


@pytest.mark.parametrize("name", ["1-tables", "1-fused"])
def test_a_model_of_an_earlier_release_predicts_what_it_did(name):
    expected = pl.read_csv(FOLDER / name / "expected.csv", schema_overrides={"meter_id": pl.String})
    found = meterlens.predict_faults(REPORTS, FOLDER / name)["predictions"]
    assert_frame_equal(found.select(expected.columns), expected, abs_tol=2e-4)


def test_saving_changes_no_prediction(scenario):
    reports, new = scenario.inputs["train"], scenario.inputs["test"]
    model = shrunken.fit(reports, kinds_of(reports, list(KNOWN_BEFOREHAND)), 0)
    again, training = saved.read(saved.write(model, {"reports": 3}))
    assert (again.predict(new)[0] == model.predict(new)[0]).all()
    assert training == {"reports": 3}


def test_other_line_endings_and_a_byte_order_mark_do_no_harm(files):
    files["model.json"] = b"\xef\xbb\xbf" + files["model.json"].replace(b"\n", b"\r\n")
    assert meterlens.predict_faults(REPORTS, files)["predictions"].height == 12


def edited(files, **changes):
    return files | {"model.json": json.dumps(json.loads(files["model.json"]) | changes).encode()}


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda files: edited(files, format_version=2), "version 2, from a newer release"),
        (lambda files: edited(files, format_version="1"), "cannot be read"),
        (lambda files: edited(files, types=["a"]), "damaged"),
        (lambda files: files | {"model.json": files["model.json"][:200]}, "cannot be read"),
        (lambda files: files | {"model.json": b"[1]"}, "cannot be read"),
        (lambda files: files | {"model.json": b"\x80\x04\x95"}, "cannot be read"),
        (lambda files: files | {"model.parquet": files["model.parquet"][:-9]}, "damaged"),
        (lambda files: {"model.json": files["model.json"]}, "lacks model.parquet"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(files, damage, words):
    with pytest.raises(InputError, match=words):
        meterlens.predict_faults(REPORTS, damage(files), lang="en")
