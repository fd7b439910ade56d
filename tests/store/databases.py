"""A fresh store of either kind for each test."""

import os
import uuid
from contextlib import contextmanager

import pytest
from sqlalchemy import create_engine, make_url

KINDS = ("sqlite", "postgresql")


@contextmanager
def fresh_url(kind):
    """Yield the URL of an empty PostgreSQL schema, or None for SQLite."""
    if kind == "sqlite":
        yield None
        return
    address = os.environ.get("METERLENS_TEST_POSTGRES")
    if not address:
        excuse = pytest.fail if os.environ.get("METERLENS_TEST_ALL") else pytest.skip
        excuse("METERLENS_TEST_POSTGRES names no PostgreSQL server")
    schema = f"test_{uuid.uuid4().hex}"
    engine = create_engine(address, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE SCHEMA {schema}")
        try:
            url = make_url(address).update_query_dict({"options": f"-csearch_path={schema}"})
            yield url.render_as_string(hide_password=False)
        finally:
            connection.exec_driver_sql(f"DROP SCHEMA {schema} CASCADE")
    engine.dispose()
