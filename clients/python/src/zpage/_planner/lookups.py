"""Reads the keys of filters and patterns that lie in other slots, for a batch of members at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any

from .._errors import InvalidCallError, RefusalError, quoted
from .call import Call, Filter
from .order import Bound, Range, parse_score, precedes
from .rounds import Plan, ask, ask_unless, read, successes, together
from .rows import RawPage, Row, entry_of
from .spec import LIMITS, kind_of

Test = Callable[[list[Row]], Plan[list[bool]]]
_MAX_PATTERN_BYTES = LIMITS["maxPatternBytes"]
_TESTS = "EQ, NE, MIN, MAX, MATCH, IN, NOTIN, AMONG or EXCEPT"
# A key may be made anew with another type between any two reads. A look-up follows it this many times.
_TYPE_CHANGES = 8


def check_pattern(option: str, pattern: bytes) -> None:
    if len(pattern) > _MAX_PATTERN_BYTES:
        raise RefusalError(f"syntax error, a {option} pattern can have at most {_MAX_PATTERN_BYTES} bytes")
    if b"*" not in pattern:
        cause = f"the {option} pattern {quoted(pattern)} has no * to stand for the member"
        raise RefusalError(f"syntax error, {cause}")


class Lookups:
    """It serves one page, and asks for each key's type only once."""

    def __init__(self, serve: Callable[[Call], Plan[RawPage]]) -> None:
        self._serve = serve
        self._types: dict[bytes, bytes] = {}

    def prepare(self, condition: Filter, most_members: int) -> Plan[Filter]:
        """Checks a filter. An `in_` of at most `most_members` becomes a list, which any slot can take."""
        if condition.pattern is not None:
            check_pattern("WHERE", condition.pattern)
        key = condition.key
        if key is None:
            _value_test(condition)
            return condition
        kind = yield from self._type_of(key)
        if kind not in (b"set", b"zset", b"none"):
            raise RefusalError("WRONGTYPE Operation against a key holding the wrong kind of value")
        if condition.pattern is not None or condition.test != "IN" or most_members < 0:
            return condition
        size = yield from ask_unless("wrongType", read("ZCARD" if kind == b"zset" else "SCARD", key))
        if size is None or size > most_members:
            return condition
        # The key may have grown meanwhile, so the read has a limit of its own.
        listing = (
            read("ZRANGE", key, 0, most_members)
            if kind == b"zset"
            else read("SRANDMEMBER", key, most_members + 1)
        )
        members = yield from ask_unless("wrongType", listing)
        if members is None or len(members) > most_members:
            return condition
        return Filter(None, "AMONG", tuple(members))

    def test_of(self, condition: Filter) -> Test:
        return partial(self._test, condition, None if condition.key is not None else _value_test(condition))

    def test_distinct(self, keys: list[bytes], scores: Range, rev: bool, rows: list[Row]) -> Plan[list[bool]]:
        """Whether each row is the first entry of its member in the range, in display order."""
        members = [row.member for row in rows]
        replies = yield from ask(*(read("ZMSCORE", key, *members) for key in keys))
        return [
            not any(
                scores.holds(other) and precedes((other, row.member), entry_of(row), rev)
                for other in (float(reply[at]) for reply in replies if reply[at] is not None)
            )
            for at, row in enumerate(rows)
        ]

    def add_values(self, patterns: tuple[bytes, ...], rows: list[Row]) -> Plan[None]:
        if patterns and rows:
            members = [row.member for row in rows]
            columns = yield from together(self._values(pattern, members) for pattern in patterns)
            for row, values in zip(rows, zip(*columns, strict=True), strict=True):
                row.values = values

    def _test(
        self, condition: Filter, passes: Callable[[bytes | None], bool] | None, rows: list[Row]
    ) -> Plan[list[bool]]:
        members = [row.member for row in rows]
        values = (
            members if condition.pattern is None else (yield from self._values(condition.pattern, members))
        )
        if passes:
            return list(map(passes, values))
        held = yield from self._members_of(
            condition.operands[0], [each for each in values if each is not None]
        )
        return [(value in held) == (condition.test == "IN") for value in values]

    def _type_of(self, key: bytes) -> Plan[bytes]:
        if key not in self._types:
            (self._types[key],) = yield from ask(read("TYPE", key))
        return self._types[key]

    def _members_of(self, key: bytes, candidates: list[bytes], changes: int = 0) -> Plan[set[bytes]]:
        if not candidates:
            return set()
        is_sorted = self._types[key] == b"zset"
        (reply,) = yield [read("ZMSCORE" if is_sorted else "SMISMEMBER", key, *candidates)]
        if kind_of(reply) == "wrongType" and changes < _TYPE_CHANGES:
            self._types[key] = b"set" if is_sorted else b"zset"
            return (yield from self._members_of(key, candidates, changes + 1))
        pairs = zip(candidates, successes([reply])[0], strict=True)
        return {member for member, answer in pairs if (answer is not None if is_sorted else answer)}

    def _values(self, pattern: bytes, members: list[bytes], changes: int = 0) -> Plan[list[bytes | None]]:
        head, _, tail = pattern.partition(b"*")
        kind = (yield from self._type_of(head[:-2])) if head.endswith(b"->") and not tail else None
        try:
            if kind == b"hash":
                return list((yield from ask(read("HMGET", head[:-2], *members)))[0])
            if kind == b"zset":
                return (yield from self._scores(pattern, members))
        except Exception as error:
            if kind_of(error) != "wrongType" or changes == _TYPE_CHANGES:
                raise
            self._types.pop(head[:-2], None)
            return (yield from self._values(pattern, members, changes + 1))
        suffix, _, field = tail.partition(b"->")
        replies: list[Any] = yield [
            read("HGET", head + member + suffix, field) if field else read("GET", head + member + tail)
            for member in members
        ]
        return successes([None if kind_of(reply) == "wrongType" else reply for reply in replies])

    def _scores(self, pattern: bytes, members: list[bytes]) -> Plan[list[bytes | None]]:
        """Drivers turn a score into a number, so only a page can give it in the server's spelling."""
        call = Call((pattern[:-3],), {}, (Filter(None, "AMONG", tuple(members)),), (pattern,))
        page = yield from self._serve(call.changed(COUNT=len(members)))
        scores = {row.member: row.values[0] for row in page.items}
        if page.cursor is None or len(scores) == len(members):
            return [scores.get(member) for member in members]
        # A page that comes back short is asked for again in halves. Its cursor would miss a score that moves.
        if not (half := len(members) // 2):
            raise RefusalError("the server cut short the look-up of one value, so try again")
        halves = yield from together(self._scores(pattern, each) for each in (members[:half], members[half:]))
        return halves[0] + halves[1]


def _value_test(condition: Filter) -> Callable[[bytes | None], bool]:
    test, operands = condition.test, condition.operands
    if test in ("EQ", "AMONG", "NE", "EXCEPT"):
        listed = set(operands)
        return lambda value: (value in listed) == (test in ("EQ", "AMONG"))
    if test in ("MIN", "MAX"):
        bound = Bound.parse(f"WHERE {test}", operands[0])
        numbers = Range(low=bound) if test == "MIN" else Range(high=bound)
        return lambda value: (number := parse_score(value or b"")) is not None and numbers.holds(number)
    if test != "MATCH":
        raise RefusalError(
            f"syntax error, WHERE takes {_TESTS} after its pattern, got {quoted(test.encode())}"
        )
    if operands != (b"*",):
        raise InvalidCallError("a where with MATCH cannot reach into another slot: use get and keep instead")
    return lambda value: value is not None
