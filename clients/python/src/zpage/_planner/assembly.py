"""A page that no single command can give: one across slots, or one with `keep`.

It is put together from many reads, between which others write. It is still exact for every entry that
stays, since each read starts from a position in the order and never from a rank.
"""

from dataclasses import replace
from functools import partial

from .._errors import RefusalError, quoted
from .._page import Page, Way
from . import cursor
from .call import FLAG, Call, Filter
from .counts import info_of
from .layout import Layout, check_limits
from .lookups import Lookups, Test, check_pattern
from .merge import Lanes
from .order import NOTHING, Entry, Range
from .rounds import Plan, Request, ask, together
from .rows import RawPage, Row, entry_of
from .scan import Source
from .selection import Selector
from .spec import kind_of
from .ways import Ways
from .window import Query, Window, whole_number

_UNIT_MICROSECONDS = {b"S": 1e6, b"MS": 1e3, b"US": 1.0}
# A command may ask for this many rows even if the page is smaller.
_BATCH_ROWS = 1000


def assemble(call: Call, layout: Layout, ways: Ways) -> Plan[RawPage]:
    """If a server's limits refuse the batches or the lists that save rounds, it does without them."""
    assembly = _Assembly(call, layout, ways)
    try:
        return (yield from assembly.page(is_frugal=False))
    except Exception as error:
        if kind_of(error) != "overLimit":
            raise
    return (yield from assembly.page(is_frugal=True))


class _Assembly:
    def __init__(self, call: Call, layout: Layout, ways: Ways) -> None:
        self._call, self._layout, self._ways = call, layout, ways
        self._query = Query.of(call)
        self._keys = list(dict.fromkeys(call.keys))
        self._lookups = Lookups(self._serve)
        self._used: set[Way] = set()
        # No lane reads these GET patterns, so the pager must.
        self._patterns = () if layout.serves_values(call) else call.patterns
        check_limits(call)
        for pattern in self._patterns:
            check_pattern("GET", pattern)
        if "SNAPSHOT" in call.options and len(layout.lanes) > 1:
            raise RefusalError("SNAPSHOT needs all the paged keys in one slot")

    def page(self, is_frugal: bool) -> Plan[RawPage]:
        layout, query = self._layout, self._query
        most_listed = -1 if is_frugal or layout.is_native else query.max_scan // len(self._keys)
        filters = yield from together(self._prepare(each, most_listed) for each in self._call.filters)
        call = self._call._replace(
            filters=tuple(filters), patterns=() if self._patterns else self._call.patterns
        )
        if layout.is_one_command(call):
            page = yield from self._serve(call)
            yield from self._lookups.add_values(self._patterns, page.items)
            return page

        # A long list is not worth sending to every lane.
        is_split = len(layout.lanes) > 1
        long = [
            each for each in filters if is_split and each.has_list and len({*each.operands}) > most_listed
        ]
        call, scores = yield from self._fix_snapshot(call)
        lane_calls = layout.lane_calls(
            call._replace(filters=tuple(each for each in filters if each not in long))
        )
        lanes = Lanes(lane_calls, self._serve, query.size if is_frugal else max(query.size, _BATCH_ROWS))
        scores, pin = yield from self._fix_range(lanes, scores)

        tests: list[Test] = [
            self._lookups.test_of(each) for each in filters if each in long or not layout.is_served(each)
        ]
        budget = query.max_scan
        if "DISTINCT" in call.options and is_split:
            tests.append(partial(self._lookups.test_distinct, self._keys, scores, query.rev))
            # An entry is then looked up in each key, and counts that often, as it does in the module.
            budget = max(budget // len(self._keys), 1)
        if call.keep:
            tests.append(self._test_keep)
        selector = Selector(call, query, Source(lanes, tests, budget))
        return (yield from self._finish(selector, query.window._replace(range=scores), pin))

    def _serve(self, call: Call) -> Plan[RawPage]:
        page = yield from self._ways.serve(call)
        self._used.add(page.way)
        return page

    def _prepare(self, condition: Filter, most_listed: int) -> Plan[Filter]:
        if self._layout.is_served(condition):
            return condition
        return (yield from self._lookups.prepare(condition, most_listed))

    def _test_keep(self, rows: list[Row]) -> Plan[list[bool]]:
        yield from self._lookups.add_values(self._patterns, rows)
        return [bool(self._call.keep and self._call.keep(self._in_key_order(row))) for row in rows]

    def _fix_snapshot(self, call: Call) -> Plan[tuple[Call, Range]]:
        """ASOF makes all reads use one snapshot. Empty keys give no name for it, and need none."""
        name, scores = self._query.snapshot, self._query.window.range
        if "SNAPSHOT" in call.options and not name:
            opening = Call(call.keys, {"SNAPSHOT": FLAG, "COUNT": b"1", "WITHCURSORS": FLAG}, on_primary=True)
            rows = (yield from self._serve(opening)).items
            name, scores = (rows[0].cursor, scores) if rows else (None, NOTHING)
        return call.changed(ASOF=name), scores

    def _fix_range(self, lanes: Lanes, scores: Range) -> Plan[tuple[Range, float | None]]:
        """Applies DUE and PIN, which must be the same for all lanes."""
        pin, options = self._query.pin, self._call.options
        if "DUE" in options:
            unit = _UNIT_MICROSECONDS.get(options["DUE"].upper())
            if not unit:
                raise RefusalError(f"syntax error, DUE takes S, MS or US, got {quoted(options['DUE'])}")
            lag = whole_number("LAG", options.get("LAG", b"0"))
            ((seconds, microseconds),) = yield from ask(Request("TIME", (), self._keys[0], read_only=False))
            scores = scores.up_to((int(seconds) * 1e6 + int(microseconds) - lag * 1e3) / unit)
        if "PIN" in options and pin is None:
            highest = yield from lanes.first(Window(scores, None, None, descending=True))
            pin = highest[0] if highest else None
        return scores.up_to(pin), pin

    def _in_key_order(self, row: Row) -> Row:
        if len(row.keys) > 1:
            holders = set(row.keys)
            row.keys = tuple(key for key in self._keys if key in holders)
        return row

    def _finish(self, selector: Selector, window: Window, pin: float | None) -> Plan[RawPage]:
        call = selector.call
        page = yield from selector.select(window)
        moment = cursor.decode(call.text("ASOF")).moment if "ASOF" in call.options else None

        def encode(entry: Entry) -> str:
            return cursor.encode(cursor.Cursor(entry, self._query.rev, pin, moment))

        rows = page.rows[::-1] if self._query.is_backward else page.rows
        if not call.keep:
            yield from self._lookups.add_values(self._patterns, rows)
        for row in map(self._in_key_order, rows):
            row.cursor = encode(entry_of(row)) if "WITHCURSORS" in call.options else None
        info = (yield from info_of(selector, window, page)) if "WITHINFO" in call.options else None
        if info and rows:
            info = replace(info, first=encode(entry_of(rows[0])), last=encode(entry_of(rows[-1])))
        way: Way = "script" if "script" in self._used else "native" if "native" in self._used else "module"
        return Page(rows, page.resume and encode(page.resume), info, way)
