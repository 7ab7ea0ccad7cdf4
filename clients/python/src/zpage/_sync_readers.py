"""Runs the readers without an end of a pager without asyncio, over connections that they share."""

import time
from collections.abc import Generator
from contextlib import closing
from threading import Event, Lock, Semaphore, Thread
from typing import Any

from ._planner.notices import HEARTBEAT, HEARTBEAT_SECONDS, SUBSCRIBING, Command, Hearing, Listener, Notices
from ._planner.pacing import WAIT_SECONDS, Ask, Give, Listen, Pacer, Sleep, Wait
from ._planner.rounds import Request, successes
from ._sync_transport import Transport

_ROUNDS_IN_FLIGHT = 4


class Readers:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._notices: Notices[_Listener] = Notices(transport, lambda notices: _Listener(notices, transport))
        self._places: dict[str, Semaphore] = {}

    def run(self, pacer: Pacer, stop: Event | None) -> Generator[Any, None, None]:
        stop, bell = stop or Event(), Event()
        with (
            self._notices.subscription(pacer.reader.keys(), bell.set) as subscription,
            closing(_Waiter(self._transport)) as waiter,
        ):
            steps = pacer.steps(subscription)
            answer: Any = None
            while not stop.is_set():
                match step := steps.send(answer):
                    case Give(page):
                        yield page
                    case Sleep(seconds):
                        stop.wait(seconds)
                    case Ask():
                        bell.clear()
                        questions = subscription.questions().items()
                        answer = max(listener.ask(commands) for listener, commands in questions)
                    case Listen(seconds):
                        waiter.close()
                        answer = _listen(bell, seconds, stop)
                    case Wait(request):
                        answer = waiter.wait(request)
                    case _:
                        answer = self._send(step)

    def _send(self, requests: list[Request]) -> list[Any]:
        node = self._transport.node_of(requests[0].key) if requests else ""
        with self._places.get(node) or self._places.setdefault(node, Semaphore(_ROUNDS_IN_FLIGHT)):
            return self._transport.send(requests)


def _listen(bell: Event, seconds: float, stop: Event) -> bool:
    """A thread cannot wait for two events, so it looks at `stop` now and then."""
    end = time.monotonic() + seconds
    while not stop.is_set() and (left := end - time.monotonic()) > 0:
        if bell.wait(min(left, WAIT_SECONDS)):
            break
    return bell.is_set()


def _exchange(transport: Transport, connection: Any, commands: list[Command]) -> list[Any]:
    connection.send_packed_command(connection.pack_commands(commands))
    replies = []
    for _ in commands:
        try:
            replies.append(connection.read_response(disable_decoding=True))
        except transport.errors.ResponseError as error:
            replies.append(error)
    return replies


class _Listener(Listener):
    def __init__(self, notices: Notices[Any], transport: Transport) -> None:
        super().__init__(notices)
        self._transport = transport
        self._tracker: Any = None
        self._tracker_lock, self._has_connected = Lock(), Event()

    def start(self, key: bytes) -> None:
        Thread(target=self._listen, args=(key,), name="zpage", daemon=True).start()

    def ask(self, commands: list[Command]) -> Hearing:
        self._has_connected.wait()
        with self._tracker_lock:
            try:
                return self.failure or self.judge(_exchange(self._transport, self._tracker, commands))
            except Exception as error:  # noqa: BLE001  # The reader meets any error that matters by itself.
                self.fail_at(error)
                return Hearing.FAILED

    def _listen(self, key: bytes) -> None:
        transport, subscriber = self._transport, None
        try:
            subscriber, self._tracker = transport.connection_to(key), transport.connection_to(key)
            subscribed = successes(_exchange(transport, subscriber, SUBSCRIBING))
            successes(_exchange(transport, self._tracker, self.tracking(subscribed)))
            self.mark_up()
            self._has_connected.set()
            while not self.failure:
                if subscriber.can_read(timeout=HEARTBEAT_SECONDS):
                    self.hear(subscriber.read_response(disable_decoding=True))
                else:
                    with self._tracker_lock:
                        _exchange(transport, self._tracker, HEARTBEAT)
        except Exception as error:  # noqa: BLE001  # The readers meet any error that matters by themselves.
            self.fail_at(error)
        finally:
            self._has_connected.set()
            with self._tracker_lock:
                for connection in filter(None, (subscriber, self._tracker)):
                    connection.disconnect()


class _Waiter:
    """A connection that one reader waits on, which it opens when it first needs it."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._connection: Any = None

    def wait(self, request: Request) -> bool:
        try:
            self._connection = self._connection or self._transport.connection_to(request.key)
            successes(_exchange(self._transport, self._connection, [(request.name, *request.args)]))
        except self._transport.failures:
            self.close()
        return self._connection is not None

    def close(self) -> None:
        if self._connection:
            self._connection.disconnect()
        self._connection = None
