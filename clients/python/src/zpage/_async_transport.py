"""Sends rounds over an asyncio client."""

import asyncio
import inspect
from contextlib import suppress
from typing import Any

from ._driver import RAW, Driver, connection_beside
from ._planner.rounds import Plan, Request, T


class AsyncTransport(Driver):
    def __init__(self, client: Any) -> None:
        super().__init__(client)
        if not inspect.iscoroutinefunction(client.execute_command):
            raise TypeError("a client without asyncio needs zpage.Pager")

    async def run(self, plan: Plan[T]) -> T:
        await self.connect()
        try:
            requests = next(plan)
            while True:
                requests = plan.send(await self.send(requests))
        except StopIteration as end:
            result: T = end.value
            return result

    async def connect(self) -> None:
        """A cluster's client knows no nodes before this. If it fails, so does the next request."""
        with suppress(*self.failures):
            await self.client.initialize()

    async def send(self, requests: list[Request]) -> list[Any]:
        if len(requests) == 1:
            return [await self._send_one(requests[0])]
        replies = await self._send_pipelined(requests)
        by_node: dict[str, list[int]] = {}
        for at, request in enumerate(requests):
            if self.needs_resending(replies[at]):
                by_node.setdefault(self.node_of(request.key), []).append(at)

        async def resend(indexes: list[int]) -> None:
            reply = None
            for at in indexes:
                # Once a node has failed, its other requests are not left to time out too.
                replies[at] = reply = (
                    reply if self.needs_resending(reply) else await self._send_one(requests[at])
                )

        await asyncio.gather(*map(resend, by_node.values()))
        return replies

    async def _send_pipelined(self, requests: list[Request]) -> list[Any]:
        pipeline = self.client.pipeline(transaction=False)
        try:
            for request in requests:
                target = {"target_nodes": self.target(request)} if self.is_cluster else {}
                pipeline.execute_command(*self.command(request), **target, **RAW)
            return list(await pipeline.execute(raise_on_error=False))
        except self.failures as error:
            return [error] * len(requests)

    async def _send_one(self, request: Request) -> Any:
        try:
            if node := self.target(request):
                with suppress(*self.node_failures):
                    return await self.client.execute_command(*self.command(request), target_nodes=node, **RAW)
            return await self.client.execute_command(*self.command(request), **RAW)
        except self.failures as error:
            return error

    def connection_to(self, key: bytes) -> Any:
        """A new connection to the primary of `key`."""
        if self.is_cluster:
            return connection_beside(self.primary_of(key) or self.client.get_default_node())
        return connection_beside(self.client.connection_pool)
