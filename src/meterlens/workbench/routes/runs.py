"""Starting, watching, cancelling and reading runs."""

from fastapi import Response
from fastapi.responses import FileResponse

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.store import findings, runs
from meterlens.store.changes import CHANGES
from meterlens.workbench import orders, views
from meterlens.workbench.exchange import Here, Id
from meterlens.workbench.queues import QUEUES
from meterlens.workbench.routes.common import Document, Paged, routers
from meterlens.workbench.workspace import found

# A report runs its own scripts, but apart from the workbench and with no way to send anything.
REPORT_POLICY = (
    "sandbox allow-scripts allow-modals allow-downloads allow-popups; default-src 'none'; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:; form-action 'none'"
)

api, pages = routers()


@api.post("/runs", status_code=202)
def start(here: Here, order: orders.Order) -> Document:
    """Queue a run. It is `queued`, `running`, and then `done`, `failed` or `cancelled`."""
    number = orders.place(here.workspace, order, here.user)
    here.jobs.analyses.wake()
    return get_run(here, number)


@api.get("/runs")
def list_runs(here: Here, window: Paged) -> Document:
    here.workspace.fail_interrupted()
    return window.of([views.run(row, here.lang) for row in runs.newest(here.store, *window.span)])


@api.get("/runs/{number}")
def get_run(here: Here, number: Id) -> Document:
    here.workspace.fail_interrupted()
    run = found(runs.get(here.store, number))
    done = run.state == "done"
    changes = None
    if done and run.analysis in QUEUES and not run.trial:
        changes = dict.fromkeys(CHANGES, 0) | findings.changes_in(here.store, number)
    files = list(here.workspace.results(number, here.lang)) if done else []
    return {**views.run(run, here.lang), "changes": changes, "files": files}


@api.post("/runs/{number}/cancel")
def cancel(here: Here, number: Id) -> Document:
    if found(runs.get(here.store, number)).origin == "command":
        raise InputError(Message("workbench.problem.from_command"))
    here.jobs.cancel(number)
    return get_run(here, number)


@api.post("/runs/{number}/again", status_code=202)
def again(here: Here, number: Id) -> Document:
    """Queue the same order, with the verdicts and corrections as they are now."""
    run = found(runs.get(here.store, number))
    if run.origin == "command":
        raise InputError(Message("workbench.problem.from_command"))
    return start(here, orders.Order(**run.request))


@api.get("/runs/{number}/files/{name:path}")
def result(here: Here, number: Id, name: str) -> Response:
    """The report, workbook or a table, in the request's language."""
    found(runs.get(here.store, number))
    path = found(here.workspace.results(number, here.lang).get(name))
    if path.suffix == ".html":
        headers = {"Content-Security-Policy": REPORT_POLICY}
        return FileResponse(path, media_type="text/html", headers=headers)
    return FileResponse(path, filename=path.name)


@pages.get("/runs")
def runs_page(here: Here, window: Paged) -> Response:
    return here.page("runs.html", runs=list_runs(here, window))


@pages.get("/runs/{number}")
def run_page(here: Here, number: Id) -> Response:
    return here.page("run.html", run=get_run(here, number))
