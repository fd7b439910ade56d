from contextlib import closing

import pytest

from meterlens.store.database import Store
from tests.store.databases import KINDS, fresh_url


@pytest.fixture(params=KINDS)
def address(request, tmp_path):
    with fresh_url(request.param) as url:
        yield url or tmp_path / "台区 100% #1.db"


@pytest.fixture
def store(address):
    with closing(Store(address)) as opened:
        yield opened
