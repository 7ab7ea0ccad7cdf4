"""Sends rounds over a client without asyncio."""

import inspect
from contextlib import suppress
from typing import Any

from ._driver import RAW, Driver, connection_beside
from ._planner.rounds import Plan, Request, T


class Transport(Driver):
    def __init__(self, client: Any) -> None:
        super().__init__(client)
        if inspect.iscoroutinefunction(client.execute_command):
            raise TypeError("an asyncio client needs zpage.AsyncPager")

    def run(self, plan: Plan[T]) -> T:
        try:
            requests = next(plan)
            while True:
                requests = plan.send(self.send(requests))
        except StopIteration as end:
            result: T = end.value
            return result

    def send(self, requests: list[Request]) -> list[Any]:
        if len(requests) == 1:
            return [self._send_one(requests[0])]
        replies, unreachable = self._send_pipelined(requests), dict[str, Exception]()
        for at, request in enumerate(requests):
            if self.needs_resending(replies[at]):
                node = self.node_of(request.key)
                replies[at] = unreachable.get(node) or self._send_one(request)
                if self.needs_resending(replies[at]):
                    unreachable[node] = replies[at]
        return replies

    def _send_pipelined(self, requests: list[Request]) -> list[Any]:
        pipeline = self.client.pipeline(transaction=False)
        try:
            for request in requests:
                target = {"target_nodes": self.target(request)} if self.is_cluster else {}
                pipeline.execute_command(*self.command(request), **target, **RAW)
            return list(pipeline.execute(raise_on_error=False))
        except self.failures as error:
            return [error] * len(requests)

    def _send_one(self, request: Request) -> Any:
        try:
            if node := self.target(request):
                with suppress(*self.node_failures):
                    return self.client.execute_command(*self.command(request), target_nodes=node, **RAW)
            return self.client.execute_command(*self.command(request), **RAW)
        except self.failures as error:
            return error

    def connection_to(self, key: bytes) -> Any:
        """A new connection to the primary of `key`."""
        client = self.client
        if self.is_cluster:
            client_of = client.get_valkey_connection if self.is_valkey else client.get_redis_connection
            client = client_of(self.primary_of(key) or client.get_default_node())
        return connection_beside(client.connection_pool)
