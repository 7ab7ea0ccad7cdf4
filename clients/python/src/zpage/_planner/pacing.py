"""Says when a reader without an end reads: at a notice, after a wait in the server, or at each poll."""

import math
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from enum import Enum, auto
from typing import Any, NamedTuple

from .._errors import InvalidCallError
from .call import Call
from .notices import Hearing, Subscription
from .planner import Planner
from .rounds import Request
from .rows import Row
from .spec import RECURRING, kind_of

WAIT_SECONDS = 1
# A reader polls for this long after a wait has failed.
_REST_SECONDS = 10
_FIRST_BACKOFF_SECONDS = 0.05
_LONGEST_BACKOFF_SECONDS = 2.0
# A reader that hears nothing reads after this many polls all the same, since a notice can be lost.
_IDLE_POLLS, _SHORTEST_IDLE_SECONDS, _LONGEST_IDLE_SECONDS = 100, 1, 10
# Idle readers wake at these steps of the clock, so that their requests can share round trips.
_IDLE_STEP_SECONDS = 0.25
_SHORTEST_GAP_SECONDS = 0.001
# Without the module a read costs the server far more, so a busy key is read at most this often.
_BUSY_GAP_SECONDS = 0.02


class Pace(NamedTuple):
    poll: float = 0.1
    on_retry: Callable[[Exception], object] | None = None


class Hint(Enum):
    """What the notices say of a reader's keys since its last turn."""

    NONE = auto()
    WRITTEN = auto()
    QUIET = auto()


class Give(NamedTuple):
    page: Any


class Sleep(NamedTuple):
    seconds: float


class Ask(NamedTuple):
    """It asks for the next notice, and is answered with a `Hearing`."""


class Listen(NamedTuple):
    """It is answered with whether a notice has come in that time."""

    seconds: float


class Wait(NamedTuple):
    """A request for a connection of the reader's own. The step is answered with whether it went well."""

    request: Request


Step = list[Request] | Give | Sleep | Ask | Listen | Wait
Turn = Generator[Step, Any, bool]


class Reader(ABC):
    """It always reads over the application's connection. A notice or a wait only says when."""

    is_paced = False
    """Whether it reads at most once in a poll."""

    def __init__(self, planner: Planner, given: Call, opened: Call) -> None:
        self.planner, self.given = planner, given
        # Only one node knows a reader's moment, and a replica that lags would hide what a notice tells of.
        self.call = opened._replace(on_primary=True, keep=given.keep and self._keep)
        self.has_given = self._keep_failed = False

    @abstractmethod
    def turn(self, hint: Hint) -> Turn:
        """Reads, gives its pages, and says whether to take another turn at once."""

    def keys(self) -> tuple[bytes, ...]:
        """It reads when any of these is written."""
        return self.call.keys

    def owes_turn(self) -> bool:
        """Whether it has work left for the next poll, even if nothing is written."""
        return False

    def waiting_request(self) -> Request | None:
        """It is None if no one node can tell when there is a page."""
        return None

    def ends_at(self, error: Exception) -> bool:
        return self._keep_failed or kind_of(error) in RECURRING or isinstance(error, InvalidCallError)

    def give(self, page: Any) -> Give:
        self.has_given = True
        return Give(page)

    def _keep(self, row: Row) -> object:
        self._keep_failed = True
        verdict = self.given.keep and self.given.keep(row)
        self._keep_failed = False
        return verdict


class Pacer:
    def __init__(self, reader: Reader, pace: Pace) -> None:
        check_seconds("poll", pace.poll)
        self.reader, self._pace = reader, pace
        # It is None while the reader has not asked for a notice.
        self._hearing: Hearing | None = None
        self._idle_since: float | None = None
        self._turned_at = self._gap = self._rests_until = 0.0

    def steps(self, subscription: Subscription[Any]) -> Generator[Step, Any, None]:
        hint, backoff = Hint.NONE, _FIRST_BACKOFF_SECONDS
        while True:
            self._turned_at = time.monotonic()
            try:
                has_more = yield from self.reader.turn(hint)
            except Exception as error:  # noqa: BLE001  # It is raised again, or reported.
                if self.reader.ends_at(error):
                    self.reader.planner.fail(error)
                if self._pace.on_retry:
                    self._pace.on_retry(error)
                yield Sleep(backoff * random.uniform(0.5, 1))
                # Another node may have the keys by now.
                hint, self._hearing, self._idle_since = Hint.NONE, None, None
                backoff = min(2 * backoff, _LONGEST_BACKOFF_SECONDS)
                continue
            backoff = _FIRST_BACKOFF_SECONDS
            if not has_more:
                hint = yield from self._pause(subscription)
            elif hint is Hint.WRITTEN:
                hint = Hint.QUIET

    def _pause(self, subscription: Subscription[Any]) -> Generator[Step, Any, Hint]:
        reader, poll = self.reader, self._pace.poll
        has_given, reader.has_given = reader.has_given, False
        if has_given and self._idle_since and not reader.call.reads_values:
            subscription.doubt(self._idle_since)
        hint, self._idle_since = Hint.NONE, None
        if self._hearing is Hearing.TOLD:
            hint = yield from self._listen()
        polls = self._hearing is Hearing.FAILED or (
            self._hearing is Hearing.DENIED and not (yield from self._wait())
        )

        elapsed = time.monotonic() - self._turned_at
        if polls or reader.is_paced:
            self._gap = poll
        elif elapsed > 2 * self._gap + 5 * _SHORTEST_GAP_SECONDS or (has_given and reader.waiting_request()):
            self._gap = 0
        else:
            # A stream of writes slows it down, at most to its poll, and only a little if they give it pages.
            self._gap = min(
                2 * self._gap + _SHORTEST_GAP_SECONDS, poll, _BUSY_GAP_SECONDS if has_given else poll
            )
        if self._gap > elapsed:
            yield Sleep(self._gap - elapsed)
        # Nothing is written when an entry falls due.
        self._hearing = Hearing.DENIED if "DUE" in reader.call.options else (yield Ask())
        return hint

    def _listen(self) -> Generator[Step, Any, Hint]:
        now, poll = time.monotonic(), self._pace.poll
        idle = min(max(_IDLE_POLLS * poll, _SHORTEST_IDLE_SECONDS), _LONGEST_IDLE_SECONDS) * random.uniform(
            1, 1.5
        )
        owes_turn = self.reader.owes_turn()
        if (yield Listen(poll if owes_turn else idle - (now + idle) % _IDLE_STEP_SECONDS)):
            return Hint.WRITTEN
        self._idle_since = None if owes_turn else now
        return Hint.QUIET

    def _wait(self) -> Generator[Step, Any, bool]:
        request = self.reader.waiting_request()
        if not request or time.monotonic() < self._rests_until:
            return False
        has_waited: bool = yield Wait(request)
        if not has_waited:
            self._rests_until = time.monotonic() + _REST_SECONDS
        return has_waited


def check_seconds(name: str, seconds: float) -> None:
    if not 0 <= seconds < math.inf:
        raise InvalidCallError(f"{name} must be a number of seconds from 0 up, got {seconds!r}")
