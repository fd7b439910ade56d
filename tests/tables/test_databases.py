import os
import uuid

import polars as pl
import pytest
import sqlalchemy as sa

from meterlens import InputError
from meterlens.tables.containers import sheet
from tests.tables import exports
from tests.tables.exports import assert_same_errors, read

CLEAN = exports.errors()


@pytest.fixture
def postgres():
    if not (url := os.environ.get("METERLENS_TEST_POSTGRES")):
        assert not os.environ.get("METERLENS_TEST_ALL"), "PostgreSQL was not started"
        pytest.skip("METERLENS_TEST_POSTGRES is not set")
    return url


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """The URL and name of a table that holds the clean errors."""
    is_sqlite = request.param == "sqlite"
    url = f"sqlite:///{tmp_path / 'lab.db'}" if is_sqlite else request.getfixturevalue("postgres")
    types = {"tested_at": sa.DateTime, "error": sa.Float if is_sqlite else sa.Numeric(8, 4)}
    columns = [sa.Column(name, types.get(name, sa.String(40))) for name in CLEAN.columns]
    table = sa.Table(f"errors_{uuid.uuid4().hex[:8]}", sa.MetaData(), *columns)
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    with engine.begin() as connection:
        table.create(connection)
        connection.execute(table.insert(), CLEAN.to_dicts())
    yield url, table.name
    table.drop(engine)


def test_a_table_is_streamed(database, monkeypatch):
    monkeypatch.setattr(sheet, "CHUNK_CELLS", 800)
    found = read(errors="#".join(database)).data.errors
    assert_same_errors(found, read(errors=CLEAN).data.errors)


def test_a_query_may_hold_per_cent_signs_and_colons(database):
    url, table = database
    query = f"SELECT * FROM {table} WHERE manufacturer LIKE '威%' AND line <> ':a@b';"
    expected = read(errors=CLEAN.filter(pl.col("manufacturer") == "威胜")).data.errors
    assert_same_errors(read(errors=f"{url}#{query}").data.errors, expected)


def test_nothing_but_a_query_is_run(database):
    url, table = database
    with pytest.raises(InputError):
        read(errors=f"{url}#DROP TABLE {table}")
    assert read(errors=f"{url}#{table}").sources[0].rows == CLEAN.height


def test_a_numeric_barcode_keeps_its_22_digits(postgres):
    query = "SELECT CAST('3130001001250000135151' AS NUMERIC(22)) AS bar_code,"
    query += " 'Ib 1.0' AS load_point, 0.1 AS error"
    loaded = read(errors=f"{postgres}#{query}")
    assert loaded.data.errors.tests["meter_id"].to_list() == ["3130001001250000135151"]
    assert ":***@" in loaded.sources[0].name


@pytest.mark.parametrize("password", ["s3cret", "s3cret#x", "x@s3cret", "s3cret/x"])
def test_a_password_never_reaches_a_message(postgres, password):
    url = sa.make_url(postgres)
    address = f"{url.drivername}://{url.username}:{password}@{url.host}:{url.port}/{url.database}"
    for source in (address, f"{address}#errors", f"{address}?password={password}#errors"):
        with pytest.raises(InputError) as caught:
            read(errors=source)
        assert "s3cret" not in str(caught.value)


def test_a_missing_sqlite_file_is_not_created(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read(errors=f"sqlite:///{tmp_path / 'absent.db'}#errors")
    assert not list(tmp_path.iterdir())
