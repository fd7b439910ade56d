"""A data folder as one zip file. Unpacked, it is a data folder with an SQLite store."""

import zipfile
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.store.copying import copy
from meterlens.store.database import Store
from meterlens.workbench.workspace import DATABASE, Workspace

FOLDERS = ("uploads", "runs")


def back_up(workspace: Workspace, target: Path) -> None:
    """Write the backup while the workbench stays in use. It appears whole or not at all."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent) as scratch:
        snapshot, packed = Path(scratch, DATABASE), Path(scratch, "backup.zip")
        with closing(Store(snapshot)) as store:
            copy(workspace.store, store)
        # Files are in place before the store names them, so none that it names is missed.
        paths = [path for name in FOLDERS for path in (workspace.folder / name).rglob("*")]
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.write(snapshot, DATABASE)
            for path in filter(Path.is_file, paths):
                try:
                    archive.write(path, path.relative_to(workspace.folder))
                except FileNotFoundError:
                    continue  # removed meanwhile, or a running analysis's scratch file
        packed.chmod(0o600)
        packed.replace(target)


def restore(source: Path, workspace: Workspace) -> None:
    """Fill an empty workspace, whichever kind its store is."""
    try:
        with (
            zipfile.ZipFile(source) as archive,
            TemporaryDirectory(dir=workspace.folder) as scratch,
        ):
            archive.extractall(scratch, [DATABASE, *filter(_is_kept, archive.namelist())])
            with closing(Store(Path(scratch, DATABASE))) as store:
                copy(store, workspace.store)
            for name in FOLDERS:
                if Path(scratch, name).exists():
                    Path(scratch, name).rename(workspace.folder / name)
    except (zipfile.BadZipFile, KeyError):
        raise InputError(Message("workbench.problem.no_backup", path=str(source))) from None


def _is_kept(name: str) -> bool:
    return name.partition("/")[0] in FOLDERS
