"""The options that an application gives, and the call that they become."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypedDict

from typing_extensions import Required

from ._errors import InvalidCallError
from ._page import Item, Text
from ._planner.call import FLAG, Call, Filter
from ._planner.explanation import NAMES
from ._planner.planner import Planner
from ._planner.sealing import SCOPE_NEEDS_SECRETS
from ._planner.spec import FLAGS, OPTIONS

Keys = Text | Sequence[Text]
Members = Text | Iterable[Text | int]


class Where(NamedTuple):
    """A test of the value that `get=pattern` would give."""

    pattern: Text
    test: Literal["EQ", "NE", "MIN", "MAX", "MATCH", "IN", "NOTIN", "AMONG", "EXCEPT"]
    operand: float | Members
    """Only AMONG and EXCEPT take a list."""


class _Range(TypedDict, total=False):
    """The options that do not say which page to read. None is the same as leaving one out."""

    rev: bool
    min: float | str | None
    """A score, or text such as "(1.5" for an exclusive bound."""
    max: float | str | None
    pin: bool
    snapshot: bool
    """The walk sees its keys as they were at its first page. It needs a server with history."""
    as_of: str | None
    """This is any cursor of the snapshot to read, for a page that does not go on from a cursor."""
    with_ranks: bool
    with_keys: bool
    get: Keys | None
    match: Text | None
    prefix: Text | None
    in_: Keys | None
    not_in: Keys | None
    among: Members | None
    except_: Members | None
    where: Sequence[Where] | None
    distinct: bool
    disjoint: bool
    """No two keys hold the same entry, so the info can add up their counts at any size."""
    keep: Callable[[Item[Any, Any]], object] | None
    """A filter in your own code. It sees each item that passes the others, with its values."""
    max_scan: int | None
    due: Literal["S", "MS", "US"] | None
    lag: int | None
    """With `due`, the range ends this many milliseconds before the server's clock."""
    scope: Text | None
    """The call takes and gives only sealed cursors of this scope."""


class RangeOptions(_Range, total=False):
    with_scores: bool


class _Paging(_Range, total=False):
    cursor: str | None
    before: str | None
    """Pages backwards from this cursor, or from the end if it is "0"."""
    around: Text | None
    until: str | None
    offset: int | None
    count: int | None
    with_cursors: bool
    with_info: bool
    follow: bool
    in_order: bool
    """A follower leaves out late entries, so that its scores never fall."""


class Options(_Paging, total=False):
    """The options of ZPAGE and ZMPAGE, and those of the pager."""

    with_scores: bool


class Scored(_Paging, total=False):
    with_scores: Required[Literal[True]]


class _Pace(TypedDict, total=False):
    poll: float
    """Where it is told of no writes, it reads at this interval. That is 0.1 seconds by default."""
    on_retry: Callable[[Exception], object] | None
    """It is told of each failure that the reader will try to get past."""


class _Following(_Pace, total=False):
    backlog: int | None
    """The follower starts with this many of the newest entries."""
    look_back: float
    """Without history, it finds late entries among those of this many seconds. That is 10 by default."""


class WatchOptions(Options, _Pace):
    pass


class ScoredWatch(Scored, _Pace):
    pass


class ChangesOptions(_Pace, total=False):
    """These are the options that go with the server's CHANGES."""

    cursor: str | None
    count: int | None
    rev: bool
    min: float | str | None
    max: float | str | None
    get: Keys | None
    match: Text | None
    prefix: Text | None
    among: Members | None
    except_: Members | None
    max_scan: int | None
    scope: Text | None


class FollowOptions(Options, _Following):
    pass


class ScoredFollow(Scored, _Following):
    pass


_WORDS = {name: word for word, name in NAMES.items()} | {"keep": "", "scope": "", "get": ""}


def call_of(planner: Planner, keys: Keys, given: Mapping[str, Any]) -> Call:
    encode = planner.driver.encode
    paged = (encode(keys),) if isinstance(keys, str) else tuple(map(encode, _listed(keys)))
    if not paged:
        raise InvalidCallError("zpage needs at least one key")
    options: dict[str, bytes] = {}
    filters: list[Filter] = []
    for name, value in given.items():
        word = _WORDS.get(name)
        if word is None:
            raise InvalidCallError(f"zpage has no option {name!r}")
        if value is None or not word:
            continue
        if word in FLAGS:
            if isinstance(value, str | bytes):
                raise InvalidCallError(f"{name} takes True or False, and not text")
            # One key holds no member twice, so the options for merges change nothing there.
            if value and (len(paged) > 1 or OPTIONS[word]["keys"] != "several"):
                options[word] = FLAG
        elif word in ("IN", "NOTIN", "AMONG", "EXCEPT", "WHERE"):
            filters += _filters(word, value, encode)
        # A query string gives an empty cursor for one that is left out.
        elif (encoded := encode(value)) or word not in ("CURSOR", "BEFORE", "UNTIL", "ASOF"):
            options[word] = encoded

    patterns, keep, scope = given.get("get"), given.get("keep"), given.get("scope")
    patterns = () if patterns is None else tuple(map(encode, _listed(patterns)))
    # Only the node that has opened a snapshot holds it.
    call = Call(paged, options, tuple(filters), patterns, on_primary="SNAPSHOT" in options)
    if scope is not None:
        if not planner.sealer:
            raise InvalidCallError(SCOPE_NEEDS_SECRETS)
        call = call._replace(scope=scope.encode() if isinstance(scope, str) else encode(scope))
    return call if keep is None else call._replace(keep=lambda row: _verdict(keep(planner.item(row, call))))


def _verdict(answer: object) -> object:
    if inspect.isawaitable(answer):
        raise InvalidCallError("keep cannot be async: it must answer at once")
    return answer


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | bytes | bytearray | memoryview) else list(value)


def _filters(word: str, value: Any, encode: Callable[[object], bytes]) -> list[Filter]:
    if word == "WHERE":
        return [
            _condition(encode(pattern), test.upper(), operand, encode) for pattern, test, operand in value
        ]
    operands = tuple(map(encode, _listed(value)))
    if word in ("AMONG", "EXCEPT"):
        return [Filter(None, word, operands)]
    if word == "IN" and not operands:
        raise InvalidCallError(
            "in_ takes keys, and an empty list would pass everything: for members, use among"
        )
    return [Filter(None, word, (key,)) for key in operands]


def _condition(pattern: bytes, test: str, operand: Any, encode: Callable[[object], bytes]) -> Filter:
    if test in ("AMONG", "EXCEPT"):
        return Filter(pattern, test, tuple(map(encode, _listed(operand))))
    if isinstance(operand, list | tuple | set | frozenset):
        raise InvalidCallError(
            f"the test {test} takes one operand: for a list of values, use among or except"
        )
    return Filter(pattern, test, (encode(operand),))
