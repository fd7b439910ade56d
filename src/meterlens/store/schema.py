"""The tables as they are today. Every change here needs a migration in `migrations/versions`.

So that old stores stay readable, sentences are kept worded in each language, never as message
keys; states are plain text; and what differs between analyses is JSON.
"""

from datetime import UTC, datetime
from typing import Any, TypeAlias

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)

# A row of one of these tables, with its columns as attributes.
Record: TypeAlias = Any

LARGEST_ID = 2**31 - 1


class Words(TypeDecorator[str]):
    """Text without NUL, which PostgreSQL refuses."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "")


class Instant(TypeDecorator[datetime]):
    """A moment, kept as UTC and returned in the local zone."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC).astimezone()


def now() -> datetime:
    return datetime.now(UTC)


Document = JSON(none_as_null=True)

# SQLite's migrations can alter only the constraints that have names.
metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
    }
)


def _numbered(name: str, *parts: Any) -> Table:
    # Numbers name folders and are printed on work sheets, so none is ever used twice.
    number = Column("id", Integer, primary_key=True)
    return Table(name, metadata, number, *parts, sqlite_autoincrement=True)


def _part_of(name: str, parent: str, **keywords: Any) -> Column[int]:
    return Column(name, ForeignKey(parent, ondelete="CASCADE"), nullable=False, **keywords)


uploads = _numbered(
    "uploads",
    Column("name", Words, nullable=False),
    Column("folder", Words, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("demo", Boolean, nullable=False),
    Column("uploaded_by", Words, nullable=False),
    Column("uploaded_at", Instant, nullable=False),
    # The kinds of table that it holds, the main one first, with spaces between.
    Column("kinds", Words, nullable=False),
    Column("layout", Words),
    Column("correction", Document),
    Column("revision", Integer, nullable=False),
    # Null until the file has been read with its present correction.
    Column("inspection", Document),
)

layouts = Table(
    "layouts",
    metadata,
    Column("layout", Words, primary_key=True),
    Column("correction", Document, nullable=False),
)

runs = _numbered(
    "runs",
    Column("analysis", Words, nullable=False),
    Column("method", Words, nullable=False),
    Column("state", Words, nullable=False, index=True),
    Column("origin", Words, nullable=False),
    # Names the process that answers for the run until it ends.
    Column("owner", Words, nullable=False),
    Column("demo", Boolean, nullable=False),
    Column("trial", Boolean, nullable=False),
    Column("request", Document, nullable=False),
    Column("requested_by", Words, nullable=False),
    Column("requested_at", Instant, nullable=False),
    Column("finished_at", Instant),
    Column("progress", Document),
    Column("outcome", Document),
)

# A result table, its rows, and the other things that each row names, such as a meter's area.
sheets = _numbered(
    "sheets",
    _part_of("run_id", "runs.id", index=True),
    Column("name", Words, nullable=False),
    Column("subject_kind", Words, nullable=False),
    Column("description", Document, nullable=False),
)

facts = Table(
    "facts",
    metadata,
    _part_of("sheet_id", "sheets.id", primary_key=True),
    Column("rank", Integer, primary_key=True),
    Column("term", Words, nullable=False),
    # The term's last characters, by which a barcode is found from its last digits.
    Column("ending", Words, nullable=False, index=True),
    Column("cells", Words, nullable=False),
    Index(None, "term", "sheet_id", "rank"),
)

mentions = Table(
    "mentions",
    metadata,
    Column("sheet_id", Integer, primary_key=True),
    Column("rank", Integer, primary_key=True),
    Column("term", Words, primary_key=True),
    ForeignKeyConstraint(
        ["sheet_id", "rank"], ["facts.sheet_id", "facts.rank"], ondelete="CASCADE"
    ),
    Index(None, "term", "sheet_id", "rank"),
)

# A subject that returns after its finding was closed starts the next episode, so that the
# outcome of every visit stays on record.
findings = _numbered(
    "findings",
    Column("queue", Words, nullable=False),
    Column("demo", Boolean, nullable=False),
    Column("subject", Words, nullable=False),
    Column("episode", Integer, nullable=False),
    Column("term", Words, nullable=False, index=True),
    Column("place", Words, nullable=False, index=True),
    Column("state", Words, nullable=False),
    Column("change", Words, nullable=False),
    Column("claim", Words, nullable=False),
    Column("digest", Words, nullable=False),
    # Null for a check that no run asked for.
    Column("raised_in", ForeignKey("runs.id")),
    Column("sheet_id", ForeignKey("sheets.id"), nullable=False, index=True),
    Column("rank", Integer, nullable=False),
    Column("cells", Words, nullable=False),
    # By the wall clock, as the times in exports are.
    Column("checked_at", DateTime),
    UniqueConstraint("queue", "demo", "subject", "episode"),
    # Holds all that counting and ordering a queue needs, which spares reading the cells.
    Index(None, "queue", "state", "change", "raised_in", "sheet_id", "rank"),
)

sightings = Table(
    "sightings",
    metadata,
    _part_of("run_id", "runs.id", primary_key=True),
    _part_of("finding_id", "findings.id", primary_key=True, index=True),
    Column("change", Words, nullable=False),
)

# Rows are only ever added.
verdicts = _numbered(
    "verdicts",
    _part_of("finding_id", "findings.id", index=True),
    Column("verdict", Words, nullable=False),
    Column("found", Words),
    Column("name", Words, nullable=False),
    Column("note", Words, nullable=False),
    Column("checked_at", DateTime, nullable=False),
    Column("recorded_by", Words, nullable=False),
    Column("recorded_at", Instant, nullable=False),
)

accounts = _numbered(
    "accounts",
    Column("name", Words, nullable=False, unique=True),
    Column("role", Words, nullable=False),
    Column("password_hash", Words, nullable=False),
)

sign_ins = Table(
    "sign_ins",
    metadata,
    Column("token_hash", Words, primary_key=True),
    _part_of("account_id", "accounts.id", index=True),
    Column("expires_at", Instant, nullable=False),
)
