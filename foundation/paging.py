"""Cursor paging by id, newest first: a page costs the same however deep it lies."""

from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from django.db.models import Model, QuerySet
from pydantic import Field

from foundation.refusals import Refusal

Row = TypeVar("Row", bound=Model)
PAGE_SIZE = 50
MAX_PAGE_SIZE = 1000
Limit = Annotated[int, Field(ge=1, description=f"At most {MAX_PAGE_SIZE} items come back at a time.")]


@dataclass(frozen=True)
class Page(Generic[Row]):
    items: list[Row]
    next: str | None


def parse_id(text: str | None) -> int | None:
    """The row id that a query parameter or form field holds; None when it holds none."""
    return int(text) if text and text.isascii() and text.isdigit() and len(text) <= 18 else None


def paginate(rows: QuerySet[Row], *, cursor: str | None = None, limit: int = PAGE_SIZE) -> Page[Row]:
    limit = min(limit, MAX_PAGE_SIZE)
    return page_of(list(after_cursor(rows, cursor).order_by("-pk")[: limit + 1]), limit)


def after_cursor(rows: QuerySet[Row], cursor: str | None) -> QuerySet[Row]:
    if not cursor:
        return rows
    if (last_seen := parse_id(cursor)) is None:
        raise Refusal("cursor: pass the `next` value of the previous page.")
    return rows.filter(pk__lt=last_seen)


def page_of(items: list[Row], limit: int = PAGE_SIZE) -> Page[Row]:
    """From rows that are newest first, with one more than `limit` if there is a further page."""
    return Page(items[:limit], str(items[limit - 1].pk) if len(items) > limit else None)
