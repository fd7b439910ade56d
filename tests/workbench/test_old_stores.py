"""Stores that earlier releases wrote. A release that adds a migration adds its own store here."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from meterlens.store.database import MIGRATIONS
from meterlens.workbench.queues import QUEUES, standing_verdicts
from meterlens.workbench.workspace import DATABASE, open_workspace
from tests.workbench.harness import Desk, client_of

REVISIONS = sorted(path.name[:4] for path in MIGRATIONS.glob("versions/0*.py"))


@pytest.mark.parametrize("revision", REVISIONS)
def test_an_old_store_opens_and_its_pages_show(revision, tmp_path):
    dump = Path(__file__).parent / "stores" / f"{revision}.sql"
    with closing(sqlite3.connect(tmp_path / DATABASE)) as old:
        old.executescript(dump.read_text(encoding="utf-8"))
    with open_workspace(tmp_path) as workspace:
        desk = Desk(client_of(workspace))
        desk.call("POST", "/session", json={"name": "editor", "password": "first release"})
        [repaired] = desk.findings("bench", list="repaired")
        assert "触点氧化" in desk.page(f"/findings/{repaired['id']}")
        assert repaired["fields"]["reason"]["text"][:5] in desk.page(
            f"/lookup?q={repaired['subject']}"
        )
        for path in ("/", "/files/1", "/runs", "/runs/1", "/runs/2", "/queues/bench/sheet"):
            desk.page(path)
        fed = standing_verdicts(workspace.store, QUEUES["bench"], demo=False)
        assert fed["verdict"].to_list() == ["faulty", "repaired"]
