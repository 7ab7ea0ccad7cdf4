"""A plain page from classic reads, which cost a server far less than the script does.

One ZRANGE from the cursor's score also returns the part of the cursor's tie that was already seen, so it
reads a few rows to spare and drops those. In a longer tie the page is found by rank instead. Ranks shift
under writes, so a listing is used only if it shows by itself that it covers the page.
"""

from bisect import bisect_left
from typing import Any

from .._errors import RefusalError
from .._page import Item, Page
from . import cursor
from .call import Call
from .order import Bound, Entry
from .rounds import Plan, Request, ask, read
from .rows import RawPage, columns
from .spec import LIMITS
from .window import Query, Window

_PLAIN_OPTIONS = {"CURSOR", "BEFORE", "UNTIL", "COUNT", "REV", "MIN", "MAX", "PIN", "WITHSCORES"}
_SPARE_ROWS = 10
_MOST_SEARCHES = 12
_MAX_PAGE_BYTES = LIMITS["maxPageBytes"]


def obstacle(call: Call) -> str | None:
    """What keeps a call from being plain."""
    if (
        call.options.keys() <= _PLAIN_OPTIONS
        and not call.filters
        and not call.patterns
        and len(call.keys) == 1
    ):
        return None
    others = [option for option in call.options if option not in _PLAIN_OPTIONS]
    others += [each.test if each.pattern is None else "WHERE" for each in call.filters]
    return others[0] if others else "GET" if call.patterns else "several keys"


def page(call: Call, may_search: bool) -> Plan[RawPage | None]:
    """None if the cursor is deep in a tie, and it may not search that."""
    query = Query.of(call)
    window, pin, wanted = query.window, query.pin, query.size + 1
    length = wanted + (_SPARE_ROWS if window.start else 0)
    needs_pin = "PIN" in call.options and pin is None
    highest = [_by_score(call, Window(window.range, None, None, descending=True), 1)] if needs_pin else []
    *pins, listing = map(_entries, (yield from ask(*highest, _by_score(call, window, length))))
    if needs_pin:
        if not pins[0]:
            return Page([], None, None, "native")
        pin = pins[0][0][0]
        window = window._replace(range=window.range.up_to(pin))

    entries = _first_entries(listing, length, window, wanted)
    if entries is None and may_search:
        entries = yield from _search(call, window, wanted)
    if entries is None:
        return None
    shown = entries[: query.size]
    if sum([len(member) for _, member in shown]) > _MAX_PAGE_BYTES:
        raise RefusalError(f"the memory for this page exceeds zpage.max-page-bytes ({_MAX_PAGE_BYTES})")
    edge = cursor.encode(cursor.Cursor(shown[-1], query.rev, pin)) if len(entries) > len(shown) else None
    has_scores = "WITHSCORES" in call.options
    rows = [Item(member, score if has_scores else None) for score, member in shown]
    return Page(rows[::-1] if query.is_backward else rows, edge, None, "native")


def _read(call: Call, name: str, *args: bytes | int) -> Request:
    request = read(name, call.keys[0], *args)
    return request._replace(read_only=False) if call.on_primary else request


def _by_score(call: Call, window: Window, length: int) -> Request:
    scores = window.range.starting_at(window.start[0], window.descending) if window.start else window.range
    low, high = scores.starting_at(window.until[0], not window.descending) if window.until else scores
    ends = (high.text(), low.text(), b"REV") if window.descending else (low.text(), high.text())
    return _read(call, "ZRANGE", *ends, b"BYSCORE", b"LIMIT", 0, length, b"WITHSCORES")


def _entries(reply: list[Any]) -> list[Entry]:
    return list(zip(*columns(reply), strict=True))


def _first_entries(listing: list[Entry], asked: int, window: Window, wanted: int) -> list[Entry] | None:
    """The window's first entries, from a listing that starts no later. None if it ends too soon."""
    start = next((at for at, entry in enumerate(listing) if not window.is_behind(entry)), len(listing))
    ends_here = bool(listing) and window.is_beyond(listing[-1])
    entries = listing[start : bisect_left(listing, True, key=window.is_beyond) if ends_here else None]
    return entries if len(entries) >= wanted or len(listing) < asked or ends_here else None


def _search(call: Call, window: Window, wanted: int) -> Plan[list[Entry]]:
    """Bisects the cursor's tie by rank. Where writes move the tie meanwhile, it reads more widely."""
    for attempt in range(_MOST_SEARCHES):
        margin = _SPARE_ROWS << attempt
        low, high, rank = yield from _ranks(call, window)
        guess = rank if rank is not None and low <= rank <= high else (low + high) // 2
        while low <= high:
            first, length = max(guess - margin, 0), wanted + 2 * margin
            order = [b"REV"] * window.descending
            (reply,) = yield from ask(_read(call, "ZRANGE", first, first + length - 1, *order, b"WITHSCORES"))
            listing = _entries(reply)
            if first > 0 and not (listing and window.is_behind(listing[0])):
                high = first
            elif (entries := _first_entries(listing, length, window, wanted)) is not None:
                return entries
            else:
                low = max(guess + 1, first + sum(map(window.is_behind, listing)))
            guess = (low + high) // 2
    raise RefusalError("the cursor's tie changes too fast to be searched with classic reads, so try again")


def _ranks(call: Call, window: Window) -> Plan[tuple[int, int, int | None]]:
    """Where the tie at the window's start begins and ends, and the rank of the cursor's member."""
    score, member = window.start or (window.range.high.score, b"")
    ends = Bound(score, is_exclusive=True).text(), Bound(score).text()
    counts = [(end, b"inf") if window.descending else (b"-inf", end) for end in ends]
    low, high, rank = yield from ask(
        *(_read(call, "ZCOUNT", *bounds) for bounds in counts),
        _read(call, "ZREVRANK" if window.descending else "ZRANK", member),
    )
    return low, high, rank
