"""How identifiers are matched: whatever their case, width, separators and leading zeros."""

import polars as pl

POSITION = ("line", "unit", "position")

# What a result table is about: the first of these whose columns it has.
SUBJECTS = {
    "meter": ("meter_id",),
    "position": POSITION,
    "batch": ("batch",),
    "area": ("area_id",),
    "unit": POSITION[:2],
    "manufacturer": ("manufacturer",),
}

# A row is also found by these.
MENTIONS: tuple[tuple[str, ...], ...] = (
    ("area_id",),
    ("recorded_area",),
    ("suggested_area",),
    ("batch",),
    ("customer_no",),
    POSITION,
)


def term_of(columns: tuple[str, ...]) -> pl.Expr:
    """Return `l1/3/1` for `L1-03-01`, and for the line `L1`, unit `03` and position `1`."""
    joined = pl.concat_str(pl.col(columns).cast(pl.String), separator="/", ignore_nulls=True)
    parts = (
        joined.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[\s\pC/\\_,、·-]+", "/")
    )
    return parts.str.replace_all(r"(^|/)0+([^/])", "${1}${2}").str.strip_chars("/")


def term(text: str) -> str:
    return pl.DataFrame({"text": [text]}).select(term_of(("text",))).item()
