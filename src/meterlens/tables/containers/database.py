"""A table or query of a user's database, written `URL#table` or `URL#SELECT ...`, streamed."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.tables.containers.frames import from_cells
from meterlens.tables.containers.sheet import Sheet, chunk_rows

# A password may itself hold "#", so the address runs at least to the "@" before the host.
_ADDRESS = re.compile(r"(?P<url>[\w+]+://(?:[^/:]*:\S*@)?[^#]*)#(?P<what>.+)", re.DOTALL)
_QUERY = re.compile(r"\s*\(?\s*(select|with)\b", re.IGNORECASE)


def open_database(source: str) -> Sheet:
    match = _ADDRESS.fullmatch(source)
    try:
        url = sa.make_url(match["url"] if match else "")
    except (sa.exc.ArgumentError, ValueError):
        url = None
    # A stray "@" means that part of the password was taken for the host.
    if url is None or match is None or "@" in f"{url.host}{url.database}":
        raise InputError(Message("tables.problem.database_address"))
    what = match["what"].strip().rstrip(";")
    name = f"{url.set(query={}).render_as_string(hide_password=True)}#{what}"
    if url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file():
        raise InputError(Message("tables.problem.no_file", file=url.database))
    with _rows(url, what, name) as result:
        headers = list(result.keys())
    return Sheet(name, [headers], partial(_chunks, url, what, name), has_names=True)


def _chunks(url: sa.URL, what: str, name: str) -> Iterator[pl.DataFrame]:
    with _rows(url, what, name) as result:
        for rows in result.partitions(chunk_rows(len(result.keys())) // 8):
            yield from_cells(list(zip(*rows, strict=True)))


@contextmanager
def _rows(url: sa.URL, what: str, name: str) -> Iterator[sa.CursorResult[Any]]:
    """Run the query in a transaction that is never committed."""
    try:
        engine = sa.create_engine(url, poolclass=sa.NullPool)
        with engine.connect().execution_options(stream_results=True) as connection:
            if _QUERY.match(what):
                yield connection.exec_driver_sql(what, execution_options={"no_parameters": True})
            else:
                schema, _, table = what.rpartition(".")
                everything = sa.select(sa.text("*"))
                yield connection.execute(
                    everything.select_from(sa.table(table, schema=schema or None))
                )
    except ImportError as error:
        raise InputError(
            Message("tables.problem.no_driver", file=name, driver=error.name)
        ) from None
    except sa.exc.SQLAlchemyError as error:
        cause = str(getattr(error, "orig", None) or error).partition("\n")[0]
        for secret in (
            url.password,
            *(value for values in url.normalized_query.values() for value in values),
        ):
            cause = cause.replace(secret, "***") if secret else cause
        raise InputError(Message("tables.problem.unreadable", file=name, cause=cause)) from None
