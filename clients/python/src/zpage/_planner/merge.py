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
from .order import Entry, Range, precedes
from .rounds import Plan, together
from .rows import RawInfo, RawPage, Row
from .window import Window


class Batch(NamedTuple):
    rows: list[Row]
    """They are in the order of the walk."""
    reached: Entry | None
    """Every entry up to this one has been seen. None at the end of the window."""
    is_out_of_budget: bool = False


class Lanes(NamedTuple):
    calls: list[Call]
    """A call for each lane, with its keys and filters, but no range, cursor or count."""
    serve: Callable[[Call], Plan[RawPage]]
    most_rows: int
    """No command asks for more."""

    def read(self, window: Window, wanted: int) -> Plan[Batch]:
        """The window's first entries: `wanted` of them, unless it ends or a lane runs out of budget."""
        rows: list[Row] = []
        stall: Entry | None = None
        needed: list[tuple[Call, Entry | None]] = [(lane, window.start) for lane in self.calls]
        is_first_round = len(self.calls) > 1
        while needed:
            share = min(wanted, self.most_rows, max(2, ceil(2 * wanted / len(needed))))
            calls = [
                _next_rows(lane, window._replace(start=at), share, is_first_round) for lane, at in needed
            ]
            pages = yield from together(map(self.serve, calls))
            unfinished = []
            for (lane, _), page in zip(needed, pages, strict=True):
                for row in page.rows:
                    row.keys = row.keys or lane.keys[:1]
                rows += (row for row in page.rows if not window.is_behind(row.entry))
                if page.cursor is None:
                    continue
                reached = cursor.decode(page.cursor).entry
                if len(page.rows) == share:
                    unfinished.append((lane, window.start if window.is_behind(reached) else reached))
                elif stall is None or precedes(reached, stall, window.descending):
                    stall = reached
            rows = _best(rows, stall, window.descending)[:wanted]
            edge = rows[-1].entry if len(rows) == wanted else stall
            needed = [
                (lane, at)
                for lane, at in unfinished
                if not (at and edge) or precedes(at, edge, window.descending)
            ]
            is_first_round = False
        return Batch(rows, rows[-1].entry) if len(rows) == wanted else Batch(rows, stall, stall is not None)

    def first(self, scores: Range, descending: bool, prefix: bytes | None = None) -> Plan[Entry | None]:
        """The first entry of a range, whether or not it passes the lanes' filters."""
        options = {"WITHSCORES": FLAG} if prefix is None else {"WITHSCORES": FLAG, "PREFIX": prefix}
        bare = [Call(lane.keys, options, on_primary=lane.on_primary) for lane in self.calls]
        return (yield from self._replace(calls=bare).read(Window(scores, None, None, descending), 1)).reached

    def last(self, window: Window, prefix: bytes | None) -> Plan[Entry | None]:
        """Where a follower has caught up. A prefix narrows a range of one score, as it does in the module."""
        last = yield from self.first(window.range, not window.descending)
        if last is None or prefix is None:
            return last
        first = yield from self.first(window.range, window.descending)
        if first and first[0] == last[0]:
            return (yield from self.first(window.range, not window.descending, prefix))
        return last

    def infos(self, window: Window) -> Plan[list[RawInfo]]:
        """Each lane's info at the window's start, with the way of the walk as its display order."""
        rev = FLAG if window.descending else None
        calls = [lane._replace(patterns=()).changed(REV=rev, WITHINFO=FLAG) for lane in self.calls]
        pages = yield from together(
            self.serve(_next_rows(call, window._replace(until=None), 1)) for call in calls
        )
        return [page.info for page in pages if page.info]


def _next_rows(lane: Call, window: Window, count: int, by_score: bool = False) -> Call:
    """With `by_score` it may start with the cursor's whole tie, as a bound is much shorter than a cursor."""
    rev, (scores, start, until, descending) = "REV" in lane.options, window
    if start and by_score and not lane.is_filtered:
        scores, start = scores.starting_at(start[0], descending), None
    start_text, until_text = (entry and cursor.encode(cursor.Cursor(entry, rev)) for entry in (start, until))
    return lane.changed(
        CURSOR=start_text if descending == rev else None,
        BEFORE=None if descending == rev else start_text or b"0",
        UNTIL=until_text,
        MIN=None if scores.low == Range().low else scores.low.text(),
        MAX=None if scores.high == Range().high else scores.high.text(),
        COUNT=b"%d" % count,
    )


def _best(rows: list[Row], stall: Entry | None, descending: bool) -> list[Row]:
    """In order, with an entry that lanes share only once, and with none past `stall`."""
    merged: list[Row] = []
    for row in sorted(rows, key=lambda row: row.entry, reverse=descending):
        if stall and precedes(stall, row.entry, descending):
            break
        if merged and merged[-1].entry == row.entry:
            merged[-1].keys += row.keys
        else:
            merged.append(row)
    return merged
