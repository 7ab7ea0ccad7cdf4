"""A walk without an end, which also gives the entries that land behind it."""

from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from .._errors import InvalidCallError
from . import cursor
from .call import FLAG, Call
from .look_back import LookBack
from .pacing import WAIT_SECONDS, Give, Hint, Reader, Step, Turn, check_seconds
from .planner import Planner
from .rounds import Plan, Request
from .rows import RawPage, Row, entry_of, with_cursors
from .spec import LIMITS
from .trail import Trail


class Follower(Reader):
    def __init__(
        self, planner: Planner, call: Call, poll: float, backlog: int | None = None, look_back: float = 10
    ) -> None:
        call = call.changed(FOLLOW=FLAG)
        _check(call, backlog)
        check_seconds("look_back", look_back)
        if backlog is not None:
            call = call.changed(**{"BEFORE" if "REV" in call.options else "CURSOR": "0"})
        opened = planner.open(call)
        super().__init__(
            planner, call, opened if "INORDER" in call.options else opened.changed(WITHSCORES=FLAG)
        )
        self._backlog, self._way = backlog, ""
        self._has_started = self._has_gap = False
        self._look_back = LookBack(planner.read, self.call, look_back, 2 * poll)
        self._trail = Trail(call.is_descending)

    def turn(self, hint: Hint) -> Turn:
        looks_back, look_back = "INORDER" not in self.call.options, self._look_back
        if not self._has_started:
            yield from self._start(looks_back)
        look_back.hear(hint)
        start, page = self._position(), (yield from self.planner.read(self.call))
        has_moved, self._way = self._move_to(page.cursor), page.way
        if not (at := (self._position() if has_moved else start) if looks_back else None):
            if page.items:
                yield self.give(self.planner.present(page, self.given, has_extras=True))
            return has_moved
        has_gap = cursor.has_gap(start, at)
        has_history = bool(start and start.moment) and not has_gap
        repeats = self._trail.repeats_before(page.items, has_history, len(page.items) >= self._page_size())
        self._has_gap |= has_gap or bool(repeats)
        page.items[:] = look_back.take_in(page.items, bool(at.moment) and not has_history)
        if look_back.has_gap:
            # The page must not be held back, and the next look meets any error again.
            with suppress(Exception):
                yield from look_back.look(at.entry, bool(at.moment), is_caught_up=not has_moved)
        # A cursor with the server's moment would pass over what the follower has yet to deliver by itself.
        keeps_moment = not (look_back.has_gap or look_back.late)
        if start:
            yield from self._late_pages(repeats, page, start)
        if page.items:
            yield self._hand_out(page, keeps_moment)
        yield from look_back.look(at.entry, bool(at.moment), is_caught_up=not has_moved)
        yield from self._late_pages(look_back.late, page, at)
        return has_moved

    def owes_turn(self) -> bool:
        return self._look_back.owes_look

    def waiting_request(self) -> Request | None:
        can_wait = self._way == "module" and self.planner.is_one_command(self.call)
        return self.call.for_waiting(WAIT_SECONDS) if can_wait else None

    def ends_at(self, error: Exception) -> bool:
        # To fix `$` at a later time would lose what came meanwhile.
        return super().ends_at(error) or self.call.is_from_now

    def _start(self, looks_back: bool) -> Plan[None]:
        if self._backlog is not None:
            self._move_to((yield from self._before_backlog(self._backlog)))
            self._backlog = None
        elif self.call.is_from_now:
            self._move_to((yield from self.planner.read(self.call)).cursor)
        if looks_back and (start := self._position()):
            self._trail.start(start, (yield from self._look_back.start(start.entry)))
        self._has_started = True

    def _before_backlog(self, backlog: int) -> Plan[str | None]:
        """The cursor of the entry before the newest `backlog`, if there is one."""
        rev = "REV" in self.call.options
        call: Call | None = self.call.changed(
            FOLLOW=None, WITHINFO=None, WITHSCORES=FLAG, CURSOR=None, BEFORE=None if rev else "0"
        )
        while call:
            page = yield from self.planner.read(call)
            if len(page.items) > backlog:
                return cursor.encode(
                    cursor.Cursor(entry_of(page.items[backlog if rev else -1 - backlog]), rev)
                )
            call, backlog = call.next(page.cursor), backlog - len(page.items)
        return None

    def _late_pages(self, late: list[Row], own: RawPage, at: cursor.Cursor) -> Generator[Step, Any, None]:
        """A late entry does not move the follower, so all its cursors have the follower's place."""
        place = cursor.encode(at) if late else ""
        while late:
            rows, late[: self._page_size()] = late[: self._page_size()], []
            for row in rows:
                row.cursor = place if "WITHCURSORS" in self.call.options else None
            page = replace(own, items=rows[::-1] if "BEFORE" in self.call.options else rows)
            yield self._hand_out(with_cursors(page, lambda _: place), keeps_moment=False)

    def _hand_out(self, page: RawPage, keeps_moment: bool) -> Give:
        page = self._trail.hand_out(page, "BEFORE" in self.call.options, keeps_moment)
        page, self._has_gap = replace(page, gap=self._has_gap), False
        return self.give(self.planner.present(page, self.given, has_extras=True))

    def _page_size(self) -> int:
        return int(self.call.options.get("COUNT", LIMITS["defaultCount"]))

    def _position(self) -> cursor.Cursor | None:
        return cursor.decode_optional(self.call.text(self.call.start_option), "REV" in self.call.options)

    def _move_to(self, text: str | None) -> bool:
        moved = self.call.next(text or "0")
        self.call = moved or self.call
        return moved is not None


def _check(call: Call, backlog: int | None) -> None:
    if call.is_from_now and call.is_descending:
        raise InvalidCallError(
            'this follower faces the past: use before="$" with rev, and cursor="$" without'
        )
    if backlog is not None and (not isinstance(backlog, int) or backlog < 0):
        raise InvalidCallError(f"backlog must be a whole number from 0 up, got {backlog!r}")
    if backlog is not None and call.start_option in call.options:
        raise InvalidCallError("backlog says where to start, so it cannot be used with cursor or before")
