"""The queues, their work sheets and work lists, and verdicts."""

from dataclasses import replace
from datetime import date
from typing import Annotated, Literal

from fastapi import Depends, Form, Query, Response, UploadFile
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from meterlens.store import findings, verdicts
from meterlens.store.findings import Selection
from meterlens.workbench import judging, views, worklist
from meterlens.workbench.exchange import Here, Id
from meterlens.workbench.orders import Number
from meterlens.workbench.queues import QUEUES
from meterlens.workbench.returns import take_back
from meterlens.workbench.routes.common import Document, Paged, routers
from meterlens.workbench.terms import term
from meterlens.workbench.workspace import found

MOST_PRINTED = 500
MOST_SIGHTINGS = 20

api, pages = routers()


def _selection(
    queue: str,
    listed: Annotated[
        Literal["open", "confirmed", "rejected", "repaired", "gone"] | None, Query(alias="list")
    ] = None,
    q: str = "",
    run: Number | None = None,
    change: str | None = None,
    numbers: Annotated[list[Number] | None, Query(alias="id", max_length=1_000)] = None,
) -> Selection:
    found(QUEUES.get(queue))
    listed = listed or (None if run or numbers else "open")
    return Selection(queue, listed, q and term(q), run, change, numbers or ())


Selected = Annotated[Selection, Depends(_selection)]


class Subject(BaseModel):
    subject: str
    demo: bool = False


@api.get("/queues")
def list_queues(here: Here) -> list[Document]:
    """How many findings each queue has, and how often they were confirmed on site."""
    return [views.queue(here.store, name, here.lang) for name in QUEUES]


@api.get("/queues/{queue}/findings")
def list_findings(here: Here, selection: Selected, window: Paged) -> Document:
    rows = findings.listed(here.store, selection, *window.span)
    counts = findings.count(here.store, replace(selection, listed=None))
    return {**window.of([views.finding(row, here.lang) for row in rows]), "counts": counts}


@api.post("/queues/{queue}/findings")
def finding_for(here: Here, queue: str, given: Subject) -> Document:
    """Return a subject's finding. One that no run flagged gets one, to hold its verdicts."""
    row = judging.finding_for(here.store, found(QUEUES.get(queue)), term(given.subject), given.demo)
    return views.finding(row, here.lang)


@api.get("/queues/{queue}/worklist")
def download_worklist(here: Here, queue: str, selection: Selected) -> Response:
    """The findings as a workbook, with empty columns for the verdicts."""
    rows = [views.finding(row, here.lang) for row in findings.listed(here.store, selection)]
    name = f"worklist-{queue}-{date.today()}.xlsx"
    return Response(
        worklist.workbook(QUEUES[queue], rows, here.lang),
        media_type="application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )


@api.post("/queues/{queue}/worklist")
def upload_worklist(
    here: Here, queue: str, file: UploadFile, name: Annotated[judging.Line, Form()] = ""
) -> Document:
    """Record a filled-in work list. `name` stands for whoever checked where a row names nobody."""
    taken = take_back(
        here.workspace, found(QUEUES.get(queue)), file.filename or "", file.file, name, here.user
    )
    counts = {"recorded": taken.recorded, "repeated": taken.repeated, "blank": taken.blank}
    return {
        **counts,
        "notice": here.say("worklist.taken", **counts, refused=len(taken.refused)),
        "problems": [here.say("worklist.row", row=row, cause=why) for row, why in taken.refused],
    }


@api.get("/findings/{number}")
def get_finding(here: Here, number: Id) -> Document:
    row = found(findings.get(here.store, number))
    episodes = [
        other.id
        for other in findings.about(here.store, row.term, MOST_SIGHTINGS)
        if (other.queue, other.demo, other.subject) == (row.queue, row.demo, row.subject)
    ]
    history = verdicts.history(here.store, [number, *episodes])
    seen = findings.sightings_of(here.store, number, MOST_SIGHTINGS)
    return {
        **views.finding(row, here.lang),
        "verdicts": [verdict._asdict() for verdict in history],
        "sightings": [sighting._asdict() for sighting in seen],
    }


@api.post("/findings/{number}/verdicts", status_code=201)
def judge(here: Here, number: Id, given: judging.Judgement) -> Document:
    """Record a verdict. It is on disk when the answer comes."""
    finding = found(findings.get(here.store, number))
    earlier = verdicts.history(here.store, [number])
    [own] = verdicts.record(here.store, [judging.verdict_of(finding, earlier, given, here.user)])
    history = verdicts.history(here.store, [number])
    unseen = [row for row in history if given.seen is not None and given.seen < row.id < own]
    names = list(dict.fromkeys(row.name for row in unseen))
    return {
        **next(row for row in history if row.id == own)._asdict(),
        "overtook": [row.id for row in unseen],
        "notice": here.say("finding.overtook", names=names) if names else here.say("finding.saved"),
    }


@pages.get("/queues")
def busiest_queue(here: Here) -> Response:
    waiting = [queue["name"] for queue in list_queues(here) if queue["counts"]["open"]]
    return RedirectResponse(f"/queues/{next(iter(waiting or QUEUES))}", 303)


@pages.get("/queues/{queue}")
def queue_page(here: Here, queue: str, selection: Selected, window: Paged) -> Response:
    listed = list_findings(here, selection, window)
    return here.page(
        "queue.html",
        queues=list_queues(here),
        selection=selection,
        findings=listed,
        whereabouts=QUEUES[queue].whereabouts,
        columns=worklist.columns(QUEUES[queue], listed["rows"]),
    )


@pages.get("/queues/{queue}/sheet")
def sheet_page(here: Here, queue: str, selection: Selected) -> Response:
    chosen = findings.listed(here.store, selection, MOST_PRINTED + 1)
    rows = [views.finding(row, here.lang) for row in chosen[:MOST_PRINTED]]
    return here.page(
        "sheet.html",
        queue=QUEUES[queue],
        places=worklist.by_place(QUEUES[queue], rows),
        columns=worklist.columns(QUEUES[queue], rows),
        count=len(rows),
        is_cut=len(chosen) > MOST_PRINTED,
        today=date.today(),
    )


@pages.get("/findings/{number}")
def finding_page(here: Here, number: Id) -> Response:
    finding = get_finding(here, number)
    return here.page(
        "finding.html",
        finding=finding,
        queue=QUEUES[finding["queue"]],
        following=findings.open_after(here.store, findings.get(here.store, number)),
        today=date.today(),
    )
