"""The options that an application gives, and the call that they become."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypedDict

from ._page import Item, Text
from ._planner.call import FLAG, FLAGS, Call, Filter
from ._planner.planner import Planner
from ._planner.sealing import SCOPE_NEEDS_SECRETS

Keys = Text | Sequence[Text]
Members = Text | Iterable[Text | int]


class Where(NamedTuple):
    """A test of the value that `get=pattern` would give."""

    pattern: Text
    test: Literal["EQ", "NE", "MIN", "MAX", "MATCH", "IN", "NOTIN", "AMONG", "EXCEPT"]
    operand: float | Members
    """Only AMONG and EXCEPT take a list."""


class RangeOptions(TypedDict, total=False):
    """The options that do not say which page to read. None is the same as leaving one out."""

    rev: bool
    min: float | str | None
    """A score, or text such as "(1.5" for an exclusive bound."""
    max: float | str | None
    pin: bool
    with_scores: bool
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
    keep: Callable[[Item], object] | None
    """A filter in your own code. It sees each item that passes the others, with its values."""
    max_scan: int | None
    due: Literal["S", "MS", "US"] | None
    lag: int | None
    """In milliseconds."""
    scope: Text | None
    """The call takes and gives only sealed cursors of this scope."""


class Options(RangeOptions, total=False):
    """The options of ZPAGE and ZMPAGE, and those of the pager."""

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


_WORDS = {name: name.replace("_", "").upper() for name in Options.__optional_keys__}


def call_of(planner: Planner, keys: Keys, given: Mapping[str, Any]) -> Call:
    encode = planner.driver.encode
    paged = tuple(map(encode, _listed(keys)))
    if not paged:
        raise ValueError("zpage needs at least one key")
    options: dict[str, bytes] = {}
    filters: list[Filter] = []
    for name, value in given.items():
        word = _WORDS.get(name)
        if word is None:
            raise TypeError(f"zpage has no option {name!r}")
        if value is None or word in ("GET", "KEEP", "SCOPE"):
            continue
        if word in ("IN", "NOTIN", "AMONG", "EXCEPT", "WHERE"):
            filters += _filters(word, value, encode)
        elif word not in FLAGS:
            options[word] = encode(value)
        # ZPAGE has neither of these, as one key holds no member twice.
        elif value and (word not in ("DISTINCT", "DISJOINT") or len(paged) > 1):
            options[word] = FLAG

    patterns, keep, scope = given.get("get"), given.get("keep"), given.get("scope")
    call = Call(
        paged, options, tuple(filters), () if patterns is None else tuple(map(encode, _listed(patterns)))
    )
    if scope is not None:
        if not planner.sealer:
            raise ValueError(SCOPE_NEEDS_SECRETS)
        call = call._replace(scope=scope.encode() if isinstance(scope, str) else encode(scope))
    return call if keep is None else call._replace(keep=lambda row: _verdict(keep(planner.item(row, call))))


def _verdict(answer: object) -> object:
    if inspect.isawaitable(answer):
        raise TypeError("keep cannot be async: it must answer at once")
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
        raise ValueError("in_ takes keys, and an empty list would pass everything: for members, use among")
    return [Filter(None, word, (key,)) for key in operands]


def _condition(pattern: bytes, test: str, operand: Any, encode: Callable[[object], bytes]) -> Filter:
    if test in ("AMONG", "EXCEPT"):
        return Filter(pattern, test, tuple(map(encode, _listed(operand))))
    if isinstance(operand, list | tuple | set | frozenset):
        raise TypeError(f"the test {test} takes one operand: for a list of values, use among or except")
    return Filter(pattern, test, (encode(operand),))
