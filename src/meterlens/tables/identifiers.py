"""Making the files agree on identifiers: which column to use, and how each one is spelled."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

import polars as pl

from meterlens.tables.log import Log
from meterlens.tables.rows import Part
from meterlens.tables.vocabulary import fold

# A less preferred identifier is used only if it matches clearly more meters.
NEARLY = 0.9


def choose_columns(parts: Sequence[Part]) -> None:
    """Where a sheet has several identifiers for a meter, use the one that the other files share."""
    parts = [part for part in parts if part.layout.identifiers]
    if len(parts) < 2 or all(len(part.layout.identifiers) == 1 for part in parts):
        return
    registers = [part for part in parts if part.layout.kind in ("ledger", "meters")]
    others = [part for part in parts if part.layout.kind not in ("ledger", "meters")]
    if not (registers and others):
        _choose_by_header(parts)
        return
    tables = [table for part in registers if (table := _candidates(part, None)).height]
    if not tables:
        return
    register = pl.concat(tables, how="diagonal")
    links = [(part, link) for part in others if (link := _best_link(part, register))]
    if not links:
        return
    shared = max(register.columns, key=[theirs for _, (_, theirs) in links].count)
    for part in registers:
        _use(part, shared)
    for part, (ours, theirs) in links:
        _use(part, ours)
        if theirs != shared:
            pairs = (
                register.select(key=_bare(pl.col(theirs)), meter_id=shared).drop_nulls().unique()
            )
            part.renamed = pairs.filter(pl.col("key").is_unique())


def _choose_by_header(parts: Sequence[Part]) -> None:
    names = [list(_named(part)) for part in parts]
    if shared := next((name for name in names[0] if all(name in each for each in names)), None):
        for part in parts:
            _use(part, shared)


def _named(part: Part) -> dict[str, int]:
    return {fold(part.layout.headers[column]): column for column in part.layout.identifiers}


def _candidates(part: Part, chunks: int | None) -> pl.DataFrame:
    frames = [
        pl.DataFrame({name: rows.text(column) for name, column in _named(part).items()})
        for rows in islice(part.chunks(), chunks)
    ]
    return pl.concat(frames) if frames else pl.DataFrame()


def _best_link(part: Part, register: pl.DataFrame) -> tuple[str, str] | None:
    """Return the part's column and the register's column that have most identifiers in common."""
    ours, theirs = (
        {
            cells.name: cells.to_frame().select(_bare(pl.first()).drop_nulls().unique()).to_series()
            for cells in frame
        }
        for frame in (_candidates(part, 1), register)
    )
    common = {(a, b): int(ours[a].is_in(theirs[b].implode()).sum()) for a in ours for b in theirs}
    most = max(common.values(), default=0)
    return next((pair for pair, count in common.items() if count >= NEARLY * most > 0), None)


def _bare(text: pl.Expr) -> pl.Expr:
    return text.str.strip_chars_start("0")


def _use(part: Part, name: str) -> None:
    if (column := _named(part).get(name)) is not None:
        part.layout = replace(part.layout, columns={**part.layout.columns, "meter_id": [column]})


def unify(frames: Mapping[str, pl.DataFrame], name: str, log: Log) -> dict[str, pl.DataFrame]:
    """Spell each identifier one way where files differ only by width, case or lost zeros."""
    columns = {kind: frame[name] for kind, frame in frames.items() if name in frame}
    if not columns or _is_uniform(list(columns.values())):
        return dict(frames)
    registers = [columns[kind] for kind in ("ledger", "meters") if kind in columns]
    changes = _respellings(list(columns.values()), registers if name == "meter_id" else [])
    if changes.is_empty():
        return dict(frames)
    first, second = changes.row(0)
    log.note("respelled", name=name, count=changes.height, example=first, spelling=second)
    respell = pl.col(name).cast(pl.String).replace(changes["text"], changes["spelling"])
    return {
        kind: frame.with_columns(respell.cast(frame[name].dtype)) if kind in columns else frame
        for kind, frame in frames.items()
    }


def _is_uniform(columns: Sequence[pl.Series]) -> bool:
    """Codes of one length in one case, as barcodes are, cannot differ in spelling alone."""
    if any(cells.dtype != pl.String for cells in columns):
        return False
    cells = pl.concat(columns)
    lengths = cells.str.len_bytes()
    return lengths.min() == lengths.max() and not cells.str.contains("[^0-9A-Z]").any()


def _respellings(columns: Sequence[pl.Series], registers: Sequence[pl.Series]) -> pl.DataFrame:
    text, folded, bare = pl.col("text"), pl.col("folded"), pl.col("bare")
    listed = pl.concat([pl.Series(dtype=pl.String), *registers])
    counts = (
        pl.concat(
            cells.rename("text").value_counts().cast({"text": pl.String}) for cells in columns
        )
        .drop_nulls()
        .group_by("text")
        .sum()
        .with_columns(
            folded=text.str.normalize("NFKC").str.to_uppercase().str.replace_all(r"\s+", " ")
        )
        .with_columns(
            bare=folded.str.replace(r"^0+(\d+)$", "$1"), listed=text.is_in(listed.implode())
        )
        .filter(bare.is_duplicated())
        # Two spellings that a register lists side by side are two meters.
        .filter(pl.col("listed").sum().over("bare") < 2)
    )
    padded = folded.filter(folded != bare)
    restored = pl.when(padded.n_unique() == 1).then(padded.first()).over("bare")
    return (
        counts.with_columns(target=pl.coalesce(restored, folded))
        .sort(folded != pl.col("target"), -pl.col("count").cast(pl.Int64), "text")
        .select("text", spelling=text.first().over("target"))
        .filter(text != pl.col("spelling"))
    )
