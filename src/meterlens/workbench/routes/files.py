"""Uploading files, correcting what they were taken for, and the demo."""

from typing import Annotated, Literal, get_args

from fastapi import File, Response, UploadFile
from pydantic import BaseModel, ConfigDict

from meterlens.catalog import ANALYSES
from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.core.spec import Kind
from meterlens.store import runs, uploads
from meterlens.tables.schema import fields
from meterlens.tables.vocabulary import WORDS
from meterlens.workbench import files, views
from meterlens.workbench.exchange import Here, Id
from meterlens.workbench.orders import PRODUCTS
from meterlens.workbench.routes.common import Document, Paged, routers
from meterlens.workbench.workspace import found

KINDS = [kind for kind in get_args(Kind) if kind not in PRODUCTS]
CODES = {column: list(codes) for column, codes in WORDS["values"].items()}
ENCODINGS = ["utf-8", "gb18030", "big5", "utf-16", "cp1252"]

api, pages = routers()


class Correction(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kind: str | None = None
    encoding: str | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal: Literal[".", ","] | None = None
    columns: dict[str, str] = {}
    """For a header, the canonical column, or an empty text to ignore it."""
    values: dict[str, dict[str, str]] = {}
    """For a coded column such as `role`, what each of the file's own words means."""


@api.post("/files", status_code=201)
def upload(here: Here, given: Annotated[list[UploadFile], File(alias="files")]) -> Document:
    """Upload files. Each is `reading` until it is `ready` or `unusable`."""
    named = [(file.filename or "", file.file) for file in given]
    numbers = files.receive(here.workspace, named, here.user)
    here.jobs.files.wake()
    return {"files": [get_file(here, number) for number in numbers]}


@api.get("/files")
def list_files(here: Here, window: Paged) -> Document:
    rows = uploads.newest(here.store, *window.span)
    return window.of([views.upload(row, here.lang) for row in rows])


@api.get("/files/{number}")
def get_file(here: Here, number: Id) -> Document:
    return views.upload(found(uploads.get(here.store, number)), here.lang)


@api.put("/files/{number}/correction")
def correct(here: Here, number: Id, given: Correction) -> Document:
    """Correct every file of this layout, now and later. An empty correction drops the last."""
    file = found(uploads.get(here.store, number))
    columns = {"", *(name for kind in KINDS for name in fields(kind))}
    unknown = {given.kind} - {None, *KINDS} | {given.encoding} - {None, *ENCODINGS}
    unknown |= set(given.columns.values()) - columns
    for column, words in given.values.items():
        unknown |= set(words.values()) - set(CODES.get(column, ()))
    if unknown:
        raise InputError(*(Message("workbench.problem.unknown", name=name) for name in unknown))
    uploads.correct(here.store, file, given.model_dump(exclude_defaults=True) or None)
    here.jobs.files.wake()
    return get_file(here, number)


@api.delete("/files/{number}")
def remove(here: Here, number: Id) -> Document:
    files.remove(here.workspace, found(uploads.get(here.store, number)))
    return {}


@api.get("/demo")
def demo_state(here: Here) -> Document:
    """`absent`, `loading`, `loaded` or `failed`."""
    if here.jobs.demo != "idle":
        return {"state": here.jobs.demo}
    loaded = uploads.newest(here.store, 1, demo=True) or runs.newest(here.store, 1, demo=True)
    return {"state": "loaded" if loaded else "absent"}


@api.post("/demo", status_code=202)
def load_demo(here: Here) -> Document:
    here.jobs.load_demo()
    return demo_state(here)


@api.delete("/demo")
def remove_demo(here: Here) -> Document:
    """Remove the demo's files, runs, findings and verdicts."""
    for run in runs.unfinished(here.store):
        if run.demo:
            here.jobs.cancel(run.id)
    files.remove_demo(here.workspace)
    return demo_state(here)


@pages.get("/files")
def files_page(here: Here, window: Paged) -> Response:
    return here.page("files.html", files=list_files(here, window), demo=demo_state(here))


@pages.get("/files/{number}")
def file_page(here: Here, number: Id) -> Response:
    file = get_file(here, number)
    feeds = {
        name: views.title(name, here.lang)
        for name, analysis in ANALYSES.items()
        if any(wanted.kind in file["kinds"] for wanted in analysis.inputs)
    }
    # The file may have been taken for the wrong kind, so the others' columns are offered too.
    kinds = {
        kind: fields(kind) for kind in sorted(KINDS, key=lambda kind: kind not in file["kinds"])
    }
    return here.page(
        "file.html", file=file, feeds=feeds, kinds=kinds, encodings=ENCODINGS, codes=CODES
    )
