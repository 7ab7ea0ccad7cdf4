"""What the two pagers share: from an application's arguments to a plan."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from ._errors import InvalidCallError
from ._options import Keys, Options, call_of
from ._page import Connection, Item, Page, Way
from ._planner import relay
from ._planner.changes import ChangesReader
from ._planner.following import Follower
from ._planner.frozen import Frozen
from ._planner.pacing import Pace, Pacer
from ._planner.planner import Planner
from ._planner.rounds import Plan, each
from ._planner.watching import Watcher

SNAPSHOT_SECONDS = 300
Calls = Iterable[tuple[Keys, Options]]
Endless = Literal["follow", "watch", "changes"]


class BasePager:
    def __init__(self, planner: Planner) -> None:
        self._planner = planner

    @property
    def way(self) -> Way | None:
        """The way that is pinned, or else the one that served the latest page."""
        return self._planner.latest_way

    def _plan_batch(self, calls: Calls) -> Plan[list[Page[Any] | Exception]]:
        def page(keys: Keys, options: Options) -> Plan[Page[Any]]:
            return (yield from self._planner.page(call_of(self._planner, keys, options)))

        return each(page(keys, options) for keys, options in calls)

    def _plan_connection(
        self,
        keys: Keys,
        first: int | None,
        after: str | None,
        last: int | None,
        before: str | None,
        node: Callable[[Item[Any, Any]], Any] | None,
        total_count: bool,
        options: Mapping[str, Any],
    ) -> Plan[Connection]:
        if "cursor" in options:
            raise InvalidCallError("a connection takes its cursor as after or before")
        call = call_of(
            self._planner, keys, {"with_info": total_count, **options, "cursor": after, "before": before}
        )
        return relay.connection(self._planner, call, first, last, node)

    def _pacer(self, kind: Endless, keys: Keys, options: dict[str, Any]) -> Pacer:
        def take(*names: str) -> dict[str, Any]:
            return {name: value for name in names if (value := options.pop(name, None)) is not None}

        planner, pace = self._planner, Pace(**take(*Pace._fields))
        settings = take("backlog", "look_back") if kind == "follow" else {}
        call = call_of(planner, keys, options)
        try:
            if kind == "follow":
                return Pacer(Follower(planner, call, pace.poll, **settings), pace)
            return Pacer(Watcher(planner, call) if kind == "watch" else ChangesReader(planner, call), pace)
        except Exception as error:  # noqa: BLE001  # Every error is raised again.
            planner.fail(error)

    def _plan_snapshot(
        self, key: object, low: object, high: object, ttl: float, copy: bool
    ) -> tuple[Frozen, Plan[None]]:
        encode = self._planner.driver.encode
        frozen = Frozen(self._planner, encode(key), ttl)
        return frozen, frozen.open(
            None if low is None else encode(low), None if high is None else encode(high), copy
        )


def in_walk_order(page: Page[Any, Any], options: Mapping[str, Any]) -> Iterable[Item[Any, Any]]:
    return reversed(page.items) if options.get("before") else page.items
