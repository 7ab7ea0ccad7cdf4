"""A cursor's contents, for an application to read or make."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan

from ._errors import InvalidCursorError, RefusalError
from ._planner import cursor as plain
from ._planner.explanation import in_python
from ._planner.sealing import Sealer


@dataclass(frozen=True, slots=True)
class Position:
    """A place in the order of a sorted set. A page from its cursor starts just past it."""

    score: float
    member: bytes | str = b""
    """Text is taken as UTF-8. A position always holds bytes."""
    rev: bool | None = False
    """None for a cursor that is good in either direction."""
    pin: float | None = None

    def __post_init__(self) -> None:
        if isnan(self.score) or isnan(self.pin or 0):
            raise ValueError("a score cannot be NaN")
        object.__setattr__(self, "member", _bytes(self.member))

    @classmethod
    def from_cursor(
        cls, cursor: str, *, secrets: Sequence[bytes | str] | None = None, scope: bytes | str | None = None
    ) -> "Position | None":
        """None for a cursor that stands for no position. With `secrets` the cursor must be sealed."""
        text, sealer = _bytes(cursor).decode("latin-1"), Sealer.of(secrets, scope)
        if plain.is_blank(text):
            return None
        try:
            read = sealer.open(text, _bytes(scope or b"")) if sealer else plain.decode(text)
        except RefusalError as refusal:
            raise InvalidCursorError(in_python(str(refusal))) from None
        return cls(*read.entry, read.rev, read.pin)

    def to_cursor(
        self, *, secrets: Sequence[bytes | str] | None = None, scope: bytes | str | None = None
    ) -> str:
        """With `secrets` the cursor is sealed."""
        pin = None if self.pin is None else float(self.pin)
        cursor = plain.Cursor((float(self.score), _bytes(self.member)), self.rev, pin)
        sealer = Sealer.of(secrets, scope)
        return sealer.seal(cursor, _bytes(scope or b"")) if sealer else plain.encode(cursor)


def _bytes(text: bytes | str) -> bytes:
    return text.encode("utf-8", "surrogateescape") if isinstance(text, str) else text
