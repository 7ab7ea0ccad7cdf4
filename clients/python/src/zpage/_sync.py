"""The pager for clients without asyncio."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from threading import Event
from typing import TYPE_CHECKING, Any

from ._base import POLL_SECONDS, SNAPSHOT_SECONDS, BasePager, Calls, in_walk_order
from ._options import Keys, Options, RangeOptions, call_of
from ._page import Connection, Item, Page, Text
from ._planner.call import Call
from ._planner.copy import Copy
from ._planner.following import Sleep, Wait, follow
from ._planner.planner import Planner
from ._planner.rounds import Plan
from ._planner.rows import Way
from ._sync_transport import DedicatedConnection, Transport

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Pager(BasePager):
    """Pages sorted sets over a client of redis-py or valkey-py: one server, a cluster or Sentinel.

    `way` pins how pages are served. `across_slots` lets a call use keys in any slots of a cluster. With
    `secrets`, every cursor is sealed by the first of them, and opened by any.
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
        super().__init__(Planner(self._transport, way, across_slots, secrets))

    def page(self, keys: Keys, **options: Unpack[Options]) -> Page:
        """One page of a key, or of several keys as one."""
        return self._transport.run(self._planner.page(call_of(self._planner, keys, options)))

    def pages(self, keys: Keys, **options: Unpack[Options]) -> Generator[Page, None, None]:
        """The pages of a whole walk, less the empty ones."""
        yield from _walk(self._transport, self._planner.page, call_of(self._planner, keys, options))

    def items(self, keys: Keys, **options: Unpack[Options]) -> Generator[Item, None, None]:
        """The items of a whole walk, in the order in which it passes them."""
        for page in self.pages(keys, **options):
            yield from in_walk_order(page, options)

    def batch(self, calls: Calls) -> list[Page | Exception]:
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
        node: Callable[[Item], Any] | None = None,
        **options: Unpack[RangeOptions],
    ) -> Connection:
        """A GraphQL Relay connection. `node` makes an edge's node from its item."""
        return self._transport.run(self._plan_connection(keys, first, after, last, before, node, options))

    def follow(
        self,
        keys: Keys,
        *,
        stop: Event | None = None,
        poll: float = POLL_SECONDS,
        on_retry: Callable[[Exception], object] | None = None,
        **options: Unpack[Options],
    ) -> Generator[Page, None, None]:
        """The pages of a walk that has no end, as entries arrive. `cursor="$"` starts from now.

        It ends when the loop is left, or within a second of `stop` being set. Where it cannot wait in the
        server, it asks every `poll` seconds. It gets past outages, and tells `on_retry` of each failure.
        """
        steps, stop = (
            follow(self._planner, call_of(self._planner, keys, options), poll, on_retry),
            stop or Event(),
        )
        with closing(DedicatedConnection(self._transport)) as connection:
            answer: Any = None
            while not stop.is_set():
                match step := steps.send(answer):
                    case Page():
                        yield step
                    case Sleep(seconds):
                        stop.wait(seconds)
                    case Wait(request):
                        answer = connection.wait(request)
                    case _:
                        answer = self._transport.send(step)

    @contextmanager
    def snapshot(
        self,
        key: Text,
        *,
        min: float | str | None = None,
        max: float | str | None = None,
        ttl: float = SNAPSHOT_SECONDS,
    ) -> Iterator[Snapshot]:
        """Copies a key, or a range of it, for the time of a `with` block.

        The copy expires `ttl` seconds after its latest page, in case this process dies.
        """
        copy, making = self._plan_copy(key, min, max, ttl)
        try:
            self._transport.run(making)
            yield Snapshot(self._transport, self._planner, copy)
        finally:
            self._transport.run(copy.remove())


class Snapshot:
    """A key as it was at one moment. If the copy is lost, a page raises `SnapshotLostError`."""

    def __init__(self, transport: Transport, planner: Planner, copy: Copy) -> None:
        self._transport, self._planner, self._copy = transport, planner, copy
        self.size = copy.size
        """The number of its entries."""

    def page(self, **options: Unpack[Options]) -> Page:
        return self._transport.run(self._copy.page(call_of(self._planner, self._copy.key, options)))

    def pages(self, **options: Unpack[Options]) -> Generator[Page, None, None]:
        yield from _walk(self._transport, self._copy.page, call_of(self._planner, self._copy.key, options))

    def items(self, **options: Unpack[Options]) -> Generator[Item, None, None]:
        for page in self.pages(**options):
            yield from in_walk_order(page, options)


def _walk(transport: Transport, plan: Callable[[Call], Plan[Page]], call: Call | None) -> Iterator[Page]:
    while call:
        page = transport.run(plan(call))
        if page.items:
            yield page
        call = call.next(page.cursor)
