"""The pager for clients without asyncio."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from threading import Event
from typing import Any, Generic, overload

from typing_extensions import Unpack

from ._base import SNAPSHOT_SECONDS, BasePager, Calls, in_walk_order
from ._options import (
    ChangesOptions,
    FollowOptions,
    Keys,
    Options,
    RangeOptions,
    Scored,
    ScoredFollow,
    ScoredWatch,
    WatchOptions,
    call_of,
)
from ._page import ChangesPage, Connection, Item, Member, Page, Text, Way
from ._planner.call import Call
from ._planner.frozen import Frozen
from ._planner.planner import Planner
from ._planner.rounds import Plan
from ._sync_readers import Readers
from ._sync_transport import Transport


class Pager(BasePager, Generic[Member]):
    """Pages sorted sets over a client of redis-py or valkey-py: one server, a cluster or Sentinel.

    `way` pins how pages are served. `across_slots` lets a call use keys in any slots of a cluster. With
    `secrets`, every cursor is sealed by the first of them, and opened by any.

    For a type checker, `Pager[str]` says that the client decodes replies, and `Pager[bytes]` says not.
    """

    def __init__(
        self,
        client: Any,
        *,
        way: Way | None = None,
        across_slots: bool = False,
        secrets: Sequence[Text] | None = None,
    ) -> None:
        self._transport = Transport(client)
        self._readers = Readers(self._transport)
        super().__init__(Planner(self._transport, way, across_slots, secrets))

    @overload
    def page(self, keys: Keys, **options: Unpack[Scored]) -> Page[Member, float]: ...
    @overload
    def page(self, keys: Keys, **options: Unpack[Options]) -> Page[Member]: ...
    def page(self, keys: Keys, **options: Any) -> Page[Member, Any]:
        """One page of a key, or of several keys as one."""
        return self._transport.run(self._planner.page(call_of(self._planner, keys, options)))

    @overload
    def pages(self, keys: Keys, **options: Unpack[Scored]) -> Generator[Page[Member, float], None, None]: ...
    @overload
    def pages(self, keys: Keys, **options: Unpack[Options]) -> Generator[Page[Member], None, None]: ...
    def pages(self, keys: Keys, **options: Any) -> Generator[Page[Member, Any], None, None]:
        """The pages of a whole walk, less the empty ones."""
        yield from _walk(self._transport, self._planner.page, call_of(self._planner, keys, options))

    @overload
    def items(self, keys: Keys, **options: Unpack[Scored]) -> Generator[Item[Member, float], None, None]: ...
    @overload
    def items(self, keys: Keys, **options: Unpack[Options]) -> Generator[Item[Member], None, None]: ...
    def items(self, keys: Keys, **options: Any) -> Generator[Item[Member, Any], None, None]:
        """The items of a whole walk, in the order in which it passes them."""
        for page in self.pages(keys, **options):
            yield from in_walk_order(page, options)

    def batch(self, calls: Calls) -> list[Page[Member] | Exception]:
        """Runs several `(keys, options)` in shared round trips, and gives each its page or its error."""
        return self._transport.run(self._plan_batch(calls))

    def connection(
        self,
        keys: Keys,
        *,
        first: int | None = None,
        after: str | None = None,
        last: int | None = None,
        before: str | None = None,
        node: Callable[[Item[Member]], Any] | None = None,
        total_count: bool = False,
        **options: Unpack[RangeOptions],
    ) -> Connection:
        """A GraphQL Relay connection. `node` makes an edge's node from its item."""
        return self._transport.run(
            self._plan_connection(keys, first, after, last, before, node, total_count, options)
        )

    @overload
    def follow(
        self, keys: Keys, *, stop: Event | None = None, **options: Unpack[ScoredFollow]
    ) -> Generator[Page[Member, float], None, None]: ...
    @overload
    def follow(
        self, keys: Keys, *, stop: Event | None = None, **options: Unpack[FollowOptions]
    ) -> Generator[Page[Member], None, None]: ...
    def follow(
        self, keys: Keys, *, stop: Event | None = None, **options: Any
    ) -> Generator[Page[Member, Any], None, None]:
        """The pages of a walk that has no end, as entries arrive. Late entries come too, each once.

        `cursor="$"` starts from now, and `backlog=20` with the newest 20. It gets past outages, and ends
        when the loop is left, or within a second of `stop` being set.
        """
        yield from self._readers.run(self._pacer("follow", keys, options), stop)

    @overload
    def watch(
        self, keys: Keys, *, stop: Event | None = None, **options: Unpack[ScoredWatch]
    ) -> Generator[Page[Member, float], None, None]: ...
    @overload
    def watch(
        self, keys: Keys, *, stop: Event | None = None, **options: Unpack[WatchOptions]
    ) -> Generator[Page[Member], None, None]: ...
    def watch(
        self, keys: Keys, *, stop: Event | None = None, **options: Any
    ) -> Generator[Page[Member, Any], None, None]:
        """One page as it is now, and again whenever it differs. It lasts and ends as `follow` does."""
        yield from self._readers.run(self._pacer("watch", keys, options), stop)

    def changes(
        self, key: Text, *, stop: Event | None = None, **options: Unpack[ChangesOptions]
    ) -> Generator[ChangesPage[Member], None, None]:
        """A listing of a range and then each change to it, removals too. It needs a server with history.

        Where the server has lost the changes, it lists again. It lasts and ends as `follow` does.
        """
        yield from self._readers.run(self._pacer("changes", key, dict(options)), stop)

    @contextmanager
    def snapshot(
        self,
        key: Text,
        *,
        min: float | str | None = None,
        max: float | str | None = None,
        copy: bool = False,
        ttl: float = SNAPSHOT_SECONDS,
    ) -> Iterator[Snapshot[Member]]:
        """Freezes a key, or a range of it, for the time of a `with` block.

        It writes nothing where the server has history. Elsewhere, or with `copy`, it makes a copy, which
        expires `ttl` seconds after its latest page in case this process dies.
        """
        frozen, opening = self._plan_snapshot(key, min, max, ttl, copy)
        try:
            self._transport.run(opening)
            yield Snapshot(self._transport, self._planner, frozen)
        finally:
            self._transport.run(frozen.close())


