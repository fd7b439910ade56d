"""The workbench's commands: serve, accounts, backup and restore."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from meterlens.cli.arguments import add_command, help_text
from meterlens.core.language import say, template
from meterlens.core.message import Message
from meterlens.core.problems import InputError

if TYPE_CHECKING:
    from meterlens.workbench.workspace import Workspace

DEFAULT_DATA = "~/meterlens-data"
DEFAULT_PORT = 8596  # after JJG 596
DEFAULT_UPLOAD_MEGABYTES = 2048

ARGUMENTS: dict[str, dict[str, Any]] = {
    "--data": {"metavar": "DIR", "default": DEFAULT_DATA},
    "--store": {"metavar": "URL"},
    "--port": {"metavar": "N", "type": int, "default": DEFAULT_PORT},
    "--host": {"metavar": "ADDRESS", "default": "127.0.0.1"},
    "--name": {"metavar": "HOST", "action": "append", "default": []},
    "--certificate": {"metavar": "FILE", "type": Path},
    "--upload-limit": {"metavar": "MB", "type": int, "default": DEFAULT_UPLOAD_MEGABYTES},
    "--no-browser": {"action": "store_true"},
    "--read-only": {"action": "store_true"},
    "--out": {"metavar": "FILE", "type": Path},
    "account": {"metavar": "NAME"},
    "backup": {"metavar": "FILE", "type": Path},
}


def add_commands(commands: Any, lang: str) -> None:
    def add(group: Any, words: str, handler: Any = None, arguments: str = "") -> Any:
        about = template(f"workbench.command.{words.replace(' ', '_')}", lang)
        parser = add_command(group, words.split()[-1], about, lang)
        for name in arguments.split():
            text = help_text(f"workbench.help.{name.lstrip('-')}", lang)
            parser.add_argument(name, help=text, **ARGUMENTS[name])
        parser.set_defaults(handler=handler)
        return parser

    listening = "--port --host --name --certificate --upload-limit --no-browser"
    add(commands, "serve", _serve, f"--data --store {listening}")
    accounts = add(commands, "accounts").add_subparsers(required=True, metavar="COMMAND")
    add(accounts, "accounts add", _add_account, "account --read-only --data --store")
    add(accounts, "accounts remove", _remove_account, "account --data")
    add(accounts, "accounts list", _list_accounts, "--data")
    add(commands, "backup", _back_up, "--data --out")
    add(commands, "restore", _restore, "backup --data --store")


@contextmanager
def _opened(parsed: argparse.Namespace) -> Iterator["Workspace"]:
    from meterlens.workbench.workspace import open_workspace

    # The commands that take no --store only work on what is there: a typo must not look empty.
    creates = "store" in parsed
    try:
        with open_workspace(parsed.data, parsed.store if creates else None, creates) as workspace:
            yield workspace
    except OSError as error:
        problem = Message("workbench.problem.bad_path", path=error.filename, cause=error.strerror)
        raise InputError(problem) from None


def _tell(parsed: argparse.Namespace, key: str, **values: Any) -> None:
    print(say(Message(f"workbench.said.{key}", **values), parsed.language), flush=True)


def _serve(parsed: argparse.Namespace) -> int:
    import threading
    import webbrowser

    from meterlens.workbench.server import serve

    def announce(address: str) -> None:
        _tell(parsed, "serving", address=address, data=workspace.folder)
        # With no desktop, `webbrowser` would start a text browser in this very window.
        has_desktop = sys.platform in ("win32", "darwin") or "DISPLAY" in os.environ
        if has_desktop and sys.stdout.isatty() and not parsed.no_browser:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    if parsed.upload_limit < 1:
        raise InputError(Message("workbench.problem.field", name="--upload-limit"))
    with _opened(parsed) as workspace, suppress(KeyboardInterrupt):
        serve(
            workspace,
            host=parsed.host,
            port=parsed.port,
            names=parsed.name,
            upload_megabytes=parsed.upload_limit,
            certificate=parsed.certificate,
            lang=parsed.lang,
            on_ready=announce,
        )
    return 0


def _add_account(parsed: argparse.Namespace) -> int:
    from meterlens.store import accounts

    role = "reader" if parsed.read_only else "editor"
    with _opened(parsed) as workspace:
        accounts.put(workspace.store, parsed.account, _password(parsed.language), role)
    _tell(parsed, "account", name=parsed.account, role=Message(f"workbench.role.{role}"))
    return 0


def _password(lang: str) -> str:
    from getpass import getpass

    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    first, second = (
        getpass(template(f"workbench.said.{key}", lang)) for key in ("password", "again")
    )
    if first != second:
        raise InputError(Message("workbench.problem.passwords_differ"))
    return first


def _remove_account(parsed: argparse.Namespace) -> int:
    from meterlens.store import accounts

    with _opened(parsed) as workspace:
        accounts.remove(workspace.store, parsed.account)
    return 0


def _list_accounts(parsed: argparse.Namespace) -> int:
    from meterlens.store import accounts

    with _opened(parsed) as workspace:
        for name, role in accounts.everyone(workspace.store):
            _tell(parsed, "account", name=name, role=Message(f"workbench.role.{role}"))
    return 0


def _back_up(parsed: argparse.Namespace) -> int:
    from meterlens.workbench.backup import back_up

    target = parsed.out or Path()
    if target.is_dir():
        target /= f"meterlens-{datetime.now():%Y%m%d-%H%M%S}.zip"
    with _opened(parsed) as workspace:
        back_up(workspace, target)
    _tell(parsed, "backed_up", path=target.resolve())
    return 0


def _restore(parsed: argparse.Namespace) -> int:
    from meterlens.workbench.backup import restore

    with _opened(parsed) as workspace:
        restore(parsed.backup, workspace)
    _tell(parsed, "restored", path=workspace.folder)
    return 0
