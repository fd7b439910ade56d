"""What a sheet's or file's name says that its columns do not."""

import re
from collections.abc import Mapping
from dataclasses import replace

from meterlens.tables.containers.sheet import Sheet
from meterlens.tables.headers import Layout
from meterlens.tables.schema import fields

TITLE = "@sheet"  # stands for the name where a header is mapped

_DATE = re.compile(r"(?:19|20)\d\d(?:\d{4}|\D\d\d?\D\d\d?)")


def with_title(layout: Layout, sheet: Sheet, mapped: Mapping[str, str]) -> Layout:
    """Take the column that the user asked for from the name, and a day or a direction unasked."""
    title, day = sheet.title, _DATE.search(sheet.title)
    constants = {}
    # If an unknown column holds the days, energy is refused later; curves would only overlap.
    is_of_a_day = layout.kind == "energy" or (layout.wide and not layout.further)
    if day and is_of_a_day and layout.missing() in (["date"], ["time"]):
        constants["date"] = day[0]
    if layout.kind == "errors" and "quantity" not in layout.columns:
        reverse = "反向" in title and "正向" not in title
        reactive = "无功" in title and "有功" not in title
        if reverse or reactive:
            constants["quantity"] = ("反向" if reverse else "正向") + (
                "无功" if reactive else "有功"
            )
    if (name := mapped.get(TITLE)) in fields(layout.kind) and name not in layout.columns:
        constants[name] = title
    return with_constants(layout, constants)


def with_constants(layout: Layout, constants: Mapping[str, str]) -> Layout:
    columns = {**layout.columns, **dict.fromkeys(constants, ())}
    return replace(layout, columns=columns, constants={**layout.constants, **constants})
