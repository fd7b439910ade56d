"""Templates, and the few helpers that they use."""

from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from starlette.requests import Request
from starlette.responses import HTMLResponse

from meterlens import __version__
from meterlens.core.language import label, say
from meterlens.core.message import Message
from meterlens.workbench.terms import MENTIONS, SUBJECTS

_NAMED_BY = {group[-1]: group for group in (*SUBJECTS.values(), *MENTIONS)}


def render(template: str, lang: str, request: Request, status: int, **values: Any) -> HTMLResponse:
    text = _templates.get_template(template).render(lang=lang, request=request, **values)
    return HTMLResponse(text, status)


@pass_context
def _say(context: Context, key: str, /, **values: Any) -> str:
    return say(Message(f"workbench.{key}", **values), context["lang"])


@pass_context
def _label(context: Context, package: str, group: str, name: str) -> str:
    return label(package, f"{group}.{name}", context["lang"], name)


@pass_context
def _this_page_with(context: Context, **changed: Any) -> str:
    """Return this page's query string with some parameters changed; None drops one."""
    kept = [
        item for item in context["request"].query_params.multi_items() if item[0] not in changed
    ]
    return "?" + urlencode([*kept, *((k, v) for k, v in changed.items() if v is not None)])


def _look_up_link(fields: dict[str, dict[str, Any]], name: str) -> str | None:
    """Return the address at which a cell can be looked up, if it names something."""
    group = _NAMED_BY.get(name)
    if group is None or not fields[name]["text"] or not fields.keys() >= set(group):
        return None
    keys = filter(None, (fields[key]["text"] for key in group))
    return "/lookup?" + urlencode({"q": " / ".join(keys)})


def _minute(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M}" if moment else ""


def _size(count: int) -> str:
    return f"{count / 2**20:,.1f} MB" if count >= 2**20 else f"{max(count / 2**10, 1):.0f} KB"


_templates = Environment(
    loader=PackageLoader("meterlens.workbench"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(
    t=_say,
    label=_label,
    this_page_with=_this_page_with,
    look_up_link=_look_up_link,
    version=__version__,
)
_templates.filters.update(
    minute=_minute,
    size=_size,
    zip=zip,
    timed=lambda event, key: {**event, "at": event[key]},
    number="{:,}".format,
    percent="{:.0%}".format,
    sentence=lambda text: text[:1].upper() + text[1:],
)
