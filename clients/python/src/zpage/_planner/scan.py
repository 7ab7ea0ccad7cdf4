"""Walks the merged lanes in batches, and applies the filters that no server can, within `max_scan`."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

from .gaps import before_tie, furthest, past_dropped
from .lookups import Test
from .merge import Lanes
from .order import Entry
from .rounds import Plan
from .rows import Row, entry_of
from .window import Window


class Source(NamedTuple):
    """The entries that pass a call's filters."""

    lanes: Lanes
    tests: Sequence[Test]
    budget: int
    """The tests see at most this many entries in a scan."""


class Scan:
    def __init__(self, source: Source, window: Window, stalls: int = 1) -> None:
        """It gives up once the lanes have run out of budget `stalls` times."""
        self._source, self._window, self._stalls = source, window, stalls
        self._reached, self._examined = window.start, 0
        self._dropped: list[Entry] = []
        self.found: list[Row] = []
        self.has_ended = False

    def find(self, wanted: int) -> Plan[bool]:
        """Goes on until it has found that many rows in all, or more. False if its budget runs out first."""
        lanes, tests, budget = self._source
        while len(self.found) < wanted and not self.has_ended:
            size = wanted - len(self.found)
            if tests:
                # Batches double, so that a filter that passes little takes few rounds.
                size = min(max(size, self._examined), lanes.most_rows, budget - self._examined)
            if not size or not self._stalls:
                return False
            rows, self._reached, has_stalled = yield from lanes.read(
                self._window._replace(start=self._reached), size
            )
            self.has_ended, self._stalls = self._reached is None, self._stalls - has_stalled
            self._examined += len(rows)
            passing = rows
            for test in tests:
                passing = passing and list(compress(passing, (yield from test(passing))))
            self.found += passing
            if tests and rows:
                self._note_dropped(rows, passing)
        return True

    def resume(self) -> Plan[Entry | None]:
        """Where the walk goes on after all that was found. That is never on an entry that has failed."""
        if self.has_ended or self._dropped[-1:] != [self._reached]:
            return self._reached
        window = self._window
        if self.found:
            tie_start = before_tie(self._dropped[-1][0], window.descending)
            return furthest(window.descending, entry_of(self.found[-1]), tie_start)
        ahead = yield from self._source.lanes.first(window._replace(start=self._reached, until=None))
        return past_dropped(self._dropped, window.start, ahead, window.descending)

    def _note_dropped(self, rows: list[Row], passing: list[Row]) -> None:
        """It keeps the entries of the latest tie that have failed."""
        passed = set(map(entry_of, passing))
        failed = [*self._dropped, *(entry for entry in map(entry_of, rows) if entry not in passed)]
        self._dropped = [entry for entry in failed if entry[0] == rows[-1].score]
