"""What a call's options say, for the pages that the planner cuts itself.

No server checks these options, so they are checked here, with the module's words and default limits.
"""

import re
from typing import NamedTuple

from .._errors import RefusalError, quoted
from . import cursor
from .call import Call
from .cursor import Cursor
from .order import EVERYTHING, Entry, Range, precedes
from .spec import LIMITS, OPTIONS

_INTEGER = re.compile(rb"0|-?[1-9]\d{0,18}")


class Window(NamedTuple):
    """The part of the range that lies between a call's cursors."""

    range: Range
    start: Entry | None
    until: Entry | None
    descending: bool
    """Whether the walk goes to lower scores."""

    def is_behind(self, entry: Entry) -> bool:
        if self.start and not precedes(self.start, entry, self.descending):
            return True
        return self.range.is_above(entry[0]) if self.descending else self.range.is_below(entry[0])

    def is_beyond(self, entry: Entry) -> bool:
        if self.until and not precedes(entry, self.until, self.descending):
            return True
        return self.range.is_below(entry[0]) if self.descending else self.range.is_above(entry[0])

    def cursors_for(self, call: Call) -> Call:
        """The call with this window's cursors in place of its own."""
        rev = "REV" in call.options
        start, until = (at and cursor.encode(Cursor(at, rev)) for at in (self.start, self.until))
        if self.descending == rev:
            return call.changed(CURSOR=start, BEFORE=None, UNTIL=until)
        return call.changed(CURSOR=None, BEFORE=start or "0", UNTIL=until)

    def applied_to(self, call: Call, count: int) -> Call:
        """The call that reads the first `count` entries of this window."""
        low, high = self.range
        return self.cursors_for(call).changed(
            MIN=None if low == EVERYTHING.low else low.text(),
            MAX=None if high == EVERYTHING.high else high.text(),
            COUNT=count,
        )


class Query(NamedTuple):
    window: Window
    rev: bool
    pin: float | None
    """This is the pin that the call's cursor carries."""
    snapshot: str | None
    """This is the call's cursor that names its snapshot."""
    offset: int
    size: int
    max_scan: int

    @classmethod
    def of(cls, call: Call) -> "Query":
        options, rev, follows = call.options, "REV" in call.options, "FOLLOW" in call.options
        _check_combination(call)
        given = "" if call.is_from_now else call.text(call.start_option)
        start, until = _position(given, rev), _position(call.text("UNTIL"), rev)
        snapshot = given if start and start.is_snapshot and not follows else None
        if snapshot and "SNAPSHOT" not in options:
            raise cursor.invalid(given, "it belongs to a snapshot: add SNAPSHOT")
        pin = start.pin if start and not follows else None
        scores = Range.parse(options.get("MIN"), options.get("MAX")).up_to(pin)
        return cls(
            Window(
                scores, start.entry if start else None, until.entry if until else None, call.is_descending
            ),
            rev,
            pin,
            snapshot if cursor.is_blank(call.text("ASOF")) else call.text("ASOF"),
            whole_number("OFFSET", options["OFFSET"]) if "OFFSET" in options else 0,
            _amount(call, "COUNT", LIMITS["defaultCount"], "max-count", LIMITS["maxCount"]),
            _amount(call, "MAXSCAN", LIMITS["defaultMaxScan"], "max-scan", LIMITS["maxScan"]),
        )

    @property
    def is_backward(self) -> bool:
        return self.window.descending != self.rev


def _position(text: str, rev: bool) -> Cursor | None:
    return None if cursor.is_blank(text) else cursor.decode(text, rev)


def _check_combination(call: Call) -> None:
    for option in call.options:
        for other in OPTIONS[option]["conflicts"]:
            if other in call.options:
                raise RefusalError(f"syntax error, {option} cannot be used with {other}")
        if len(call.keys) > 1 and OPTIONS[option]["keys"] == "one":
            raise RefusalError(f"syntax error, {option} cannot be used with ZMPAGE")
    for option, needed in (("LAG", "DUE"), ("ASOF", "SNAPSHOT")):
        if option in call.options and needed not in call.options:
            raise RefusalError(f"syntax error, {option} needs {needed}")


def whole_number(option: str, text: bytes, lowest: int = 0) -> int:
    if not _INTEGER.fullmatch(text) or not lowest <= int(text) < 1 << 63:
        raise RefusalError(f"value is not an integer or out of range, got {quoted(text)} for {option}")
    return int(text)


def _amount(call: Call, option: str, default: int, setting: str, limit: int) -> int:
    if option not in call.options:
        return default
    amount = whole_number(option, call.options[option], lowest=-1 << 63)
    if amount < 1:
        raise RefusalError(f"{option.lower()} should be greater than 0")
    if amount > limit:
        raise RefusalError(f"{option} exceeds zpage.{setting} ({limit})")
    return amount
