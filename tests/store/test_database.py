from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select, text

from meterlens.core.problems import InputError
from meterlens.store import accounts, copying
from meterlens.store.database import Store
from meterlens.store.schema import metadata
from tests.store.surveys import flag, judge, subjects, survey


def test_the_migrations_build_the_schema_that_the_code_uses(store):
    with store.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_store_from_a_later_release_is_refused(store, address):
    store.change(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError) as refusal:
        Store(address)
    assert refusal.value.problems[0].key == "store.too_new"


def test_several_can_create_one_store_at_once(address):
    with ThreadPoolExecutor(4) as threads:
        for store in threads.map(Store, [address] * 4):
            assert subjects(store, "open") == []
            store.close()


def test_what_is_no_store_is_named_without_its_password(tmp_path):
    (tmp_path / "x.db").write_text("not a database" * 100)
    no_server = f"postgresql://user:secret@/db?host={tmp_path}"
    for address in (tmp_path / "x.db", no_server, "mysql://user:secret@host/db", "secret"):
        with pytest.raises(InputError) as refusal:
            Store(address)
        assert "secret" not in str(refusal.value)


def test_a_copy_holds_everything_and_numbers_on_from_there(store, tmp_path):
    def contents(of):
        return [of.rows(select(t).order_by(*t.primary_key)) for t in metadata.sorted_tables]

    with closing(Store(tmp_path / "old.db")) as old, closing(Store(tmp_path / "new.db")) as new:
        survey(old, flag("a"), flag("b"), terms=["a", "b"])
        judge(old, "a", "confirmed")
        copying.copy(old, store)
        copying.copy(store, new)
        assert contents(old) == contents(store) == contents(new)
        with pytest.raises(InputError):
            copying.copy(old, store)
    assert survey(store, flag("c")) == {"new": 1}
    assert judge(store, "c", "rejected") == 3


def test_a_sign_in_ends_with_its_time_its_password_or_its_account(store, monkeypatch):
    monkeypatch.setattr(accounts, "COST", (16, 1, 1))

    def token(password):
        return accounts.sign_in(store, accounts.verify(store, "李", password))

    accounts.put(store, "李", "first 密码 1", "editor")
    assert accounts.verify(store, "李", "wrong") is accounts.verify(store, "王", "wrong") is None
    first = token("first 密码 1")
    assert accounts.signed_in(store, first).role == "editor"
    accounts.put(store, "李", "second one", "reader")
    assert accounts.signed_in(store, first) is None
    second = token("second one")
    monkeypatch.setattr(accounts, "SIGN_IN_LASTS", timedelta(seconds=-1))
    assert accounts.signed_in(store, token("second one")) is None
    assert accounts.signed_in(store, second).role == "reader"
    accounts.remove(store, "李")
    assert accounts.signed_in(store, second) is None
