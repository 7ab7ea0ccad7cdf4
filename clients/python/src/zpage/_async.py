"""The pager for asyncio clients."""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any, Generic, overload

from typing_extensions import Unpack

from ._async_readers import AsyncReaders
from ._async_transport import AsyncTransport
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


class AsyncPager(BasePager, Generic[Member]):
    """`Pager` for an asyncio client."""

    def __init__(
        self,
        client: Any,
        *,
        way: Way | None = None,
        across_slots: bool = False,
        secrets: Sequence[Text] | None = None,
    ) -> None:
        self._transport = AsyncTransport(client)
        self._readers = AsyncReaders(self._transport)
        super().__init__(Planner(self._transport, way, across_slots, secrets))

    @overload
    async def page(self, keys: Keys, **options: Unpack[Scored]) -> Page[Member, float]: ...
    @overload
    async def page(self, keys: Keys, **options: Unpack[Options]) -> Page[Member]: ...
    async def page(self, keys: Keys, **options: Any) -> Page[Member, Any]:
        """As `Pager.page`."""
        return await self._transport.run(self._planner.page(call_of(self._planner, keys, options)))

    @overload
    def pages(self, keys: Keys, **options: Unpack[Scored]) -> AsyncGenerator[Page[Member, float], None]: ...
    @overload
    def pages(self, keys: Keys, **options: Unpack[Options]) -> AsyncGenerator[Page[Member], None]: ...
    async def pages(self, keys: Keys, **options: Any) -> AsyncGenerator[Page[Member, Any], None]:
        """As `Pager.pages`."""
        async for page in _walk(self._transport, self._planner.page, call_of(self._planner, keys, options)):
            yield page

    @overload
    def items(self, keys: Keys, **options: Unpack[Scored]) -> AsyncGenerator[Item[Member, float], None]: ...
    @overload
    def items(self, keys: Keys, **options: Unpack[Options]) -> AsyncGenerator[Item[Member], None]: ...
    async def items(self, keys: Keys, **options: Any) -> AsyncGenerator[Item[Member, Any], None]:
        """As `Pager.items`."""
        async for page in self.pages(keys, **options):
            for item in in_walk_order(page, options):
                yield item

    async def batch(self, calls: Calls) -> list[Page[Member] | Exception]:
        """As `Pager.batch`."""
        return await self._transport.run(self._plan_batch(calls))

    async def connection(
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
        """As `Pager.connection`."""
        return await self._transport.run(
            self._plan_connection(keys, first, after, last, before, node, total_count, options)
        )

    @overload
    def follow(
        self, keys: Keys, **options: Unpack[ScoredFollow]
    ) -> AsyncGenerator[Page[Member, float], None]: ...
    @overload
    def follow(self, keys: Keys, **options: Unpack[FollowOptions]) -> AsyncGenerator[Page[Member], None]: ...
    def follow(self, keys: Keys, **options: Any) -> AsyncGenerator[Page[Member, Any], None]:
        """As `Pager.follow`. It ends when the loop is left or its task is cancelled."""
        return self._readers.run(lambda: self._pacer("follow", keys, options))

    @overload
    def watch(
        self, keys: Keys, **options: Unpack[ScoredWatch]
    ) -> AsyncGenerator[Page[Member, float], None]: ...
    @overload
    def watch(self, keys: Keys, **options: Unpack[WatchOptions]) -> AsyncGenerator[Page[Member], None]: ...
    def watch(self, keys: Keys, **options: Any) -> AsyncGenerator[Page[Member, Any], None]:
        """As `Pager.watch`."""
        return self._readers.run(lambda: self._pacer("watch", keys, options))

    def changes(
        self, key: Text, **options: Unpack[ChangesOptions]
    ) -> AsyncGenerator[ChangesPage[Member], None]:
        """As `Pager.changes`."""
        return self._readers.run(lambda: self._pacer("changes", key, dict(options)))

    @asynccontextmanager
    async def snapshot(
        self,
        key: Text,
        *,
        min: float | str | None = None,
        max: float | str | None = None,
        copy: bool = False,
        ttl: float = SNAPSHOT_SECONDS,
    ) -> AsyncIterator[AsyncSnapshot[Member]]:
        """As `Pager.snapshot`, for `async with`."""
        frozen, opening = self._plan_snapshot(key, min, max, ttl, copy)
        try:
            await self._transport.run(opening)
            yield AsyncSnapshot(self._transport, self._planner, frozen)
        finally:
            await self._transport.run(frozen.close())


class AsyncSnapshot(Generic[Member]):
    """`Snapshot` for an asyncio client."""

    def __init__(self, transport: AsyncTransport, planner: Planner, frozen: Frozen) -> None:
        self._transport, self._planner, self._frozen = transport, planner, frozen
        self.size = frozen.size
        """The number of entries in the snapshot."""

    @overload
    async def page(self, **options: Unpack[Scored]) -> Page[Member, float]: ...
    @overload
    async def page(self, **options: Unpack[Options]) -> Page[Member]: ...
    async def page(self, **options: Any) -> Page[Member, Any]:
        return await self._transport.run(self._frozen.page(call_of(self._planner, self._frozen.key, options)))

    @overload
    def pages(self, **options: Unpack[Scored]) -> AsyncGenerator[Page[Member, float], None]: ...
    @overload
    def pages(self, **options: Unpack[Options]) -> AsyncGenerator[Page[Member], None]: ...
    async def pages(self, **options: Any) -> AsyncGenerator[Page[Member, Any], None]:
        async for page in _walk(
            self._transport, self._frozen.page, call_of(self._planner, self._frozen.key, options)
        ):
            yield page

    @overload
    def items(self, **options: Unpack[Scored]) -> AsyncGenerator[Item[Member, float], None]: ...
    @overload
    def items(self, **options: Unpack[Options]) -> AsyncGenerator[Item[Member], None]: ...
    async def items(self, **options: Any) -> AsyncGenerator[Item[Member, Any], None]:
        async for page in self.pages(**options):
            for item in in_walk_order(page, options):
                yield item


async def _walk(
    transport: AsyncTransport, plan: Callable[[Call], Plan[Page[Any, Any]]], call: Call | None
) -> AsyncIterator[Page[Any, Any]]:
    while call:
        page = await transport.run(plan(call))
        if page.items:
            yield page
        call = call.next(page.cursor)
