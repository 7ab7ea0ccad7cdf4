"""What the two pagers share: from an application's arguments to a plan."""

from collections.abc import Callable, Generator, Iterable, Mapping
from typing import Any

from ._errors import InvalidCallError
from ._options import Keys, Options, call_of
from ._page import Connection, Item, Page, Way
from ._planner import relay
from ._planner.following import Follower, Settings, Step
from ._planner.frozen import Frozen
from ._planner.planner import Planner
from ._planner.rounds import Plan, each

SNAPSHOT_SECONDS = 300
Calls = Iterable[tuple[Keys, Options]]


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

    def _plan_following(self, keys: Keys, options: Mapping[str, Any]) -> Generator[Step, Any, None]:
        settings = {name: options[name] for name in Settings._fields if options.get(name) is not None}
        rest = {name: value for name, value in options.items() if name not in Settings._fields}
        return Follower(self._planner, call_of(self._planner, keys, rest), Settings(**settings)).steps()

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
