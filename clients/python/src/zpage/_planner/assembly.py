"""A page that no single command can give: one across slots, or one with `keep`.

It is put together from many reads, between which others write. It is still exact for every entry that
stays, since each read starts from a position in the order and never from a rank.
"""

from functools import partial
from typing import NamedTuple

from .._errors import RefusalError, quoted
from . import cursor
from .call import Call, Filter
from .layout import Layout, check_limits
from .lookups import Lookups, check_pattern
from .merge import Lanes
from .order import Entry, precedes
from .rounds import Plan, Request, ask, together
from .rows import RawInfo, RawPage, Row, Way
from .scan import Scan, Test
from .ways import Ways
from .window import Query, Window, whole_number

_UNIT_MICROSECONDS = {b"S": 1e6, b"MS": 1e3, b"US": 1.0}
# A command may ask for this many rows even if the page is smaller.
_BATCH_ROWS = 100


class _Counts(NamedTuple):
    """The passing entries of the range. The numbers are None where the budget does not cover it."""

    total: int | None
    behind: int | None
    """Those that the walk has passed."""
    is_any_behind: bool
    centre: int | None = None
    """The index of the member of AROUND."""


def assemble(call: Call, layout: Layout, ways: Ways) -> Plan[RawPage]:
    """If a server's limits refuse the batches or the lists that save rounds, it does without them."""
    try:
        return (yield from _Assembly(call, layout, ways, is_frugal=False).page())
    except Exception as error:
        if "zpage.max-" not in str(error):
            raise
    return (yield from _Assembly(call, layout, ways, is_frugal=True).page())


