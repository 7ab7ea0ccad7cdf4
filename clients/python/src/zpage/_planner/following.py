"""A walk without an end, as steps for a pager to take."""

import math
import random
import time
from collections.abc import Callable, Generator
from typing import Any, NamedTuple

from .._page import Page
from .call import FLAG, Call
from .planner import Planner
from .rounds import Plan, Request

WAIT_SECONDS = 1
# A follower polls for this long after a wait has failed.
_REST_SECONDS = 10
_FIRST_BACKOFF_SECONDS = 0.05
_LONGEST_BACKOFF_SECONDS = 2.0


class Sleep(NamedTuple):
    seconds: float


class Wait(NamedTuple):
    """A request for a connection of the follower's own. The step is answered with whether it went well."""

    request: Request


Step = list[Request] | Page | Sleep | Wait


def follow(
    planner: Planner, call: Call, poll: float, on_retry: Callable[[Exception], object] | None
) -> Generator[Step, Any, None]:
    """Pages are always read over the application's connection. A wait only says when to read."""
    call = call.changed(FOLLOW=FLAG)
    if _is_from_now(call) and ("REV" in call.options) != ("BEFORE" in call.options):
        raise ValueError('this follower faces the past: use before="$" with rev, and cursor="$" without')
    if not 0 <= poll < math.inf:
        raise ValueError(f"poll must be a number of seconds from 0 up, got {poll!r}")
    next_look, rests_until, backoff = 0.0, 0.0, _FIRST_BACKOFF_SECONDS
    while True:
        failures: list[Exception] = []
        try:
            page = yield from _watched(planner.page(call), failures)
        except Exception as error:
            # To fix `$` at a later time would lose what came meanwhile.
            if _is_from_now(call) or all(map(planner.driver.will_recur, failures)):
                raise
            if on_retry:
                on_retry(error)
            yield Sleep(backoff * random.uniform(0.5, 1))
            backoff = min(2 * backoff, _LONGEST_BACKOFF_SECONDS)
            continue
        backoff = _FIRST_BACKOFF_SECONDS
        if page.items:
            yield page
        if following := call.next(page.cursor):
            call, next_look = following, 0.0
            continue
        yield Sleep(max(0, next_look - time.monotonic()))
        next_look = time.monotonic() + poll
        can_wait = page.way == "module" and time.monotonic() >= rests_until
        request = planner.waiting_request(call, WAIT_SECONDS) if can_wait else None
        if request and not (yield Wait(request)):
            rests_until = time.monotonic() + _REST_SECONDS


def _watched(plan: Plan[Page], failures: list[Exception]) -> Plan[Page]:
    """Collects the driver's errors. Only they can pass: those of the planner and of `keep` would recur."""
    try:
        requests = next(plan)
        while True:
            replies = yield requests
            failures += (reply for reply in replies if isinstance(reply, Exception))
            requests = plan.send(replies)
    except StopIteration as end:
        page: Page = end.value
        return page


def _is_from_now(call: Call) -> bool:
    return call.options.get(call.start_option, b"").strip() == b"$"
