"""Finds the entries that land behind a follower, where the server has no history to tell of them.

The follower remembers what it has delivered lately, and reads that part of the keys again to see what is new.
Reading all of it at each poll would cost too much. So it counts that part first, and reads only the stretches
whose count has changed. A removal can hide an arrival from a count, so each stretch is also read at a notice
that nothing else explains, once in `seconds` unless the keys are quiet, and just before it is forgotten.
"""

import time
from collections.abc import Callable
from math import inf

from . import cursor
from .call import Call
from .order import EVERYTHING, Bound, Entry
from .pacing import Hint
from .rounds import Plan, read, successes
from .rows import RawPage, Row, entry_of
from .spec import kind_of
from .stretches import FEWEST_REMEMBERED, MOST_REMEMBERED, Stretch, Stretches
from .window import Window

_READ_ROWS = 250
# At its start it takes in the cursor's whole tie, up to this many entries.
_MOST_AT_START = 5000
# A follower that has not caught up looks back this much later.
_BUSY_SECONDS = 1


class LookBack:
    def __init__(
        self, serve: Callable[[Call], Plan[RawPage]], call: Call, seconds: float, interval: float
    ) -> None:
        self._serve, self._seconds, self._interval = serve, seconds, interval
        self._call = call.changed(FOLLOW=None, WITHINFO=None, WITHCURSORS=None)
        self._descending, self._rows_of_a_read = call.is_descending, _READ_ROWS
        self._memory = Stretches(None, self._descending, time.monotonic())
        self._looked_at, self.has_gap, self.owes_look = 0.0, False, False
        # The keys may have been written until this time.
        self._written_at = 0.0
        # These two say what has come since the last look.
        self._has_notice = self._has_rows = False
        # The latest count took in this whole tie, also those of its entries that lay ahead of the follower.
        self._counted_tie: float | None = None
        # The server may yet deliver these entries, which a look after a gap has found first.
        self._found: set[Entry] = set()
        self.late: list[Row] = []
        """The follower takes its late entries from here. They outlast a look that fails."""

    def start(self, position: Entry) -> Plan[list[Row]]:
        """The entries just behind the first position count as delivered. It gives them, and the one at it."""
        rows: list[Row] = []
        window, is_cut = Window(EVERYTHING, position, None, not self._descending), False
        while window.start and (is_cut or (window.start[0] == position[0] and len(rows) < _MOST_AT_START)):
            batch, start = yield from self._read(window, FEWEST_REMEMBERED)
            rows, window = rows + batch, window._replace(start=start)
            is_cut = len(batch) == self._rows_of_a_read and len(rows) < FEWEST_REMEMBERED
        after = entry_of(rows[0]) if rows else window.start
        ahead, _ = yield from self._read(Window(EVERYTHING, after, None, self._descending), 1)
        now = time.monotonic()
        self._memory = Stretches(window.start, self._descending, now)
        for entry in (*map(entry_of, reversed(rows)), position):
            self._memory.add(self._memory.all[0], entry, now)
        return rows[::-1] + [row for row in ahead if entry_of(row) == position]

    def hear(self, hint: Hint) -> None:
        self._has_notice |= hint is Hint.WRITTEN
        if hint is not Hint.QUIET:
            self._written_at = time.monotonic()

    def take_in(self, rows: list[Row], has_gap: bool) -> list[Row]:
        """Remembers the rows of the follower's own page, and gives those that it has not had yet."""
        now, rows = time.monotonic(), [row for row in rows if entry_of(row) not in self._found]
        for entry in map(entry_of, rows):
            stretch = self._memory.holder_of(entry)
            if stretch and self._memory.add(stretch, entry, now) and stretch.count is not None:
                stretch.count += entry[0] != self._counted_tie
        self.has_gap |= has_gap
        self._has_rows |= bool(rows)
        return rows

    def look(self, position: Entry, has_history: bool, is_caught_up: bool) -> Plan[None]:
        now, memory = time.monotonic(), self._memory
        if is_caught_up and not self.has_gap:
            self._found.clear()
        is_due = now >= self._looked_at + self._interval + (0 if is_caught_up else _BUSY_SECONDS)
        if not (is_due or self.has_gap or len(memory) > MOST_REMEMBERED):
            self.owes_look = not has_history and self._looked_at <= self._written_at
            return
        memory.split()
        is_current = has_history and not self.has_gap
        if not (has_history or self.has_gap) and (yield from self._read_changed(position, now)):
            is_current = self._has_rows or bool(self.late) or not self._has_notice
        if not is_current:
            for stretch in memory.all:
                yield from self._read_again(stretch, position, now)
            self._found |= set(map(entry_of, self.late)) if has_history else set()
            self.has_gap = False
        while memory.all[0].read_at <= now - self._seconds or len(memory) > MOST_REMEMBERED:
            if not (yield from self._forget(position, has_history, now)):
                break
        for stretch in memory.all:
            if stretch.read_at <= min(now - self._seconds, self._written_at) and not has_history:
                yield from self._read_again(stretch, position, now)
                stretch.read_at = now
        self._looked_at = now
        self.owes_look = self._has_notice = self._has_rows = False

    def _read_changed(self, position: Entry, now: float) -> Plan[bool]:
        """Goes back from the newest stretch until the rest has its old count. False if it may not count."""
        stretches, first = list(self._memory.all), self._memory.all[0].first
        total = yield from self._count(first, Bound(position[0]))
        while stretches and total is not None:
            counts = [stretch.count for stretch in stretches]
            if None not in counts and total == sum(filter(None, counts)):
                break
            stretch = stretches.pop()
            rest = (
                (yield from self._count(first, Bound(stretch.first or 0, is_exclusive=True)))
                if stretches
                else 0
            )
            if rest is not None and total - rest != stretch.count:
                yield from self._read_again(stretch, position, now)
                stretch.count, self._counted_tie = total - rest, position[0]
            total = rest
        return total is not None

    def _forget(self, position: Entry, has_history: bool, now: float) -> Plan[bool]:
        """Forgets what it may of the oldest stretch, after a last read. Says whether that was all of it."""
        memory, oldest = self._memory, self._memory.all[0]
        expired, count = memory.expired(now - self._seconds), None
        is_all = len(expired) == len(oldest.entries) and oldest.until is not None
        if expired and not is_all and not has_history:
            end = Bound(oldest.until[0], is_exclusive=True) if oldest.until else Bound(position[0])
            count = yield from self._count(expired[-1][0], end)
        if not has_history and (expired or oldest.read_at <= self._written_at):
            yield from self._read_again(oldest, position, now)
        oldest.read_at = now
        if is_all:
            del memory.all[0]
        elif expired:
            memory.forget_through(expired[-1])
            oldest.count, self._counted_tie = count, position[0]
        return is_all

    def _count(self, first: float | None, end: Bound) -> Plan[int | None]:
        """The keys' entries from the score `first` to `end`. It is None if the user may not run ZCOUNT."""
        start = Bound((inf if self._descending else -inf) if first is None else first)
        ends = (end.text(), start.text()) if self._descending else (start.text(), end.text())
        replies = yield [
            read("ZCOUNT", key, *ends)._replace(read_only=False) for key in dict.fromkeys(self._call.keys)
        ]
        return None if "unavailable" in map(kind_of, replies) else sum(successes(replies))

    def _read_again(self, stretch: Stretch, position: Entry, now: float) -> Plan[None]:
        window = Window(EVERYTHING, stretch.after, stretch.until or position, self._descending)
        while True:
            rows, start = yield from self._read(window, _READ_ROWS)
            for row in rows:
                if self._memory.holder_of(entry_of(row)) is stretch and self._memory.add(
                    stretch, entry_of(row), now
                ):
                    self.late.append(row)
            if not start:
                break
            window = window._replace(start=start)

    def _read(self, window: Window, rows: int) -> Plan[tuple[list[Row], Entry | None]]:
        """One page in the order of the window, and where the next one starts."""
        call = window.cursors_for(self._call)
        try:
            page = yield from self._serve(call.changed(COUNT=min(rows, self._rows_of_a_read)))
        except Exception as error:
            if kind_of(error) != "overLimit" or self._rows_of_a_read == 1:
                raise
            self._rows_of_a_read //= 2
            return (yield from self._read(window, rows))
        ordered = page.items[::-1] if "BEFORE" in call.options else page.items
        return ordered, cursor.decode(page.cursor).entry if page.cursor else None
