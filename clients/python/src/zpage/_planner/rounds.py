"""Requests, and plans that go on side by side."""

from collections.abc import Generator, Iterable
from typing import Any, NamedTuple, TypeVar

from .spec import kind_of

T = TypeVar("T")


class Request(NamedTuple):
    name: str
    args: tuple[bytes, ...]
    key: bytes
    """The request goes to this key's node."""
    read_only: bool = True
    """Whether a replica may serve it."""
    has_one_key: bool = True
    """Whether it reads no key but that one, and those whose values it returns."""


Plan = Generator[list[Request], list[Any], T]
"""It is sent a reply or an exception for each request that it has yielded."""


def read(name: str, key: bytes, *args: bytes | int) -> Request:
    return Request(name, (key, *(b"%d" % arg if isinstance(arg, int) else arg for arg in args)), key)


def ask(*requests: Request) -> Plan[list[Any]]:
    """One round, which fails if any of its requests does."""
    return successes((yield list(requests))) if requests else []


def successes(outcomes: list[T | Exception]) -> list[T]:
    results = []
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            raise outcome
        results.append(outcome)
    return results


def ask_unless(kind: str, request: Request) -> Plan[Any]:
    """The reply, or None in place of an error of this kind."""
    (reply,) = yield [request]
    return None if kind_of(reply) == kind else successes([reply])[0]


def each(plans: Iterable[Plan[T]]) -> Plan[list[T | Exception]]:
    """Runs plans in shared rounds, and gives each one's result or error."""
    running = dict(enumerate(plans))
    outcomes: dict[int, T | Exception] = {}
    replies: dict[int, Any] = {}
    while running:
        rounds = {}
        for index, plan in running.items():
            try:
                rounds[index] = plan.send(replies.get(index))  # type: ignore[arg-type]  # None starts a plan.
            except StopIteration as end:
                outcomes[index] = end.value
            except Exception as error:  # noqa: BLE001  # The caller gets it as this plan's outcome.
                outcomes[index] = error
        running = {index: running[index] for index in rounds}
        if rounds:
            shared = iter((yield [request for requests in rounds.values() for request in requests]))
            replies = {index: [next(shared) for _ in requests] for index, requests in rounds.items()}
    return [outcomes[index] for index in range(len(outcomes))]


def together(plans: Iterable[Plan[T]]) -> Plan[list[T]]:
    """The same, but it fails if any of the plans does."""
    return successes((yield from each(plans)))