class Snapshot(Generic[Member]):
    """A key as it was at one moment. If the server loses it, a page raises `SnapshotLostError`."""

    def __init__(self, transport: Transport, planner: Planner, frozen: Frozen) -> None:
        self._transport, self._planner, self._frozen = transport, planner, frozen
        self.size = frozen.size
        """The number of entries in the snapshot."""

    @overload
    def page(self, **options: Unpack[Scored]) -> Page[Member, float]: ...
    @overload
    def page(self, **options: Unpack[Options]) -> Page[Member]: ...
    def page(self, **options: Any) -> Page[Member, Any]:
        return self._transport.run(self._frozen.page(call_of(self._planner, self._frozen.key, options)))

    @overload
    def pages(self, **options: Unpack[Scored]) -> Generator[Page[Member, float], None, None]: ...
    @overload
    def pages(self, **options: Unpack[Options]) -> Generator[Page[Member], None, None]: ...
    def pages(self, **options: Any) -> Generator[Page[Member, Any], None, None]:
        yield from _walk(
            self._transport, self._frozen.page, call_of(self._planner, self._frozen.key, options)
        )

    @overload
    def items(self, **options: Unpack[Scored]) -> Generator[Item[Member, float], None, None]: ...
    @overload
    def items(self, **options: Unpack[Options]) -> Generator[Item[Member], None, None]: ...
    def items(self, **options: Any) -> Generator[Item[Member, Any], None, None]:
        for page in self.pages(**options):
            yield from in_walk_order(page, options)


def _walk(
    transport: Transport, plan: Callable[[Call], Plan[Page[Any, Any]]], call: Call | None
) -> Iterator[Page[Any, Any]]:
    while call:
        page = transport.run(plan(call))
        if page.items:
            yield page
        call = call.next(page.cursor)
