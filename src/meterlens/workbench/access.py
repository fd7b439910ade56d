"""Signing in, and what each kind of account may do."""

import base64
import threading
import time
from collections import defaultdict, deque
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.store import accounts
from meterlens.store.schema import Record
from meterlens.workbench.exchange import Exchange, Here
from meterlens.workbench.guard import READING

SESSION_COOKIE = "meterlens_session"
OPEN_TO_ALL = ("/sign-in", "/api/session")
# A post that changes nothing, and so is open to read-only accounts.
QUESTIONS = ("/api/predictions",)
MOST_FAILURES = 10
FAILURES_COUNT_FOR_SECONDS = 300

router = APIRouter()


class SignInError(InputError):
    def __init__(self, status: int, key: str) -> None:
        super().__init__(Message(f"workbench.problem.{key}"))
        self.status = status


class Doorkeeper:
    """Checks passwords, and makes an address wait after it has guessed wrong too often."""

    def __init__(self) -> None:
        self._failures: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=MOST_FAILURES))
        self._one_at_a_time = threading.Lock()

    def admit(self, here: Exchange, name: str, password: str) -> Record:
        with self._one_at_a_time:
            failures = self._failures[here.request.client.host if here.request.client else ""]
            recent = time.monotonic() - FAILURES_COUNT_FOR_SECONDS
            if len(failures) == MOST_FAILURES and failures[0] > recent:
                raise SignInError(429, "too_many_tries")
            if account := accounts.verify(here.store, name, password):
                return account
            failures.append(time.monotonic())
            raise SignInError(401, "wrong_password")


class Access:
    """Asks for an account once any exists, and always when the workbench is `shared`."""

    def __init__(self, app: ASGIApp, shared: bool) -> None:
        self.app = app
        self.shared = shared

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http" and not _is_open_to_all(scope["path"]):
            refusal = await run_in_threadpool(self._refusal, Exchange(Request(scope)))
        await (refusal or self.app)(scope, receive, send)

    def _refusal(self, here: Exchange) -> Response | None:
        if not self.shared and not accounts.everyone(here.store):
            return None
        request = here.request
        try:
            request.state.account = account = _account(here)
        except SignInError as error:
            return here.refusal(error.status, *error.problems)
        if account is None:
            return _ask_to_sign_in(here)
        reads = request.method in READING or request.scope["path"] in QUESTIONS
        if not reads and account.role != "editor":
            return here.refusal(403, Message("workbench.problem.read_only"))
        return None


class Credentials(BaseModel):
    name: str
    password: str


@router.post("/api/session")
def sign_in(here: Here, given: Credentials, response: Response) -> dict[str, str]:
    account = here.request.app.state.doorkeeper.admit(here, given.name.strip(), given.password)
    token = accounts.sign_in(here.store, account)
    secure = here.request.scope["scheme"] == "https"
    response.set_cookie(SESSION_COOKIE, token, httponly=True, secure=secure)
    return {"name": account.name, "role": account.role}


@router.delete("/api/session")
def sign_out(here: Here, response: Response) -> dict[str, str]:
    accounts.sign_out(here.store, here.request.cookies.get(SESSION_COOKIE, ""))
    response.delete_cookie(SESSION_COOKIE)
    return {}


@router.get("/sign-in", include_in_schema=False)
def sign_in_page(here: Here, then: str = "/") -> Response:
    stays_here = then.startswith("/") and then[1:2] not in ("/", "\\") and then.isprintable()
    return here.page("sign_in.html", then=then if stays_here else "/")


def _is_open_to_all(path: str) -> bool:
    return path in OPEN_TO_ALL or path.startswith("/static/")


def _account(here: Exchange) -> Record | None:
    scheme, _, encoded = here.request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return accounts.signed_in(here.store, here.request.cookies.get(SESSION_COOKIE, ""))
    try:
        name, _, password = base64.b64decode(encoded).decode().partition(":")
    except ValueError:
        raise SignInError(401, "wrong_password") from None
    return here.request.app.state.doorkeeper.admit(here, name, password)


def _ask_to_sign_in(here: Exchange) -> Response:
    url = here.request.url
    if not url.path.startswith("/api/"):
        then = f"{url.path}?{url.query}".removesuffix("?")
        asked = {"then": then} | (
            {"lang": here.lang} if "lang" in here.request.query_params else {}
        )
        return RedirectResponse(f"/sign-in?{urlencode(asked)}", 303)
    refusal = here.refusal(401, Message("workbench.problem.sign_in"))
    if "referer" not in here.request.headers:  # a browser would open its own password box
        refusal.headers["WWW-Authenticate"] = 'Basic realm="meterlens", charset="UTF-8"'
    return refusal
