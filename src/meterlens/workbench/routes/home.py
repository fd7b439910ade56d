"""The first page, and the form that starts each analysis."""

from fastapi import Response

from meterlens.catalog import ANALYSES
from meterlens.core.language import label
from meterlens.core.spec import Analysis
from meterlens.store import uploads
from meterlens.workbench import choices
from meterlens.workbench.exchange import Here
from meterlens.workbench.orders import PRODUCTS, Number
from meterlens.workbench.queues import QUEUES
from meterlens.workbench.routes.common import Document, Window, routers
from meterlens.workbench.routes.files import demo_state, list_files
from meterlens.workbench.routes.findings import list_queues
from meterlens.workbench.workspace import found

RECENT_FILES = 5

api, pages = routers()


@api.get("/analyses")
def list_analyses(here: Here) -> list[Document]:
    """The analyses, and what a run of each may be given."""
    return [_described(analysis, here.lang) for analysis in ANALYSES.values()]


@pages.get("/")
def home(here: Here) -> Response:
    cards = []
    for analysis in ANALYSES.values():
        made = choices.choices(here.store, analysis)
        lacks = {
            "inputs": choices.lacking(analysis, made),
            "columns": choices.lacking_columns(made),
        }
        cards.append({**_described(analysis, here.lang), "lacks": lacks})
    files = list_files(here, Window(per_page=RECENT_FILES))
    return here.page(
        "home.html", analyses=cards, files=files, demo=demo_state(here), queues=list_queues(here)
    )


@pages.get("/analyses/{name}")
def run_form(here: Here, name: str, file: Number | None = None) -> Response:
    analysis = found(ANALYSES.get(name))
    chosen = uploads.get(here.store, file) if file else None
    return here.page(
        "analysis.html",
        analysis=_described(analysis, here.lang),
        choices=choices.choices(here.store, analysis, chosen),
        has_queue=name in QUEUES,
        is_reading=uploads.next_unread(here.store) is not None,
    )


def _described(analysis: Analysis, lang: str) -> Document:
    def worded(name: str) -> str:
        return label(analysis.package, name, lang, name.partition(".")[2])

    return {
        "name": analysis.name,
        "title": worded(f"command.{analysis.name}.title"),
        "question": worded(f"command.{analysis.name}.question"),
        "inputs": [
            {
                "name": wanted.name,
                "kind": wanted.kind,
                "required": wanted.required,
                "from": "runs" if wanted.kind in PRODUCTS else "files",
            }
            for wanted in analysis.inputs
        ],
        "any_of": analysis.any_of,
        "methods": {method: worded(f"method.{method}") for method in analysis.methods},
        "options": [
            {**vars(option), "type": option.type.__name__, "help": worded(f"option.{option.name}")}
            for option in analysis.options
        ],
    }
