"""The info of a page that the planner has put together. Its counts are right, or else None."""

from itertools import pairwise

from .._page import Info
from .call import FLAG
from .merge import Lanes
from .order import Range
from .rounds import Plan, together
from .rows import Row, entry_of
from .scan import Scan
from .selection import Selection, Selector
from .window import Window


def info_of(selector: Selector, window: Window, page: Selection) -> Plan[Info]:
    """It leaves the cursors to its caller."""
    call, query, source = selector
    at_end, covered = window._replace(start=page.end, until=None), sum(len(row.keys) for row in page.rows)
    has_behind, has_ahead = page.may_have_behind, page.may_have_ahead
    # The lanes count an entry once for each key that holds it, and know nothing of the planner's own tests.
    counts = yield from _sums(source.lanes, at_end)
    if counts:
        has_behind, has_ahead = has_behind and counts[1] > covered, has_ahead and counts[0] > counts[1]
    adds_up = "DISJOINT" in call.options and "DISTINCT" not in call.options

    def weight(rows: list[Row]) -> int:
        return sum(len(row.keys) for row in rows) if adds_up else len(rows)

    if counts and (source.tests or (not adds_up and (yield from _overlap(source.lanes, window.range)))):
        scan = Scan(source, at_end._replace(start=None))
        if counts[0] <= query.max_scan:
            yield from scan.find(query.max_scan + 1)
        passed = [row for row in scan.found if at_end.is_behind(entry_of(row))]
        counts = (weight(scan.found), weight(passed)) if scan.has_ended else None

    total = offset = None
    if counts:
        # Entries may have gone since the page was read.
        behind, ahead = max(counts[1] - weight(page.rows), 0), counts[0] - counts[1]
        total, offset = behind + weight(page.rows) + ahead, ahead if query.is_backward else behind
        has_behind, has_ahead = behind > 0, ahead > 0
    has_prev, has_next = (has_ahead, has_behind) if query.is_backward else (has_behind, has_ahead)
    return Info(total, offset, None, None, has_prev, has_next)


def _sums(lanes: Lanes, window: Window) -> Plan[tuple[int, int] | None]:
    """Counts the lanes' entries in the range, and how many of them lie behind the window."""
    options = {"REV": FLAG if window.descending else None, "WITHINFO": FLAG, "DISTINCT": None}
    calls = (
        lane._replace(patterns=()).changed(**options, DISJOINT=FLAG if len(lane.keys) > 1 else None)
        for lane in lanes.calls
    )
    pages = yield from together(lanes.serve(window.applied_to(call, 1)) for call in calls)
    infos = [page.info for page in pages if page.info and page.info.total is not None]
    if len(infos) < len(pages):
        return None
    return sum(info.total or 0 for info in infos), sum(info.offset or 0 for info in infos)


def _overlap(lanes: Lanes, scores: Range) -> Plan[bool]:
    """Whether two keys may overlap in score. Keys that do not can share no entry."""
    keys = [lanes._replace(calls=[lane._replace(keys=(key,))]) for lane in lanes.calls for key in lane.keys]
    ends = yield from together(
        key.read(Window(scores, None, None, descending), 1) for key in keys for descending in (False, True)
    )
    pairs = zip(ends[::2], ends[1::2], strict=True)
    extents = sorted((low.rows[0].score, high.rows[0].score) for low, high in pairs if low.rows and high.rows)
    return any(end.has_stalled for end in ends) or any(a[1] >= b[0] for a, b in pairwise(extents))
