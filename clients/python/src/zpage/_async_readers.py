"""Runs the readers without an end of an asyncio pager, over connections that they share."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable
from itertools import islice
from typing import Any, Generic

from ._async_transport import AsyncTransport
from ._planner.notices import HEARTBEAT, HEARTBEAT_SECONDS, SUBSCRIBING, Command, Hearing, Listener, Notices
from ._planner.pacing import Ask, Give, Listen, Pacer, Sleep, Wait
from ._planner.rounds import Request, T, successes

_BATCHES_IN_FLIGHT = 4
_ROUNDS_OF_A_BATCH = 100


class AsyncReaders:
    def __init__(self, transport: AsyncTransport) -> None:
        self._transport = transport
        self._notices: Notices[_Listener] = Notices(transport, lambda notices: _Listener(notices, transport))
        self._batches: dict[str, _Batches[Request]] = {}

    async def run(self, new_pacer: Callable[[], Pacer]) -> AsyncGenerator[Any, None]:
        pacer, bell, waiter = new_pacer(), _Bell(), _Waiter(self._transport)
        if self._transport.is_cluster:
            await self._transport.connect()
        with self._notices.subscription(pacer.reader.keys(), bell.ring) as subscription:
            steps = pacer.steps(subscription)
            answer: Any = None
            try:
                while True:
                    match step := steps.send(answer):
                        case list():
                            answer = await self._send(step)
                        case Give(page):
                            yield page
                        case Sleep(seconds):
                            await asyncio.sleep(seconds)
                        case Ask():
                            bell.has_rung = False
                            questions = subscription.questions().items()
                            answer = max([await listener.ask(commands) for listener, commands in questions])
                        case Listen(seconds):
                            await waiter.close()
                            answer = await bell.wait(seconds)
                        case Wait(request):
                            answer = await waiter.wait(request)
            finally:
                await waiter.close()

    def _send(self, requests: list[Request]) -> Awaitable[list[Any]]:
        node = self._transport.node_of(requests[0].key) if requests else ""
        if node not in self._batches:
            self._batches[node] = _Batches(self._transport.send, _BATCHES_IN_FLIGHT)
        return self._batches[node].send(requests)


class _Bell:
    """It is an event with a time limit, for which `asyncio.wait_for` would take a task."""

    def __init__(self) -> None:
        self.has_rung = False
        self._woken: asyncio.Future[None] | None = None

    def ring(self) -> None:
        self.has_rung = True
        self._wake()

    async def wait(self, seconds: float) -> bool:
        if not self.has_rung:
            loop = asyncio.get_running_loop()
            self._woken, timer = loop.create_future(), loop.call_later(seconds, self._wake)
            try:
                await self._woken
            finally:
                timer.cancel()
        return self.has_rung

    def _wake(self) -> None:
        if self._woken and not self._woken.done():
            self._woken.set_result(None)


class _Batches(Generic[T]):
    """Joins the rounds that come at the same time, and has only a few such batches on their way at once."""

    def __init__(self, send: Callable[[list[T]], Awaitable[list[Any]]], most_in_flight: int) -> None:
        self._send, self._most_in_flight = send, most_in_flight
        self._waiting: deque[tuple[list[T], asyncio.Future[list[Any]]]] = deque()
        self._senders: list[asyncio.Task[None]] = []

    def send(self, requests: list[T]) -> Awaitable[list[Any]]:
        replies: asyncio.Future[list[Any]] = asyncio.get_running_loop().create_future()
        self._waiting.append((requests, replies))
        self._senders = [sender for sender in self._senders if not sender.done()]
        if len(self._senders) < self._most_in_flight:
            self._senders.append(asyncio.create_task(self._drain()))
        return replies

    async def _drain(self) -> None:
        while self._waiting:
            batch = [self._waiting.popleft() for _ in range(min(len(self._waiting), _ROUNDS_OF_A_BATCH))]
            try:
                await self._answer([(requests, replies) for requests, replies in batch if not replies.done()])
            except Exception as error:  # noqa: BLE001  # Each reader gets it.
                for _, replies in batch:
                    if not replies.done():
                        replies.set_exception(error)

    async def _answer(self, batch: list[tuple[list[T], asyncio.Future[list[Any]]]]) -> None:
        """A reader can be cancelled at any time, and then its future is done."""
        joined = [request for requests, _ in batch for request in requests]
        shared = iter(await self._send(joined) if joined else ())
        for requests, replies in batch:
            own = list(islice(shared, len(requests)))
            if not replies.done():
                replies.set_result(own)


async def _exchange(transport: AsyncTransport, connection: Any, commands: list[Command]) -> list[Any]:
    await connection.send_packed_command(connection.pack_commands(commands))
    replies = []
    for _ in commands:
        try:
            replies.append(await connection.read_response(disable_decoding=True))
        except transport.errors.ResponseError as error:
            replies.append(error)
    return replies


class _Listener(Listener):
    def __init__(self, notices: Notices[Any], transport: AsyncTransport) -> None:
        super().__init__(notices)
        self._transport, self._asks = transport, _Batches(self._send, 1)
        self._tracker: Any = None
        self._tracker_lock, self._has_connected = asyncio.Lock(), asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    def start(self, key: bytes) -> None:
        self._task = asyncio.create_task(self._listen(key))

    def stop(self) -> None:
        super().stop()
        self._has_connected.set()
        if task := self._task:
            self._task = None
            task.cancel()

    async def ask(self, commands: list[Command]) -> Hearing:
        return self.failure or self.judge(await self._asks.send(commands))

    async def _send(self, commands: list[Command]) -> list[Any]:
        await self._has_connected.wait()
        async with self._tracker_lock:
            try:
                return [] if self.failure else await _exchange(self._transport, self._tracker, commands)
            except Exception as error:  # noqa: BLE001  # The readers meet any error that matters by themselves.
                self.fail_at(error)
                return []

    async def _listen(self, key: bytes) -> None:
        transport, subscriber = self._transport, None
        try:
            subscriber, self._tracker = transport.connection_to(key), transport.connection_to(key)
            subscribed = successes(await _exchange(transport, subscriber, SUBSCRIBING))
            successes(await _exchange(transport, self._tracker, self.tracking(subscribed)))
            self.mark_up()
            self._has_connected.set()
            while not self.failure:
                if message := await subscriber.read_response(
                    disable_decoding=True, timeout=HEARTBEAT_SECONDS
                ):
                    self.hear(message)
                else:
                    await self._asks.send(HEARTBEAT)
        except Exception as error:  # noqa: BLE001  # The readers meet any error that matters by themselves.
            # The task must not cancel itself, since it has yet to close its connections.
            self._task = None
            self.fail_at(error)
        finally:
            async with self._tracker_lock:
                for connection in filter(None, (subscriber, self._tracker)):
                    await connection.disconnect(nowait=True)


class _Waiter:
    """A connection that one reader waits on, which it opens when it first needs it."""

    def __init__(self, transport: AsyncTransport) -> None:
        self._transport = transport
        self._connection: Any = None

    async def wait(self, request: Request) -> bool:
        # The drivers use `asyncio.wait_for`, which before Python 3.12 can swallow a cancellation.
        waiting = asyncio.create_task(self._wait(request))
        try:
            return await asyncio.shield(waiting)
        finally:
            waiting.cancel()

    async def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await connection.disconnect(nowait=True)

    async def _wait(self, request: Request) -> bool:
        try:
            self._connection = connection = self._connection or self._transport.connection_to(request.key)
            successes(await _exchange(self._transport, connection, [(request.name, *request.args)]))
        except Exception:  # noqa: BLE001  # The reader meets any error that matters by itself.
            await self.close()
        return self._connection is not None
