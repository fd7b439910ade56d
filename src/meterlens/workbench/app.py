"""The web application, put together."""

from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, closing
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

from meterlens import __version__
from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.workbench import access, routes
from meterlens.workbench.exchange import Exchange
from meterlens.workbench.guard import MEGABYTE, Guard, TooLargeError
from meterlens.workbench.jobs import Jobs
from meterlens.workbench.workspace import NotFoundError, Workspace, unforeseen


def create_app(
    workspace: Workspace,
    upload_megabytes: int,
    hosts: Collection[str] = (),
    lang: str | None = None,
) -> FastAPI:
    """`hosts` are the names by which other machines reach it; with any, it asks for accounts."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with closing(Jobs(workspace)) as app.state.jobs:
            yield

    app = FastAPI(
        title="meterlens",
        version=__version__,
        lifespan=lifespan,
        openapi_url="/api/openapi.json",
        # These pages load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
    )
    app.state.workspace = workspace
    app.state.lang = lang
    app.state.upload_limit = upload_megabytes * MEGABYTE
    app.state.doorkeeper = access.Doorkeeper()
    for router in (access.router, *routes.ROUTERS):
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    app.add_middleware(access.Access, shared=bool(hosts))
    app.add_middleware(Guard, hosts=hosts, upload_limit=app.state.upload_limit)
    for kind in (InputError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _refuse)
    return app


def _refuse(request: Request, error: Exception) -> Response:
    status, problems = _explained(error)
    return Exchange(request).refusal(status, *problems)


def _explained(error: Exception) -> tuple[int, Collection[Message]]:
    match error:
        case NotFoundError() | HTTPException(status_code=404):
            return 404, NotFoundError().problems
        case access.SignInError():
            return error.status, error.problems
        case InputError():
            return 400, error.problems
        case TooLargeError():
            return 413, [error.problem]
        case HTTPException():
            return error.status_code, [Message("workbench.problem.request", cause=error.detail)]
        case RequestValidationError():
            return 400, [_invalid(fault["loc"]) for fault in error.errors()]
    return 500, [unforeseen(error)]


def _invalid(location: Sequence[str | int]) -> Message:
    """Name a field such as `files.errors`, or else the part of the request, such as `body`."""
    names = [part for part in location[1:] if isinstance(part, str)]
    return Message("workbench.problem.field", name=".".join(names) or location[0])
