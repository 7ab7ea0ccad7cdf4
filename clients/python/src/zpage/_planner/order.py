"""The order of a sorted set: by score, and then by the member's bytes."""

import re
from math import inf
from typing import NamedTuple

from .._errors import RefusalError, quoted

Entry = tuple[float, bytes]
"""A score and a member. Python compares these tuples just as the server orders entries."""

_SCORE = re.compile(rb"[+-]?(inf|infinity|(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?)", re.IGNORECASE)


def precedes(first: Entry, second: Entry, descending: bool) -> bool:
    return first > second if descending else first < second


def parse_score(text: bytes) -> float | None:
    return float(text) if _SCORE.fullmatch(text) else None


class Bound(NamedTuple):
    score: float
    is_exclusive: bool = False

    @classmethod
    def parse(cls, option: str, text: bytes) -> "Bound":
        score = parse_score(text.removeprefix(b"("))
        if score is None:
            raise RefusalError(f"min or max is not a float, got {quoted(text)} for {option}")
        return cls(score, text.startswith(b"("))

    def text(self) -> bytes:
        return b"(" * self.is_exclusive + repr(self.score).removesuffix(".0").encode()


class Range(NamedTuple):
    """The scores that a walk may return."""

    low: Bound = Bound(-inf)
    high: Bound = Bound(inf)

    @classmethod
    def parse(cls, low: bytes | None, high: bytes | None) -> "Range":
        return cls(
            EVERYTHING.low if low is None else Bound.parse("MIN", low),
            EVERYTHING.high if high is None else Bound.parse("MAX", high),
        )

    def is_below(self, score: float) -> bool:
        """Whether `score` lies below the range."""
        return score <= self.low.score if self.low.is_exclusive else score < self.low.score

    def is_above(self, score: float) -> bool:
        return score >= self.high.score if self.high.is_exclusive else score > self.high.score

    def holds(self, score: float) -> bool:
        return not self.is_below(score) and not self.is_above(score)

    def starting_at(self, score: float, descending: bool) -> "Range":
        """Without the scores that a walk passes before it reaches `score`."""
        if descending:
            return Range(self.low, Bound(score)) if score < self.high.score else self
        return Range(Bound(score), self.high) if score > self.low.score else self

    def up_to(self, score: float | None) -> "Range":
        return self if score is None else self.starting_at(score, descending=True)

    def within(self, other: "Range") -> "Range":
        high = min(self.high, other.high, key=lambda bound: (bound.score, not bound.is_exclusive))
        return Range(max(self.low, other.low), high)


EVERYTHING = Range()
NOTHING = Range(low=Bound(inf, is_exclusive=True))
