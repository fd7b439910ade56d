"""Why a meter was removed, read from the user's own words."""

import re
import tomllib
from functools import cache
from importlib.resources import files

import polars as pl

from meterlens.stats.screening import pattern_of

UNFAIR = ("fault", "complaint")


def read_as(reasons: pl.Series) -> pl.Series:
    """Return `fault`, `complaint`, `routine`, `unrecognised` or `absent` for each reason."""
    texts = reasons.unique().drop_nulls().to_list()
    kinds = {text: kind_of(text) for text in texts}
    return reasons.replace_strict(kinds, default="absent", return_dtype=pl.String)


def kind_of(reason: str) -> str:
    patterns = _patterns()
    text, denials = patterns["denials"].subn(" ", reason.lower())
    found = (kind for kind in (*UNFAIR, "routine") if patterns[kind].search(text))
    return next(found, "routine" if denials else "unrecognised")


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    text = files("meterlens.grade").joinpath("removal.toml").read_text(encoding="utf-8")
    return {kind: re.compile(pattern_of(words)) for kind, words in tomllib.loads(text).items()}
