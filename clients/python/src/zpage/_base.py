"""What the two pagers share: from an application's arguments to a plan."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ._options import Keys, Options, call_of
from ._page import Connection, Item, Page
from ._planner import relay
from ._planner.copy import Copy
from ._planner.planner import Planner
from ._planner.rounds import Plan, each
from ._planner.rows import Way

POLL_SECONDS = 0.1
SNAPSHOT_SECONDS = 300
Calls = Iterable[tuple[Keys, Options]]


class BasePager:
    def __init__(self, planner: Planner) -> None:
        self._planner = planner

    @property
    def way(self) -> Way | None:
        """The way that is pinned, or else the one that served the latest page."""
        return self._planner.latest_way

    def _plan_batch(self, calls: Calls) -> Plan[list[Page | Exception]]:
        def page(keys: Keys, options: Options) -> Plan[Page]:
            return (yield from self._planner.page(call_of(self._planner, keys, options)))

        return each(page(keys, options) for keys, options in calls)

    def _plan_connection(
        self,
        keys: Keys,
        first: int | None,
        after: str | None,
        last: int | None,
        before: str | None,
        node: Callable[[Item], Any] | None,
        options: Mapping[str, Any],
    ) -> Plan[Connection]:
        if "cursor" in options:
            raise TypeError("a connection takes its cursor as after or before")
        call = call_of(self._planner, keys, {**options, "cursor": after, "before": before})
        return relay.connection(self._planner, call, first, last, node)

    def _plan_copy(self, key: object, low: object, high: object, ttl: float) -> tuple[Copy, Plan[None]]:
        encode = self._planner.driver.encode
        copy = Copy(self._planner, encode(key), ttl)
        return copy, copy.make(
            encode("-inf" if low is None else low), encode("inf" if high is None else high)
        )


def in_walk_order(page: Page, options: Mapping[str, Any]) -> Iterable[Item]:
    return page.items if options.get("before") is None else reversed(page.items)
