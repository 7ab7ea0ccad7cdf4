"""A key as it was at one moment: from the server's history where it has one, and else from a copy."""

from itertools import count
from secrets import token_hex
from typing import Any

from .._errors import InvalidCallError, RefusalError
from .._page import Page
from . import cursor
from .call import FLAG, Call
from .order import EVERYTHING, NOTHING, Range
from .planner import Planner
from .rounds import Plan, Request, ask
from .rows import RawPage, with_cursors
from .slots import slot_of
from .spec import COPY_SCRIPT, kind_of


class Frozen:
    def __init__(self, planner: Planner, key: bytes, ttl: float) -> None:
        if planner.ways.pinned == "native":
            raise InvalidCallError("the native way only reads, so it cannot make a snapshot")
        if not 0.001 <= ttl <= 1e9:
            raise InvalidCallError("a snapshot's ttl must be from a millisecond to a billion seconds")
        self._planner, self._ttl = planner, b"%d" % (ttl * 1000)
        self._scores = EVERYTHING
        # It has either a cursor that names the server's snapshot, or the key of a copy.
        self._name: str | None = None
        self._copy: bytes | None = None
        self.key, self.size = key, 0

    def open(self, low: bytes | None, high: bytes | None, must_copy: bool) -> Plan[None]:
        try:
            self._scores = Range.parse(low, high)
            if must_copy or not (yield from self._open_in_history()):
                self._copy = _name_beside(self.key)
                ends = (self._scores.low.text(), self._scores.high.text())
                args = (COPY_SCRIPT, b"2", self._copy, self.key, *ends, self._ttl)
                ((self.size,),) = yield from ask(Request("EVAL", args, self.key, read_only=False))
        except Exception as error:  # noqa: BLE001  # Every error is raised again.
            self._planner.fail(error)

    def page(self, call: Call) -> Plan[Page[Any, Any]]:
        try:
            opened = self._planner.open(call)._replace(on_primary=True).changed(SNAPSHOT=None, ASOF=None)
            if not self.size:
                page = yield from self._planner.read(_within(opened, NOTHING))
            elif self._copy:
                page = yield from self._from_copy(opened, self._copy)
            else:
                page = yield from self._from_history(opened)
            return self._planner.present(page, call)
        except Exception as error:  # noqa: BLE001  # Every error is raised again.
            self._planner.fail(error)

    def close(self) -> Plan[None]:
        """A failure is ignored, since the copy also expires."""
        if self._copy:
            yield [Request("UNLINK", (self._copy,), self._copy, read_only=False)]

    def _first(self, **options: bytes | None) -> Plan[RawPage]:
        call = Call((self.key,), {}, on_primary=True).changed(
            SNAPSHOT=FLAG, ASOF=self._name, COUNT=1, **options
        )
        return self._planner.read(_within(call, self._scores))

    def _open_in_history(self) -> Plan[bool]:
        try:
            info = (yield from self._first(WITHINFO=FLAG)).info
        except Exception as error:
            if kind_of(error) != "noHistory":
                raise
            return False
        if info:
            self._name, self.size = info.first, info.total or 0
        return True

    def _from_history(self, call: Call) -> Plan[RawPage]:
        """It answers as a copy would: ranks start in the range, and cursors are mere positions."""
        page = yield from self._planner.read(
            _within(call, self._scores).changed(SNAPSHOT=FLAG, ASOF=self._name)
        )
        if "WITHRANKS" in call.options and self._scores != EVERYTHING:
            (first,) = (yield from self._first(WITHRANKS=FLAG, REV=call.options.get("REV"))).items
            for row in page.items:
                row.rank = (row.rank or 0) - (first.rank or 0)
        return with_cursors(page, lambda text: cursor.encode(cursor.decode(text)._replace(moment=None)))

    def _from_copy(self, call: Call, copy: bytes) -> Plan[RawPage]:
        page = yield from self._planner.read(call._replace(keys=(copy,)))
        # Nothing makes the copy again. So if it is there after the page was read, it was there throughout.
        if not (yield from ask(Request("PEXPIRE", (copy, self._ttl), copy, read_only=False)))[0]:
            raise RefusalError("snapshot lost, its copy expired, was evicted, or was lost in a failover")
        for row in page.items:
            row.keys = row.keys and (self.key,)
        return page


def _within(call: Call, scores: Range) -> Call:
    low, high = Range.parse(call.options.get("MIN"), call.options.get("MAX")).within(scores)
    return call.changed(MIN=low.text(), MAX=high.text())


def _name_beside(key: bytes) -> bytes:
    """A new name in the key's slot. It starts with the key, so that ACL patterns cover it."""
    slot, stem = slot_of(key), key + b":snapshot:" + token_hex(8).encode()
    names = (stem + b":%d" % number for number in count())
    return next(name for name in names if slot_of(name) == slot)
