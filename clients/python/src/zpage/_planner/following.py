"""A walk without an end, as steps for a pager to take."""

import math
import random
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from .._errors import InvalidCallError
from .._page import Page
from . import cursor
from .call import FLAG, Call
from .look_back import LookBack
from .planner import Planner
from .rounds import Plan, Request
from .rows import RawPage, Row, entry_of, with_cursors
from .spec import LIMITS, RECURRING, kind_of
from .trail import Trail

WAIT_SECONDS = 1
# A follower polls for this long after a wait has failed.
_REST_SECONDS = 10
_FIRST_BACKOFF_SECONDS = 0.05
_LONGEST_BACKOFF_SECONDS = 2.0


class Settings(NamedTuple):
    backlog: int | None = None
    look_back: float = 10
    poll: float = 0.1
    on_retry: Callable[[Exception], object] | None = None


class Sleep(NamedTuple):
    seconds: float


class Wait(NamedTuple):
    """A request for a connection of the follower's own. The step is answered with whether it went well."""

    request: Request


Step = list[Request] | Page[Any, Any] | Sleep | Wait


class Follower:
    """Pages are always read over the application's connection. A wait only says when to read."""

    def __init__(self, planner: Planner, call: Call, settings: Settings) -> None:
        call = call.changed(FOLLOW=FLAG)
        _check(call, settings)
        if settings.backlog is not None:
            call = call.changed(**{"BEFORE" if "REV" in call.options else "CURSOR": "0"})
        self._planner, self._given, self._settings = planner, call, settings
        self._keep_failed = self._has_started = self._has_gap = False
        try:
            # Only one node knows the follower's moment, and a replica that lags would hide late entries.
            call = planner.open(call)._replace(on_primary=True, keep=call.keep and self._keep)
        except Exception as error:  # noqa: BLE001  # Every error is raised again.
            planner.fail(error)
        self._call = call if "INORDER" in call.options else call.changed(WITHSCORES=FLAG)
        self._look_back = LookBack(planner.read, self._call, settings.look_back, 2 * settings.poll)
        self._trail = Trail(call.is_descending)

    def steps(self) -> Generator[Step, Any, None]:
        next_poll, rests_until, backoff = 0.0, 0.0, _FIRST_BACKOFF_SECONDS
        while True:
            try:
                has_moved, way = yield from self._turn()
            except Exception as error:  # noqa: BLE001  # It is raised again, or reported.
                will_recur = kind_of(error) in RECURRING or isinstance(error, InvalidCallError)
                # To fix `$` at a later time would lose what came meanwhile.
                if will_recur or self._keep_failed or self._call.is_from_now:
                    self._planner.fail(error)
                if self._settings.on_retry:
                    self._settings.on_retry(error)
                yield Sleep(backoff * random.uniform(0.5, 1))
                backoff = min(2 * backoff, _LONGEST_BACKOFF_SECONDS)
                continue
            backoff = _FIRST_BACKOFF_SECONDS
            if has_moved:
                next_poll = 0.0
                continue
            yield Sleep(max(0, next_poll - time.monotonic()))
            next_poll = time.monotonic() + self._settings.poll
            can_wait = (
                way == "module"
                and time.monotonic() >= rests_until
                and self._planner.is_one_command(self._call)
            )
            if can_wait and not (yield Wait(self._call.for_waiting(WAIT_SECONDS))):
                rests_until = time.monotonic() + _REST_SECONDS

    def _turn(self) -> Generator[Step, Any, tuple[bool, str]]:
        looks_back = "INORDER" not in self._call.options
        if not self._has_started:
            yield from self._start(looks_back)
        start, page = self._position(), (yield from self._planner.read(self._call))
        has_moved = self._move_to(page.cursor)
        if not (at := self._position() if looks_back else None):
            if page.items:
                yield self._planner.present(page, self._given, has_extras=True)
            return has_moved, page.way
        has_gap, look_back = cursor.has_gap(start, at), self._look_back
        has_history = bool(start and start.moment) and not has_gap
        repeats = self._trail.repeats_before(page.items, has_history, len(page.items) >= self._page_size())
        self._has_gap |= has_gap or bool(repeats)
        page = replace(page, items=look_back.take_in(page.items, bool(at.moment) and not has_history))
        if look_back.has_gap:
            # The page must not be held back, and the next look meets any error again.
            with suppress(Exception):
                yield from look_back.look(at.entry, bool(at.moment), is_caught_up=not has_moved)
        # A cursor with the server's moment would pass over what the follower has yet to deliver by itself.
        keeps_moment = not (look_back.has_gap or look_back.late)
        if start:
            yield from self._late_pages(repeats, page, cursor.encode(start))
        if page.items:
            yield self._hand_out(page, keeps_moment)
        yield from look_back.look(at.entry, bool(at.moment), is_caught_up=not has_moved)
        yield from self._late_pages(look_back.late, page, cursor.encode(at))
        return has_moved, page.way

    def _start(self, looks_back: bool) -> Plan[None]:
        if self._settings.backlog is not None:
            self._move_to((yield from self._before_backlog(self._settings.backlog)))
            self._settings = self._settings._replace(backlog=None)
        elif self._call.is_from_now:
            self._move_to((yield from self._planner.read(self._call)).cursor)
        if looks_back and (start := self._position()):
            self._trail.start(start, (yield from self._look_back.start(start.entry)))
        self._has_started = True

    def _before_backlog(self, backlog: int) -> Plan[str | None]:
        """The cursor of the entry before the newest `backlog`, if there is one."""
        rev = "REV" in self._call.options
        call: Call | None = self._call.changed(
            FOLLOW=None, WITHINFO=None, WITHSCORES=FLAG, CURSOR=None, BEFORE=None if rev else "0"
        )
        while call:
            page = yield from self._planner.read(call)
            if len(page.items) > backlog:
                return cursor.encode(
                    cursor.Cursor(entry_of(page.items[backlog if rev else -1 - backlog]), rev)
                )
            call, backlog = call.next(page.cursor), backlog - len(page.items)
        return None

    def _late_pages(self, late: list[Row], own: RawPage, place: str) -> Generator[Step, Any, None]:
        """A late entry does not move the follower, so all its cursors have the follower's `place`."""
        while late:
            rows, late[: self._page_size()] = late[: self._page_size()], []
            for row in rows:
                row.cursor = place if "WITHCURSORS" in self._call.options else None
            page = replace(own, items=rows[::-1] if "BEFORE" in self._call.options else rows)
            yield self._hand_out(with_cursors(page, lambda _: place), keeps_moment=False)

    def _hand_out(self, page: RawPage, keeps_moment: bool) -> Page[Any, Any]:
        page = self._trail.hand_out(page, "BEFORE" in self._call.options, keeps_moment)
        page, self._has_gap = replace(page, gap=self._has_gap), False
        return self._planner.present(page, self._given, has_extras=True)

    def _page_size(self) -> int:
        return int(self._call.options.get("COUNT", LIMITS["defaultCount"]))

    def _position(self) -> cursor.Cursor | None:
        return cursor.decode_optional(self._call.text(self._call.start_option), "REV" in self._call.options)

    def _move_to(self, text: str | None) -> bool:
        moved = self._call.next(text or "0")
        self._call = moved or self._call
        return moved is not None

    def _keep(self, row: Row) -> object:
        self._keep_failed = True
        verdict = self._given.keep and self._given.keep(row)
        self._keep_failed = False
        return verdict


def _check(call: Call, settings: Settings) -> None:
    if call.is_from_now and call.is_descending:
        raise InvalidCallError(
            'this follower faces the past: use before="$" with rev, and cursor="$" without'
        )
    for name, seconds in (("poll", settings.poll), ("look_back", settings.look_back)):
        if not 0 <= seconds < math.inf:
            raise InvalidCallError(f"{name} must be a number of seconds from 0 up, got {seconds!r}")
    if settings.backlog is not None and (not isinstance(settings.backlog, int) or settings.backlog < 0):
        raise InvalidCallError(f"backlog must be a whole number from 0 up, got {settings.backlog!r}")
    if settings.backlog is not None and call.start_option in call.options:
        raise InvalidCallError("backlog says where to start, so it cannot be used with cursor or before")
