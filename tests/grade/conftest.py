import pytest

import meterlens
from meterlens.simulate.grade import simulate


@pytest.fixture(scope="session")
def fleet():
    return simulate(0)


@pytest.fixture(scope="session")
def graded(fleet):
    return meterlens.grade_meters(**fleet.inputs, lang="en")


@pytest.fixture(scope="session")
def small():
    return simulate(1, returned=1200, in_service=300, batches=12, stations=8).inputs
