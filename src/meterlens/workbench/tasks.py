"""What the background processes do."""

import logging
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from meterlens.catalog import ANALYSES
from meterlens.core.problems import InputError
from meterlens.store import runs, uploads
from meterlens.workbench import examining, files, orders, recording
from meterlens.workbench.workspace import Workspace, found, unforeseen


def run_analysis(workspace: Workspace, run_id: int) -> None:
    if not runs.start(workspace.store, run_id):
        return
    record = found(runs.get(workspace.store, run_id))
    with suppress(InputError), recording.failure_recorded(workspace, record):
        inputs, keywords = orders.arguments(workspace, record)
        run = recording.analyse(workspace, record, ANALYSES[record.analysis], inputs, **keywords)
        recording.keep(workspace, record, run)


def read_uploads(workspace: Workspace, first: int) -> None:
    """Read the file numbered `first`, then any others that wait."""
    upload = uploads.get(workspace.store, first)
    while upload:
        try:
            examining.examine(workspace, upload)
        except Exception as error:
            logging.exception("Upload %d could not be read", upload.id)
            examining.give_up(workspace, upload, unforeseen(error))
        upload = uploads.next_unread(workspace.store)


def load_demo(workspace: Workspace, seed: int) -> None:
    from meterlens.demo.inputs import write_inputs

    if uploads.newest(workspace.store, 1, demo=True):
        return
    with TemporaryDirectory() as folder, ExitStack() as opened:
        named = [
            (f"{analysis}-{name}{path.suffix}", opened.enter_context(path.open("rb")))
            for analysis, inputs in write_inputs(Path(folder), seed).items()
            for name, path in inputs.items()
            if path.is_file()
        ]
        files.receive(workspace, named, by="", demo=True)