class _Assembly:
    def __init__(self, call: Call, layout: Layout, ways: Ways, is_frugal: bool) -> None:
        self._call, self._layout, self._ways = call, layout, ways
        self._query = Query.of(call)
        self._keys = list(dict.fromkeys(call.keys))
        self._most_rows = self._query.size if is_frugal else max(self._query.size, _BATCH_ROWS)
        may_list = not is_frugal and ways.pinned != "native"
        self._most_listed = self._query.max_scan // len(self._keys) if may_list else -1
        self._lookups = Lookups(self._serve)
        self._used: set[Way] = set()
        self._patterns = () if layout.serves_values(call) else call.patterns
        self._is_distinct = "DISTINCT" in call.options
        self._tests: list[Test] = []
        self._lanes: Lanes

    def page(self) -> Plan[RawPage]:
        check_limits(self._call)
        for pattern in self._patterns:
            check_pattern("GET", pattern)
        filters = yield from together(map(self._prepare, self._call.filters))
        call = self._call._replace(filters=tuple(filters))
        own = [each for each in filters if not self._layout.is_served(each)]
        if len(self._layout.lanes) == 1 and not own and not call.keep:
            page = yield from self._serve(call._replace(patterns=()) if self._patterns else call)
            yield from self._lookups.add_values(self._patterns, page.rows)
            return page

        self._lanes = Lanes(self._layout.lane_calls(call), self._serve, self._most_rows)
        window, pin = yield from self._fix_range()
        self._tests = [partial(self._lookups.test, each) for each in own]
        if self._is_distinct and len(self._layout.lanes) > 1:
            self._tests.append(
                partial(self._lookups.test_distinct, self._keys, window.range, self._query.rev)
            )
        if call.keep:
            self._tests.append(self._test_keep)
        return (yield from self._cut(window, pin))

    def _serve(self, call: Call) -> Plan[RawPage]:
        page = yield from self._ways.serve(call)
        self._used.add(page.way)
        return page

    def _prepare(self, condition: Filter) -> Plan[Filter]:
        if self._layout.is_served(condition):
            return condition
        return (yield from self._lookups.prepare(condition, self._most_listed))

    def _test_keep(self, rows: list[Row]) -> Plan[list[bool]]:
        yield from self._lookups.add_values(self._patterns, rows)
        return [bool(self._call.keep and self._call.keep(self._in_key_order(row))) for row in rows]

    def _fix_range(self) -> Plan[tuple[Window, float | None]]:
        """Applies DUE and PIN, which must be the same for all lanes."""
        window, pin, options = self._query.window, self._query.pin, self._call.options
        if "DUE" in options:
            window = window._replace(range=window.range.up_to((yield from self._latest_due())))
        elif "LAG" in options:
            raise RefusalError("syntax error, LAG needs DUE")
        if "PIN" in options and pin is None:
            highest = yield from self._lanes.first(window.range, descending=True)
            pin = highest[0] if highest else None
        return window._replace(range=window.range.up_to(pin)), pin

    def _latest_due(self) -> Plan[float]:
        options = self._call.options
        unit = _UNIT_MICROSECONDS.get(options["DUE"].upper())
        if not unit:
            raise RefusalError(f"syntax error, DUE takes S, MS or US, got {quoted(options['DUE'])}")
        lag = whole_number("LAG", options.get("LAG", b"0"))
        ((seconds, microseconds),) = yield from ask(Request("TIME", (), self._keys[0], read_only=False))
        return (int(seconds) * 1e6 + int(microseconds) - lag * 1e3) / unit

    def _cut(self, window: Window, pin: float | None) -> Plan[RawPage]:
        options, skip = self._call.options, self._query.offset
        last = None
        if "FOLLOW" in options:
            last = yield from self._lanes.last(window, options.get("PREFIX"))
            window = window._replace(start=last) if self._query.is_from_now else window
        if "AROUND" in options:
            counts = yield from self._count(window)
            if counts.total is None:
                raise self._over_budget("AROUND")
            if counts.centre is None:
                return self._finish([], None, pin, counts, has_more=False)
            skip = max(0, min(counts.centre - (self._query.size - 1) // 2, counts.total - self._query.size))
        if skip:
            window = yield from self._skip(window, skip)
        counted = (yield from self._count(window)) if "WITHINFO" in options else None

        if "FOLLOW" in options:
            rows, edge, has_more = yield from self._take_through(window, last)
        else:
            rows, edge = yield from self._take(window)
            has_more = edge is not None or window.until is not None
        if not self._call.keep:
            yield from self._lookups.add_values(self._patterns, rows)
        return self._finish(rows, edge, pin, counted, has_more)

    def _scan(self, window: Window, spare: int = 0) -> Scan:
        # With DISTINCT an entry counts once for each key, as it does in the module.
        budget = self._query.max_scan // (len(self._keys) if self._is_distinct else 1)
        return Scan(self._lanes, self._tests, window, max(budget, 1) + spare)

    def _take(self, window: Window) -> Plan[tuple[list[Row], Entry | None]]:
        """The page's rows, and where the walk goes on."""
        scan, size = self._scan(window), self._query.size
        rows = yield from scan.take(size + 1)
        if len(rows) > size:
            return rows[:size], rows[size - 1].entry
        return rows, None if scan.has_ended else scan.window.start

    def _take_through(self, window: Window, last: Entry | None) -> Plan[tuple[list[Row], Entry | None, bool]]:
        """A follower's page, which stops at what was the last entry before any lane was read.

        Otherwise a new entry in a lane that is read late would move the cursor past an earlier one that
        came just after its own lane was read.
        """
        if last is None or window.is_behind(last):
            return [], window.start, False
        rows, edge = yield from self._take(
            window._replace(range=window.range.starting_at(last[0], not window.descending))
        )
        if edge is None and rows and precedes(last, rows[-1].entry, window.descending):
            last = rows[-1].entry
        return rows, edge or last, edge is not None

    def _skip(self, window: Window, skip: int) -> Plan[Window]:
        if skip > self._query.max_scan:
            raise self._over_budget("OFFSET")
        scan = self._scan(window._replace(until=None), spare=1)
        while skip and scan.can_go_on:
            rows = (yield from scan.step(min(skip, self._lanes.most_rows)))[:skip]
            window = window._replace(start=rows[-1].entry) if rows else window
            skip -= len(rows)
        if skip and not scan.has_ended:
            raise self._over_budget("OFFSET")
        return window

    def _count(self, window: Window) -> Plan[_Counts]:
        infos = yield from self._lanes.infos(window)
        unknown = _Counts(None, None, any(info.has_prev for info in infos))
        if any(info.total is None for info in infos):
            return unknown
        total = sum(info.total or 0 for info in infos)
        if not self._tests:
            return _Counts(total, sum(info.offset or 0 for info in infos), unknown.is_any_behind)
        if total > self._query.max_scan:
            return unknown

        scan = self._scan(window._replace(start=None, until=None), spare=1)
        total, behind, centre = 0, 0, None
        while scan.can_go_on:
            for row in (yield from scan.step(self._lanes.most_rows)):
                centre = total if row.member == self._call.options.get("AROUND") else centre
                total += self._copies(row)
                behind += self._copies(row) if window.is_behind(row.entry) else 0
        return _Counts(total, behind, behind > 0, centre) if scan.has_ended else unknown

    def _copies(self, row: Row) -> int:
        return 1 if self._is_distinct else len(row.keys)

    def _in_key_order(self, row: Row) -> Row:
        if len(row.keys) > 1:
            holders = set(row.keys)
            row.keys = tuple(key for key in self._keys if key in holders)
        return row

    def _over_budget(self, option: str) -> RefusalError:
        cause = f"needs more than MAXSCAN ({self._query.max_scan}) allows, raise that or page with a cursor"
        return RefusalError(f"{option} {cause}")

    def _finish(
        self, rows: list[Row], edge: Entry | None, pin: float | None, counts: _Counts | None, has_more: bool
    ) -> RawPage:
        def encode(entry: Entry) -> bytes:
            return cursor.encode(cursor.Cursor(entry, self._query.rev, pin))

        rows = rows[::-1] if self._query.is_backward else rows
        for row in map(self._in_key_order, rows):
            row.cursor = encode(row.entry) if "WITHCURSORS" in self._call.options else None
        info = None
        if counts and "WITHINFO" in self._call.options:
            first, last = (encode(rows[0].entry), encode(rows[-1].entry)) if rows else (None, None)
            info = self._info(counts, sum(map(self._copies, rows)), has_more)._replace(first=first, last=last)
        way: Way = "script" if "script" in self._used else "native" if "native" in self._used else "module"
        return RawPage(rows, edge and encode(edge), info, way)

    def _info(self, counts: _Counts, covered: int, has_more: bool) -> RawInfo:
        is_backward = self._query.is_backward
        if counts.total is None or counts.behind is None:
            has_prev, has_next = (
                (has_more, counts.is_any_behind) if is_backward else (counts.is_any_behind, has_more)
            )
            return RawInfo(None, None, None, None, has_prev, has_next)
        # Entries may have come since they were counted.
        total = max(counts.total, counts.behind + covered)
        offset = total - counts.behind - covered if is_backward else counts.behind
        return RawInfo(total, offset, None, None, offset > 0, offset + covered < total)
