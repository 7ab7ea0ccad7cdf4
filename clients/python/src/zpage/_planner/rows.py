"""Reads replies into pages. Inside the planner these hold bytes and plain cursors."""

from collections.abc import Callable, Container, Iterator
from dataclasses import replace
from operator import attrgetter
from typing import Any

from .._page import Info, Item, Page, Way
from .order import Entry

Row = Item[bytes, Any]
RawPage = Page[bytes, Any]
entry_of: Callable[[Row], Entry] = attrgetter("score", "member")


def read_page(reply: list[Any], options: Container[str], has_values: bool, way: Way) -> RawPage:
    """Reads the reply of the module or the script, in either protocol."""
    cursor, items, *info = reply
    rows: list[Row]
    if has_values or "WITHRANKS" in options or "WITHCURSORS" in options or "WITHKEYS" in options:
        rows = [_row(iter(fields), options) for fields in items]
    elif "WITHSCORES" in options:
        scores, members = columns(items)
        rows = list(map(Item, members, scores))
    else:
        rows = [Item(member, None) for member in items]
    return Page(rows, None if cursor == b"0" else cursor.decode(), _info(info[0]) if info else None, way)


def columns(items: list[Any]) -> tuple[Iterator[float], list[bytes]]:
    """The scores and the members of a listing, whether that is flat or in pairs."""
    if items and isinstance(items[0], list | tuple):
        items = [field for pair in items for field in pair]
    return map(float, items[1::2]), items[::2]


def with_cursors(page: RawPage, change: Callable[[str], str]) -> RawPage:
    """The page with each of its cursors changed."""

    def changed(text: str | None) -> str | None:
        return text and change(text)

    for row in page.items:
        row.cursor = changed(row.cursor)
    info = page.info and replace(page.info, first=changed(page.info.first), last=changed(page.info.last))
    return Page(page.items, changed(page.cursor), info, page.way, page.gap)


def _row(fields: Iterator[Any], options: Container[str]) -> Row:
    return Item(
        member=next(fields),
        score=float(next(fields)) if "WITHSCORES" in options else None,
        rank=next(fields) if "WITHRANKS" in options else None,
        cursor=next(fields).decode() if "WITHCURSORS" in options else None,
        keys=tuple(next(fields)) if "WITHKEYS" in options else (),
        values=tuple(fields),
    )


def _info(reply: Any) -> Info:
    total, offset, first, last, has_prev, has_next = (
        reply.values() if isinstance(reply, dict) else reply[1::2]
    )
    return Info(total, offset, first and first.decode(), last and last.decode(), has_prev == 1, has_next == 1)
