"""A model as two files: `model.json` and `model.parquet`. docs/faults.md describes the format.

Every later release must open these files and predict the same, so change the meaning of nothing
here: add a new `kind`, or raise the format's version and keep the reader of the old one.
"""

import hashlib
import io
import json
from collections.abc import Mapping
from typing import Any

import polars as pl

from meterlens import __version__
from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.faults.model import Model, ShrunkenModel
from meterlens.faults.published.fusion import FusedModel

FORMAT_VERSION = 1
ABOUT, ARRAYS = "model.json", "model.parquet"
KINDS: dict[str, type[ShrunkenModel | FusedModel]] = {"tables": ShrunkenModel, "fused": FusedModel}


def write(model: Model, training: Mapping[str, Any]) -> dict[str, bytes]:
    """Return the files. `training` is what the predictions' report will say of the model."""
    own, arrays = model.pack()
    stored = io.BytesIO()
    row = [pl.Series(name, values.ravel()).implode() for name, values in arrays.items()]
    pl.DataFrame(row).write_parquet(stored, statistics=False)
    about = {
        "format_version": FORMAT_VERSION,
        "written_by": f"meterlens {__version__}",
        "kind": next(name for name, kind in KINDS.items() if isinstance(model, kind)),
        "training": training,
        "types": model.types,
        "columns": model.columns,
        "levels": model.levels,
        **own,
        "shapes": {name: values.shape for name, values in arrays.items()},
    }
    about["checksum"] = _checksum(about, stored.getvalue())
    text = json.dumps(about, ensure_ascii=False, indent=1, allow_nan=False)
    return {ABOUT: text.encode(), ARRAYS: stored.getvalue()}


def read(files: Mapping[str, bytes]) -> tuple[Model, Mapping[str, Any]]:
    """Return the model and what `write` was told of its training."""
    about = _about(files)
    if ARRAYS not in files:
        raise InputError(Message("faults.problem.model_incomplete", file=ARRAYS))
    if about.pop("checksum", None) != _checksum(about, files[ARRAYS]):
        raise InputError(Message("faults.problem.model_changed"))
    if about.get("kind") not in KINDS:
        raise InputError(Message("faults.problem.model_kind", kind=str(about.get("kind"))))
    stored = pl.read_parquet(io.BytesIO(files[ARRAYS]))
    arrays = {
        name: stored[name][0].to_numpy().reshape(shape) for name, shape in about["shapes"].items()
    }
    return KINDS[about["kind"]].unpack(about, arrays), about["training"]


def _about(files: Mapping[str, bytes]) -> dict[str, Any]:
    try:
        about = json.loads(files[ABOUT])
        version = about["format_version"]
    except (KeyError, TypeError, ValueError, RecursionError):
        version = None
    if type(version) is not int or version < 1:
        raise InputError(Message("faults.problem.model_damaged", file=ABOUT))
    if version > FORMAT_VERSION:
        raise InputError(Message("faults.problem.model_newer", found=version, known=FORMAT_VERSION))
    return about


def _checksum(about: Mapping[str, Any], arrays: bytes) -> str:
    """Digest the content, so that a change of line endings or indentation does no harm."""
    return hashlib.sha256(json.dumps(about, sort_keys=True).encode() + arrays).hexdigest()
