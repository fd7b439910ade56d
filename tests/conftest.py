import os

import pytest


@pytest.fixture(autouse=True, scope="session")
def english():
    """Tests read messages in English, whatever the machine's language."""
    os.environ["LC_ALL"] = "C.UTF-8"
