"""A page as the planner holds it: in bytes, and with plain cursors."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from .order import Entry

Way = Literal["module", "script", "native"]


@dataclass(slots=True)
class Row:
    member: bytes
    score: float = 0
    rank: int | None = None
    cursor: bytes | None = None
    keys: tuple[bytes, ...] = ()
    values: tuple[bytes | None, ...] = ()

    @property
    def entry(self) -> Entry:
        return self.score, self.member


class RawInfo(NamedTuple):
    total: int | None
    offset: int | None
    first: bytes | None
    last: bytes | None
    has_prev: bool
    has_next: bool


class RawPage(NamedTuple):
    rows: list[Row]
    """They are in display order."""
    cursor: bytes | None
    info: RawInfo | None
    way: Way


def read_page(reply: list[Any], options: Container[str], way: Way) -> RawPage:
    """Reads the reply of the module or the script, in either protocol."""
    rows = [_row(iter(fields), options) for fields in grouped(reply[1], 2 if "WITHSCORES" in options else 1)]
    info = _info(reply[2]) if "WITHINFO" in options else None
    return RawPage(rows, None if reply[0] == b"0" else reply[0], info, way)


def grouped(items: list[Any], width: int) -> list[Any]:
    """The fields of each item, whether the reply has them flat or in a list for each."""
    if items and isinstance(items[0], list | tuple):
        return items
    return [items[at : at + width] for at in range(0, len(items), width)]


def _row(fields: Iterator[Any], options: Container[str]) -> Row:
    return Row(
        member=next(fields),
        score=float(next(fields)) if "WITHSCORES" in options else 0,
        rank=next(fields) if "WITHRANKS" in options else None,
        cursor=next(fields) if "WITHCURSORS" in options else None,
        keys=tuple(next(fields)) if "WITHKEYS" in options else (),
        values=tuple(fields),
    )


def _info(reply: Any) -> RawInfo:
    total, offset, first, last, has_prev, has_next = (
        reply.values() if isinstance(reply, dict) else reply[1::2]
    )
    return RawInfo(total, offset, first, last, has_prev == 1, has_next == 1)
