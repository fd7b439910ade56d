"""What the routes share: their two routers, and lists that come a page at a time."""

from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

from fastapi import APIRouter, Depends, Query

Document: TypeAlias = dict[str, Any]


def routers() -> tuple[APIRouter, APIRouter]:
    return APIRouter(prefix="/api"), APIRouter(include_in_schema=False)


@dataclass
class Window:
    page: Annotated[int, Query(ge=1, le=100_000)] = 1
    per_page: Annotated[int, Query(ge=1, le=1_000)] = 50

    @property
    def span(self) -> tuple[int, int]:
        """The limit and offset to ask for: one row too many tells that a page follows."""
        return self.per_page + 1, (self.page - 1) * self.per_page

    def of(self, rows: list[Document]) -> Document:
        return {"rows": rows[: self.per_page], "page": self.page, "more": len(rows) > self.per_page}


Paged = Annotated[Window, Depends()]
