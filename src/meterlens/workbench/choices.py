"""For each input of an analysis, the files and results on offer and the likeliest of them."""

from dataclasses import dataclass
from typing import Any

from meterlens.core.spec import Analysis, Input
from meterlens.store import runs, uploads
from meterlens.store.database import Store
from meterlens.store.schema import Record
from meterlens.workbench.orders import PRODUCTS

MOST_OFFERED = 60


@dataclass(frozen=True)
class Choice:
    input: Input
    is_product: bool
    offered: list[Record]
    suggested: list[Record]


def choices(store: Store, analysis: Analysis, file: Record | None = None) -> list[Choice]:
    """Suggest the newest drop of files that suits, or the drop that `file` came in."""
    offers = {wanted: _offered(store, analysis, wanted) for wanted in analysis.inputs}
    essential = [
        upload
        for wanted, offered in offers.items()
        if _is_essential(analysis, wanted) and wanted.kind not in PRODUCTS
        for upload in _suitable(wanted, offered)
    ]
    file = file or max(essential, key=lambda upload: upload.id, default=None)
    suggested = {w: _suggested(analysis, w, offered, file) for w, offered in offers.items()}
    alternatives = [wanted for wanted in offers if wanted.name in analysis.any_of]
    dated = [upload for wanted in alternatives for upload in suggested[wanted]]
    # Last month's energy is no partner for this month's voltage.
    lead = [upload for upload in dated if file and upload.uploaded_at == file.uploaded_at]
    lead = lead or sorted(dated, key=lambda upload: upload.id)[-1:]
    for wanted in alternatives:
        if not any(_overlap(a, b) for a in suggested[wanted] for b in lead):
            suggested[wanted] = [upload for upload in suggested[wanted] if upload in lead]
    return [Choice(w, w.kind in PRODUCTS, offered, suggested[w]) for w, offered in offers.items()]


def lacking(analysis: Analysis, made: list[Choice]) -> list[Input]:
    """Return the inputs for which the user still has to supply something."""
    empty = [choice.input for choice in made if not choice.suggested]
    none_of = set(analysis.any_of) <= {wanted.name for wanted in empty}
    return [w for w in empty if w.required or (none_of and w.name in analysis.any_of)]


def lacking_columns(made: list[Choice]) -> list[str]:
    """Return the columns that the analysis needs and no suggested file has."""
    files = [file for choice in made if not choice.is_product for file in choice.suggested]
    present = set().union(*map(_columns, files))
    for choice in made:
        if len(choice.suggested) > 1:  # first and return tests may come as separate files
            present.add("stage")
    return [name for choice in made for name in choice.input.needs if name not in present]


def _columns(upload: Record) -> set[str]:
    return {column["name"] for column in (upload.inspection or {}).get("columns", [])}


def _offered(store: Store, analysis: Analysis, wanted: Input) -> list[Record]:
    if wanted.kind in PRODUCTS:
        return runs.newest(store, MOST_OFFERED, analysis=PRODUCTS[wanted.kind][0], state="done")
    # The demo's files are named after the analysis that they were made for.
    return [
        upload
        for upload in uploads.holding(store, wanted.kind, MOST_OFFERED)
        if not upload.demo or upload.name.startswith(f"{analysis.name}-")
    ]


def _suitable(wanted: Input, offered: list[Record]) -> list[Record]:
    readable = [upload for upload in offered if not (upload.inspection or {}).get("problems")]
    # The asset file may yet supply a column that no file has.
    able = [u for u in readable if _columns(u) >= set(wanted.needs_in_file(with_assets=False))]
    if "stage" in wanted.needs:
        able = [upload for upload in able if "stage" in _columns(upload)]
    elif wanted.kind == "faults" and not wanted.needs:  # reports still to be diagnosed
        able = [upload for upload in able if "fault_type" not in _columns(upload)]
    return able or readable


def _suggested(
    analysis: Analysis, wanted: Input, offered: list[Record], file: Record | None
) -> list[Record]:
    alike = [source for source in offered if file is None or source.demo == file.demo]
    if wanted.kind in PRODUCTS:
        return [run for run in alike if wanted.required and not run.trial][:1]
    suitable = _suitable(wanted, alike)
    together = [upload for upload in suitable if file and upload.uploaded_at == file.uploaded_at]
    if together or not (_is_essential(analysis, wanted) or wanted.kind == "meters"):
        return together
    return [upload for upload in suitable if upload.uploaded_at == suitable[0].uploaded_at]


def _is_essential(analysis: Analysis, wanted: Input) -> bool:
    return wanted.required or wanted.name in analysis.any_of


def _overlap(*files: Record) -> bool:
    periods: list[dict[str, Any]] = [file.inspection or {} for file in files]
    if not all(period.get("first") for period in periods):
        return False
    return max(period["first"] for period in periods) <= min(period["last"] for period in periods)
