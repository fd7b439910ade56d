import pytest

from meterlens.workbench.workspace import open_workspace
from tests.store.databases import KINDS, fresh_url
from tests.workbench.harness import Desk, client_of


@pytest.fixture(params=KINDS)
def url(request):
    with fresh_url(request.param) as address:
        yield address


@pytest.fixture
def workspace(tmp_path, url):
    with open_workspace(tmp_path / "数据 [1]", url) as opened:
        yield opened


@pytest.fixture
def desk(workspace):
    return Desk(client_of(workspace))
