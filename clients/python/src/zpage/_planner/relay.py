"""A GraphQL Relay connection from one page."""

from collections.abc import Callable
from typing import Any

from .._errors import InvalidCallError
from .._page import Connection, Item
from .call import FLAG, Call
from .explanation import NAMES
from .planner import Planner
from .rounds import Plan

_DEFAULT_FIRST = 20


def connection(
    planner: Planner,
    call: Call,
    first: int | None,
    last: int | None,
    node: Callable[[Item], Any] | None,
) -> Plan[Connection]:
    """The call has Relay's `after` as CURSOR, and its `before` as BEFORE."""
    if (first or 0) < 0 or (last or 0) < 0:
        raise InvalidCallError("first and last cannot be negative")
    if taken := call.options.keys() & {"AROUND", "UNTIL", "OFFSET", "COUNT", "FOLLOW"}:
        raise InvalidCallError(
            f"a connection cannot take {NAMES[min(taken)]}: it has first, after, last and before"
        )
    first = _DEFAULT_FIRST if first is None and last is None else first
    after, before = call.options.get("CURSOR"), call.options.get("BEFORE")
    if first is None:
        call = call.changed(CURSOR=None, BEFORE=before or b"0", UNTIL=after)
    else:
        call = call.changed(BEFORE=None, UNTIL=before)
    # A server takes only the position of UNTIL, and a snapshot's pages must all be of that snapshot.
    if "SNAPSHOT" in call.options and "ASOF" not in call.options:
        call = call.changed(ASOF=None if after and before else after or before)
    size = max(first or 0, last or 0, 1)
    page = yield from planner.page(call.changed(COUNT=size, WITHCURSORS=FLAG))

    items = page.items[:first]
    items = items if last is None else items[max(len(items) - last, 0) :]
    start, end = (items[0].cursor, items[-1].cursor) if items else (None, None)
    # A page that ran out of budget goes on from where it stopped looking, or an empty one would recur.
    if not page.done and len(page.items) < (size if first is None else first):
        start, end = (page.cursor, end) if first is None else (start, page.cursor)
    return {
        "edges": [{"node": node(item) if node else item, "cursor": item.cursor} for item in items],
        "pageInfo": {
            "hasPreviousPage": last is not None and (len(page.items) > last or not page.done),
            "hasNextPage": first is not None and (len(page.items) > first or not page.done),
            "startCursor": start,
            "endCursor": end,
        },
        "totalCount": page.info.total if page.info else None,
    }
