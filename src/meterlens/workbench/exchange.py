"""What every route needs of a request: its language, its user, and a way to refuse it."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Path, Request
from starlette.responses import JSONResponse, Response

from meterlens.core.language import LANGUAGES, say, system_language
from meterlens.core.message import Message
from meterlens.store.database import Store
from meterlens.store.schema import LARGEST_ID, Record
from meterlens.workbench.jobs import Jobs
from meterlens.workbench.rendering import render
from meterlens.workbench.workspace import Workspace

LANGUAGE_COOKIE = "meterlens_lang"

Id = Annotated[int, Path(ge=1, le=LARGEST_ID)]


@dataclass
class Exchange:
    request: Request

    @property
    def workspace(self) -> Workspace:
        return self.request.app.state.workspace

    @property
    def store(self) -> Store:
        return self.workspace.store

    @property
    def jobs(self) -> Jobs:
        return self.request.app.state.jobs

    @property
    def account(self) -> Record | None:
        return getattr(self.request.state, "account", None)

    @property
    def user(self) -> str:
        return self.account.name if self.account else ""

    @property
    def lang(self) -> str:
        accepted = self.request.headers.get("accept-language", "").lower().split(",")
        wishes = [
            self.request.query_params.get("lang"),
            self.request.cookies.get(LANGUAGE_COOKIE),
            self.request.app.state.lang,
            *(wish.strip()[:2] for wish in accepted),
        ]
        return next((wish for wish in wishes if wish in LANGUAGES), None) or system_language()

    def say(self, key: str, **values: Any) -> str:
        return say(Message(f"workbench.{key}", **values), self.lang)

    def page(self, template: str, status: int = 200, **values: Any) -> Response:
        may_write = self.account is None or self.account.role == "editor"
        response = render(
            template, self.lang, self.request, status, user=self.user, may_write=may_write, **values
        )
        if self.request.query_params.get("lang") == self.lang:
            response.set_cookie(LANGUAGE_COOKIE, self.lang, max_age=365 * 24 * 3600)
        return response

    def refusal(self, status: int, *problems: Message) -> Response:
        said = [say(problem, self.lang) for problem in problems]
        if self.request.scope["path"].startswith("/api/"):
            return JSONResponse({"problems": said}, status)
        return self.page("refusal.html", status, problems=said)


Here = Annotated[Exchange, Depends()]
