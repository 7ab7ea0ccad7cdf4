"""Tells a pager's readers when their keys are written, by the servers' client tracking.

Each node has a listener with two connections. One subscribes to the notices. The other has tracking on, and
asks whether a key exists, after which the server tells of the next write to it, once. A notice is only a hint
to read, so one that is lost costs time and never an entry.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from threading import RLock
from typing import Any, Generic, TypeVar

from .planner import Driver
from .slots import slot_of
from .spec import RECURRING, kind_of

Command = tuple[str | bytes | int, ...]
# In RESP2 a notice is a plain message, which every driver passes on.
IN_RESP2: Command = ("HELLO", 2)
SUBSCRIBING: list[Command] = [IN_RESP2, ("CLIENT", "ID"), ("SUBSCRIBE", "__redis__:invalidate")]
# Tracking ends with its connection, and only a command shows that. So an idle listener sends one.
HEARTBEAT: list[Command] = [("PING",)]
HEARTBEAT_SECONDS = 1
_FIRST_REST_SECONDS, _LONGEST_REST_SECONDS, _DENIED_SECONDS = 1, 30, 300


class Hearing(IntEnum):
    """The outcome of asking for a notice. Of several, the highest counts."""

    TOLD = 0
    DENIED = 1
    """No notice will come from this node, so the reader may wait on a connection of its own."""
    FAILED = 2
    """This may pass, so the reader polls meanwhile."""


class Listener(ABC):
    """One attempt to hear a node. Once it has failed, it stays to keep the next attempt back."""

    def __init__(self, notices: "Notices[Any]") -> None:
        self.failure: Hearing | None = None
        self.heard_at = self.rests_until = 0.0
        self.rest: float = _FIRST_REST_SECONDS
        self._notices, self._is_up = notices, False

    @abstractmethod
    def start(self, key: bytes) -> None:
        """Connects to the node of `key`, and listens in the background."""

    def stop(self) -> None:
        """Lets go of its connections."""
        self.failure = self.failure or Hearing.FAILED

    def tracking(self, subscribed: list[Any]) -> list[Command]:
        """The commands for the second connection, from the replies to those of the first."""
        return [IN_RESP2, ("CLIENT", "TRACKING", "ON", "REDIRECT", subscribed[1])]

    def mark_up(self) -> None:
        self._is_up, self.rest = True, _FIRST_REST_SECONDS

    def hear(self, message: Any) -> None:
        if message[0] == b"message":
            self.heard_at, self._notices.has_heard = time.monotonic(), True
            self._notices.ring(message[2] if isinstance(message[2], list) else None)

    def judge(self, replies: list[Any]) -> Hearing:
        """An error that need not recur, such as a redirection, says nothing against the node."""
        errors = [reply for reply in replies if isinstance(reply, Exception)]
        if any(kind_of(error) in RECURRING for error in errors):
            self.fail(is_denied=True)
        return self.failure or (Hearing.FAILED if errors else Hearing.TOLD)

    def fail_at(self, error: Exception) -> None:
        self.fail(is_denied=kind_of(error) in RECURRING)

    def fail(self, is_denied: bool) -> None:
        if self.failure:
            return
        self.rests_until = time.monotonic() + (_DENIED_SECONDS if is_denied else self.rest)
        self.failure = Hearing.DENIED if is_denied else Hearing.FAILED
        self.stop()
        if self._is_up:
            self._notices.ring(None)


L = TypeVar("L", bound=Listener)


class Notices(Generic[L]):
    """It has connections only while it has readers."""

    def __init__(self, driver: Driver, new_listener: Callable[["Notices[L]"], L]) -> None:
        self.has_heard = False
        self._driver, self._new_listener = driver, new_listener
        self._bells: dict[bytes, set[Callable[[], None]]] = {}
        self._listeners: dict[str, L] = {}
        # The garbage collector can close a reader in a thread that holds the lock.
        self._lock = RLock()

    @contextmanager
    def subscription(self, keys: Iterable[bytes], bell: Callable[[], None]) -> Iterator["Subscription[L]"]:
        by_slot: dict[int, list[bytes]] = {}
        keys = set(keys)
        with self._lock:
            for key in keys:
                self._bells.setdefault(key, set()).add(bell)
                by_slot.setdefault(slot_of(key) if self._driver.is_cluster else 0, []).append(key)
        try:
            yield Subscription(self, list(by_slot.values()))
        finally:
            self._leave(keys, bell)

    def ring(self, keys: list[bytes] | None) -> None:
        """None stands for all keys."""
        with self._lock:
            for key in list(self._bells) if keys is None else keys:
                for bell in list(self._bells.get(key, ())):
                    bell()

    def listener_of(self, key: bytes) -> L:
        node = self._driver.node_of(key)
        with self._lock:
            last = self._listeners.get(node)
            if last and not (last.failure and time.monotonic() >= last.rests_until):
                return last
            self._listeners[node] = listener = self._new_listener(self)
            if last:
                listener.rest = min(2 * last.rest, _LONGEST_REST_SECONDS)
            listener.start(key)
            return listener

    def _leave(self, keys: set[bytes], bell: Callable[[], None]) -> None:
        with self._lock:
            for key in keys:
                self._bells[key].remove(bell)
                if not self._bells[key]:
                    del self._bells[key]
            while self._listeners and not self._bells:
                self._listeners.popitem()[1].stop()


class Subscription(Generic[L]):
    def __init__(self, notices: Notices[L], slots: list[list[bytes]]) -> None:
        self._notices, self._slots = notices, slots
        self._asked: list[L] = []

    def questions(self) -> dict[L, list[Command]]:
        """The commands that ask for the next notice, by the listener that must send them."""
        questions: dict[L, list[Command]] = {}
        for keys in self._slots:
            questions.setdefault(self._notices.listener_of(keys[0]), []).append(("EXISTS", *keys))
        self._asked = list(questions)
        return questions

    def doubt(self, since: float) -> None:
        """A write has come with no notice. Behind some proxies none ever comes, or a line is dead."""
        for listener in self._asked:
            if listener.heard_at < since:
                listener.fail(is_denied=not self._notices.has_heard)
