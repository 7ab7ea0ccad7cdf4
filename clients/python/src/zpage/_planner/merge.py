"""Merges lanes, each of which is the keys of one slot.

Reading a whole page from every lane would move far too much. So each lane is first asked for a few rows.
A lane whose rows reach past the last of the best so far can add nothing, and the rest are asked again.
Only the best rows are kept, so memory grows with the lanes and the page, and not with their product.
"""

from collections.abc import Callable
from math import ceil
from typing import NamedTuple

from . import cursor
from .call import FLAG, Call
from .order import Entry, precedes
from .rounds import Plan, together
from .rows import RawPage, Row, entry_of
from .window import Window


class Batch(NamedTuple):
    rows: list[Row]
    """They are in the order of the walk."""
    reached: Entry | None
    """Every entry up to this position has been seen. It is None at the end of the window."""
    has_stalled: bool = False
    """A lane has run out of budget there."""


class Lanes(NamedTuple):
    calls: list[Call]
    """A call for each lane, with its keys and filters, but no range, cursor or count."""
    serve: Callable[[Call], Plan[RawPage]]
    most_rows: int
    """No command asks for more rows than this."""

    def read(self, window: Window, wanted: int) -> Plan[Batch]:
        """The window's first entries: `wanted` of them, unless it ends or a lane runs out of budget."""
        rows: list[Row] = []
        stall: Entry | None = None
        needed: list[tuple[Call, Entry | None]] = [(lane, window.start) for lane in self.calls]
        is_first_round, has_more, descending = len(self.calls) > 1, False, window.descending
        while needed:
            share = min(wanted, self.most_rows, max(2, ceil(2 * wanted / len(needed))))
            pages = yield from together(
                self.serve(_from(window, at, is_first_round and not lane.is_filtered).applied_to(lane, share))
                for lane, at in needed
            )
            unfinished = []
            for (lane, _), page in zip(needed, pages, strict=True):
                for row in page.items:
                    row.keys = row.keys or lane.keys[:1]
                rows += (row for row in page.items if not window.is_behind(entry_of(row)))
                if page.cursor and len(page.items) == share:
                    reached = (min if descending else max)(map(entry_of, page.items))
                    unfinished.append((lane, window.start if window.is_behind(reached) else reached))
                elif page.cursor:
                    reached = cursor.decode(page.cursor).entry
                    stall = reached if stall is None or precedes(reached, stall, descending) else stall
            merged = _best(rows, stall, descending)
            rows = merged[:wanted]
            edge = entry_of(rows[-1]) if len(rows) == wanted else stall
            needed = [
                (lane, at) for lane, at in unfinished if not (at and edge) or precedes(at, edge, descending)
            ]
            has_more = has_more or len(merged) > wanted or len(needed) < len(unfinished)
            is_first_round = False
        if len(rows) == wanted and (has_more or stall):
            return Batch(rows, entry_of(rows[-1]))
        return Batch(rows, stall, stall is not None)

    def first(self, window: Window) -> Plan[Entry | None]:
        """The first entry of a window, whether or not it passes the lanes' filters."""
        kept = {name: value for name, value in self.calls[0].options.items() if name in ("SNAPSHOT", "ASOF")}
        bare = [
            Call(lane.keys, kept | {"WITHSCORES": FLAG}, on_primary=lane.on_primary) for lane in self.calls
        ]
        rows = (yield from self._replace(calls=bare).read(window, 1)).rows
        return entry_of(rows[0]) if rows else None


def _from(window: Window, at: Entry | None, by_score: bool) -> Window:
    """With `by_score` it starts with the whole tie of `at`, as a bound is much shorter than a cursor."""
    scores, _, until, descending = window
    if at and by_score:
        return Window(scores.starting_at(at[0], descending), None, until, descending)
    return Window(scores, at, until, descending)


def _best(rows: list[Row], stall: Entry | None, descending: bool) -> list[Row]:
    """The rows in order, with an entry that lanes share only once, and with none past `stall`."""
    merged: list[Row] = []
    for row in sorted(rows, key=entry_of, reverse=descending):
        if stall and precedes(stall, entry_of(row), descending):
            break
        if merged and entry_of(merged[-1]) == entry_of(row):
            merged[-1].keys += row.keys
        else:
            merged.append(row)
    return merged
