"""Looking a subject up, and asking what is wrong with a meter."""

from typing import Annotated

from fastapi import Query, Response
from pydantic import BaseModel, Field

from meterlens.core.language import say
from meterlens.core.problems import InputError
from meterlens.workbench import lookup, prediction
from meterlens.workbench.exchange import Here
from meterlens.workbench.judging import Line
from meterlens.workbench.routes.common import Document, routers

Asked = Annotated[str, Query(max_length=200)]
Limit = Annotated[int, Query(ge=1, le=5_000)]

api, pages = routers()


class Report(BaseModel):
    report: dict[Line, Line | float] = Field(max_length=100)
    """A fault report's canonical columns."""


@api.get("/lookup")
def look_up(here: Here, q: Asked = "", limit: Limit = lookup.MOST_ROWS) -> Document:
    """All that is known of a meter, customer number, batch, area, position or manufacturer."""
    return lookup.look_up(here.store, q, here.lang, limit)


@api.post("/predictions")
def predict(here: Here, given: Report) -> Document:
    """The likely fault types of one report, by the latest model."""
    return prediction.predict(here.workspace, given.report, here.lang)


@pages.get("/lookup")
def lookup_page(here: Here, q: Asked = "", limit: Limit = lookup.MOST_ROWS) -> Response:
    return here.page("lookup.html", known=look_up(here, q, limit))


@pages.get("/predict")
def predict_page(here: Here) -> Response:
    model = prediction.latest_model(here.workspace)
    asked = here.request.query_params
    report = {name: asked[name] for name in (model.fields if model else ()) if name in asked}
    answer, problems = None, []
    try:
        answer = prediction.predict(here.workspace, report, here.lang) if report else None
    except InputError as error:
        problems = [say(problem, here.lang) for problem in error.problems]
    return here.page("predict.html", model=model, report=report, answer=answer, problems=problems)
