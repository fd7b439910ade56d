import pytest

import meterlens
from meterlens.simulate.faults import simulate


@pytest.fixture(scope="session")
def scenario():
    return simulate(0)


@pytest.fixture(scope="session")
def trained(scenario):
    return meterlens.train_faults(scenario.inputs["train"], scenario.inputs["meters"], lang="en")
