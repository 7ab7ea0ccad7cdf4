"""Walks the merged lanes in batches, and applies the filters that no server can, within `max_scan`."""

from collections.abc import Callable, Sequence
from itertools import compress

from .merge import Lanes
from .rounds import Plan
from .rows import Row
from .window import Window

Test = Callable[[list[Row]], Plan[list[bool]]]


class Scan:
    def __init__(self, lanes: Lanes, tests: Sequence[Test], window: Window, budget: int) -> None:
        """`budget` is how many entries the tests may see."""
        self._lanes, self._tests, self._budget = lanes, tests, budget
        self._examined = 0
        self.window = window
        """Its start moves on with the scan."""
        self.has_ended = False
        self.is_out_of_budget = False

    @property
    def can_go_on(self) -> bool:
        return not self.has_ended and not self.is_out_of_budget

    def step(self, wanted: int) -> Plan[list[Row]]:
        """The rows of the next batch that pass. They may be more or fewer than `wanted`."""
        if self._tests:
            # Batches double, so that a filter that passes little takes few rounds.
            wanted = min(max(wanted, self._examined), self._lanes.most_rows, self._budget - self._examined)
        rows, reached, self.is_out_of_budget = yield from self._lanes.read(self.window, wanted)
        self.has_ended = reached is None
        self.window = self.window._replace(start=reached or self.window.start)
        self._examined += len(rows)
        if self._tests and not self.has_ended and self._examined >= self._budget:
            self.is_out_of_budget = True
        for test in self._tests:
            if rows:
                rows = list(compress(rows, (yield from test(rows))))
        return rows

    def take(self, wanted: int) -> Plan[list[Row]]:
        rows: list[Row] = []
        while len(rows) < wanted and self.can_go_on:
            rows += yield from self.step(wanted - len(rows))
        return rows[:wanted]
