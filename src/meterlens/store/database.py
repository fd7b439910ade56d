"""Opening a store, bringing it up to date, and its transactions."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, Executable, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.store.schema import Record

MIGRATIONS = Path(__file__).parent / "migrations"
PATIENCE_SECONDS = 60
# Any number serves, so long as every release takes the same one.
WRITER_LOCK = "SELECT pg_advisory_xact_lock(596, hashtext(current_schema()))"


class Store:
    """A database whose writers take turns and whose readers never wait."""

    def __init__(self, address: Path | str) -> None:
        """Open or create the SQLite file at a path, or the PostgreSQL store at a URL."""
        self.engine = _sqlite(address) if isinstance(address, Path) else _postgresql(address)
        self.is_sqlite = isinstance(address, Path)
        # SQLite's waiting writers poll. Those of one process queue here instead.
        self._turn = threading.Lock()
        try:
            self._upgrade()
        except DBAPIError as error:
            self.close()
            where = str(address) if self.is_sqlite else str(self.engine.url.set(query={}))
            cause = str(error.orig).strip()
            raise InputError(Message("store.cannot_open", where=where, cause=cause)) from None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """See the store as it was at one moment."""
        with self.engine.connect() as connection:
            connection.exec_driver_sql(
                "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            )
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Be the only writer. Once the block has ended, its changes are on disk."""
        with self._turn, self.engine.begin() as connection:
            self._become_writer(connection)
            yield connection

    def rows(self, query: Executable) -> list[Record]:
        with self.engine.connect() as connection:
            return list(connection.execute(query))

    def row(self, query: Executable) -> Record | None:
        return next(iter(self.rows(query)), None)

    def change(self, statement: Executable) -> int:
        """Run one statement, and return how many rows it touched."""
        with self.writing() as connection:
            return connection.execute(statement).rowcount

    def close(self) -> None:
        self.engine.dispose()

    def _become_writer(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else WRITER_LOCK)

    def _upgrade(self) -> None:
        from alembic import command
        from alembic.config import Config
        from alembic.util import CommandError

        config = Config()
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with self.engine.connect() as connection:
            connection.detach()
            if self.is_sqlite:
                # SQLite alters a table by dropping it, which would cascade to its children.
                connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            self._become_writer(connection)
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError:
                raise InputError(Message("store.too_new")) from None
            connection.commit()


def _sqlite(path: Path) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        # Transactions are begun by hand: the driver's own would leave out reads and DDL.
        connect_args={"timeout": PATIENCE_SECONDS, "isolation_level": None},
        max_overflow=-1,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        _use_write_ahead_log(connection)
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA foreign_keys = ON")

    return engine


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    # Of two who switch a new file over at once, SQLite refuses one without waiting.
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _postgresql(address: str) -> Engine:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        raise InputError(Message("store.bad_url")) from None
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise InputError(Message("store.bad_url"))
    try:
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            # A prepared statement's one plan cannot suit both a meter and a batch of thousands.
            connect_args={"connect_timeout": 10, "prepare_threshold": None},
        )
    except ImportError:
        raise InputError(Message("store.no_driver")) from None
