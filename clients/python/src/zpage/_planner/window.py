"""What a call's options say, for the pages that the planner cuts itself.

No server checks these options, so they are checked here, with the module's words and default limits.
"""

import re
from typing import NamedTuple

from .._errors import RefusalError, quoted
from . import cursor
from .call import Call
from .order import Bound, Entry, Range, precedes

_CONFLICTS = {
    "CURSOR": ("BEFORE", "AROUND"),
    "BEFORE": ("AROUND",),
    "AROUND": ("UNTIL", "OFFSET", "FOLLOW"),
    "UNTIL": ("FOLLOW",),
    "OFFSET": ("FOLLOW",),
    "PIN": ("FOLLOW",),
}
_INTEGER = re.compile(rb"0|-?[1-9]\d{0,18}")


class Window(NamedTuple):
    """The part of the range that lies between a call's cursors."""

    range: Range
    start: Entry | None
    until: Entry | None
    descending: bool
    """The way that the walk goes, which with `before` is the reverse of display order."""

    def is_behind(self, entry: Entry) -> bool:
        if self.start and not precedes(self.start, entry, self.descending):
            return True
        return self.range.is_above(entry[0]) if self.descending else self.range.is_below(entry[0])

    def is_beyond(self, entry: Entry) -> bool:
        if self.until and not precedes(entry, self.until, self.descending):
            return True
        return self.range.is_below(entry[0]) if self.descending else self.range.is_above(entry[0])


class Query(NamedTuple):
    window: Window
    rev: bool
    pin: float | None
    """The one that the cursor carries."""
    is_from_now: bool
    offset: int
    size: int
    max_scan: int

    @classmethod
    def of(cls, call: Call) -> "Query":
        options, rev = call.options, "REV" in call.options
        _check_conflicts(call)
        given = options.get(call.start_option, b"")
        is_from_now = "FOLLOW" in options and given.strip() == b"$"
        start = _position(b"" if is_from_now else given, rev, resumes_walk="FOLLOW" not in options)
        until = _position(options.get("UNTIL", b""), rev, resumes_walk=False)
        pin = start.pin if start and "FOLLOW" not in options else None
        offset = whole_number("OFFSET", options.get("OFFSET", b"0"))
        size = _amount("COUNT", options.get("COUNT", b"20"), "max-count", 10_000)
        low, high = (
            Bound.parse("MIN", options.get("MIN", b"-inf")),
            Bound.parse("MAX", options.get("MAX", b"inf")),
        )
        window = Window(
            Range(low, high).up_to(pin),
            start.entry if start else None,
            until.entry if until else None,
            descending=rev != ("BEFORE" in options),
        )
        max_scan = _amount("MAXSCAN", options.get("MAXSCAN", b"10000"), "max-scan", 100_000)
        return cls(window, rev, pin, is_from_now, offset, size, max_scan)

    @property
    def is_backward(self) -> bool:
        return self.window.descending != self.rev


def _position(text: bytes, rev: bool, resumes_walk: bool) -> cursor.Cursor | None:
    return None if cursor.is_blank(text) else cursor.decode(text, rev, resumes_walk)


def _check_conflicts(call: Call) -> None:
    for option, others in _CONFLICTS.items():
        for other in others:
            if option in call.options and other in call.options:
                raise RefusalError(f"syntax error, {option} cannot be used with {other}")
    for option in ("AROUND", "WITHRANKS"):
        if option in call.options and len(call.keys) > 1:
            raise RefusalError(f"syntax error, {option} cannot be used with ZMPAGE")


def whole_number(option: str, text: bytes, lowest: int = 0) -> int:
    if not _INTEGER.fullmatch(text) or not lowest <= int(text) < 1 << 63:
        raise RefusalError(f"value is not an integer or out of range, got {quoted(text)} for {option}")
    return int(text)


def _amount(option: str, text: bytes, setting: str, limit: int) -> int:
    amount = whole_number(option, text, lowest=-1 << 63)
    if amount < 1:
        raise RefusalError(f"{option.lower()} should be greater than 0")
    if amount > limit:
        raise RefusalError(f"{option} exceeds zpage.{setting} ({limit})")
    return amount
