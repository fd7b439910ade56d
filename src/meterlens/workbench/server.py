"""Listening for browsers: on loopback for anyone, elsewhere only for accounts."""

import ipaddress
import mimetypes
import socket
from collections.abc import Callable, Sequence
from pathlib import Path

import uvicorn

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.store import accounts
from meterlens.workbench.app import create_app
from meterlens.workbench.workspace import Workspace


def serve(
    workspace: Workspace,
    *,
    host: str,
    port: int,
    names: Sequence[str],
    upload_megabytes: int,
    certificate: Path | None,
    lang: str | None,
    on_ready: Callable[[str], None],
) -> None:
    """Serve until interrupted. `on_ready` gets the address once connections are accepted."""
    hosts = list(names) if _is_loopback(host) else [*names, host, socket.gethostname()]
    if hosts and not accounts.everyone(workspace.store):
        raise InputError(Message("workbench.problem.needs_accounts", data=str(workspace.folder)))
    # Windows' registry often calls scripts plain text, which browsers then refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    config = uvicorn.Config(
        create_app(workspace, upload_megabytes, hosts, lang),
        log_level="warning",
        server_header=False,
        ssl_certfile=certificate,
        timeout_graceful_shutdown=2,
    )
    try:
        config.load()
    except OSError as error:
        problem = Message("workbench.problem.certificate", path=str(certificate), cause=str(error))
        raise InputError(problem) from None
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        shown = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else host
        shown = f"[{shown}]" if ":" in shown else shown
        on_ready(f"{'https' if certificate else 'http'}://{shown}:{port}")
        uvicorn.Server(config).run([listener])


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        problem = Message("workbench.problem.port", host=host, port=port, cause=str(error))
        raise InputError(problem) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
