"""A whole store copied into an empty one, of either kind, while the first stays in use."""

from sqlalchemy import Connection, Table, func, insert, select

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.store.database import Store
from meterlens.store.schema import metadata, sign_ins

ROWS_AT_ONCE = 10_000


def copy(source: Store, target: Store) -> None:
    tables = [table for table in metadata.sorted_tables if table is not sign_ins]
    with source.reading() as old, target.writing() as new:
        if any(new.execute(select(table).limit(1)).first() for table in tables):
            raise InputError(Message("store.not_empty"))
        for table in tables:
            rows = old.execute(select(table).execution_options(yield_per=ROWS_AT_ONCE))
            for part in rows.mappings().partitions():
                new.execute(insert(table), [dict(row) for row in part])
            if "id" in table.c and not target.is_sqlite:
                _continue_numbering(new, table)


def _continue_numbering(connection: Connection, table: Table) -> None:
    sequence = func.pg_get_serial_sequence(table.name, "id")
    connection.execute(select(func.setval(sequence, func.max(table.c.id))))
