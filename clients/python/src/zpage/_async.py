"""The pager for asyncio clients."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from ._async_transport import AsyncDedicatedConnection, AsyncTransport, cancellable
from ._base import POLL_SECONDS, SNAPSHOT_SECONDS, BasePager, Calls, in_walk_order
from ._options import Keys, Options, RangeOptions, call_of
from ._page import Connection, Item, Page, Text
from ._planner.call import Call
from ._planner.copy import Copy
from ._planner.following import Sleep, Wait, follow
from ._planner.planner import Planner
from ._planner.rounds import Plan
from ._planner.rows import Way

if TYPE_CHECKING:
    from typing_extensions import Unpack


class AsyncPager(BasePager):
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
        super().__init__(Planner(self._transport, way, across_slots, secrets))

    async def page(self, keys: Keys, **options: Unpack[Options]) -> Page:
        """As `Pager.page`."""
        return await self._transport.run(self._planner.page(call_of(self._planner, keys, options)))

    async def pages(self, keys: Keys, **options: Unpack[Options]) -> AsyncGenerator[Page, None]:
        """As `Pager.pages`."""
        async for page in _walk(self._transport, self._planner.page, call_of(self._planner, keys, options)):
            yield page

    async def items(self, keys: Keys, **options: Unpack[Options]) -> AsyncGenerator[Item, None]:
        """As `Pager.items`."""
        async for page in self.pages(keys, **options):
            for item in in_walk_order(page, options):
                yield item

    async def batch(self, calls: Calls) -> list[Page | Exception]:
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
        node: Callable[[Item], Any] | None = None,
        **options: Unpack[RangeOptions],
    ) -> Connection:
        """As `Pager.connection`."""
        return await self._transport.run(
            self._plan_connection(keys, first, after, last, before, node, options)
        )

    async def follow(
        self,
        keys: Keys,
        *,
        poll: float = POLL_SECONDS,
        on_retry: Callable[[Exception], object] | None = None,
        **options: Unpack[Options],
    ) -> AsyncGenerator[Page, None]:
        """As `Pager.follow`. It ends when the loop is left or its task is cancelled."""
        steps = follow(self._planner, call_of(self._planner, keys, options), poll, on_retry)
        connection = AsyncDedicatedConnection(self._transport)
        await self._transport.connect()
        try:
            answer: Any = None
            while True:
                match step := steps.send(answer):
                    case Page():
                        yield step
                    case Sleep(seconds):
                        await asyncio.sleep(seconds)
                    case Wait(request):
                        answer = await cancellable(connection.wait(request))
                    case _:
                        answer = await cancellable(self._transport.send(step))
        finally:
            await connection.close()

    @asynccontextmanager
    async def snapshot(
        self,
        key: Text,
        *,
        min: float | str | None = None,
        max: float | str | None = None,
        ttl: float = SNAPSHOT_SECONDS,
    ) -> AsyncIterator[AsyncSnapshot]:
        """As `Pager.snapshot`, for `async with`."""
        copy, making = self._plan_copy(key, min, max, ttl)
        try:
            await self._transport.run(making)
            yield AsyncSnapshot(self._transport, self._planner, copy)
        finally:
            await self._transport.run(copy.remove())


class AsyncSnapshot:
    """`Snapshot` for an asyncio client."""

    def __init__(self, transport: AsyncTransport, planner: Planner, copy: Copy) -> None:
        self._transport, self._planner, self._copy = transport, planner, copy
        self.size = copy.size
        """The number of its entries."""

    async def page(self, **options: Unpack[Options]) -> Page:
        return await self._transport.run(self._copy.page(call_of(self._planner, self._copy.key, options)))

    async def pages(self, **options: Unpack[Options]) -> AsyncGenerator[Page, None]:
        async for page in _walk(
            self._transport, self._copy.page, call_of(self._planner, self._copy.key, options)
        ):
            yield page

    async def items(self, **options: Unpack[Options]) -> AsyncGenerator[Item, None]:
        async for page in self.pages(**options):
            for item in in_walk_order(page, options):
                yield item


async def _walk(
    transport: AsyncTransport, plan: Callable[[Call], Plan[Page]], call: Call | None
) -> AsyncIterator[Page]:
    while call:
        page = await transport.run(plan(call))
        if page.items:
            yield page
        call = call.next(page.cursor)
