"""Plain cursors. docs/commands.md has the format."""

import json
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from math import isfinite
from typing import Any, NamedTuple

from .._errors import RefusalError, quoted
from .order import Entry, parse_score
from .spec import LIMITS

BLANKS = " \t\n\f\r"
MAX_BYTES = LIMITS["maxCursorBytes"]
_ADVICE = "pass a reply's cursor as it is, or 0 to start"
_WRONG_KIND = "a field is repeated or has a value of the wrong kind"
# Every number is read as a float, as the module reads a score.
_READER = json.JSONDecoder(parse_int=float)
_WRITER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_SNAPSHOT_FORMAT, _CHANGES_FORMAT = 2, 3
_MOMENT = re.compile(r"[0-9a-f]{1,16}(-[0-9a-f]{1,16}){1,2}", re.IGNORECASE)
_DIGEST = re.compile(r"[0-9A-Za-z_-]{8}")


class Cursor(NamedTuple):
    entry: Entry
    rev: bool | None
    """It is None if the cursor is good in either direction."""
    pin: float | None = None
    moment: str | None = None
    has_gap: bool = False
    """The server did not hold the follower's moment, so late entries may have been missed."""
    digest: str | None = None
    """It stands for the last entries that a follower has delivered before this position."""

    @property
    def is_snapshot(self) -> bool:
        return self.moment is not None and self.moment.count("-") == 2

    def direction_fault(self, rev: bool | None) -> str | None:
        if self.rev is None or rev in (None, self.rev):
            return None
        return f"it was made in the other direction: {'drop' if rev else 'add'} REV"


class _FaultError(Exception):
    """Says what is wrong with a cursor."""


def is_dollar(text: str) -> bool:
    """Whether it is `$`, which stands for now."""
    return text.strip(BLANKS) == "$"


def is_blank(text: str) -> bool:
    """Whether it stands for no position."""
    return text.strip(BLANKS) in ("", "0")


def has_gap(start: Cursor | None, end: Cursor | None) -> bool:
    """Whether a follower's page between these cursors was read without the moment that it came with."""
    return bool(start and end and start.moment and (end.has_gap or not end.moment))


def invalid(text: str, fault: object) -> RefusalError:
    return RefusalError(f"invalid cursor, got {quoted(text.encode('latin-1'))}: {fault}")


def to_base64(data: bytes) -> str:
    return urlsafe_b64encode(data).rstrip(b"=").decode()


def from_base64(text: str) -> bytes | None:
    """None unless `text` is the one way to write its bytes."""
    try:
        data = urlsafe_b64decode(text + "==")
    except ValueError:
        return None
    return data if to_base64(data) == text else None


def encode(cursor: Cursor) -> str:
    (score, member), rev, pin, moment, _, digest = cursor
    # JSON has no number for an infinity.
    fields: dict[str, object] = {"score": score if isfinite(score) else str(score)}
    try:
        fields["member"] = member.decode()
    except UnicodeDecodeError:
        fields["member_b64"] = to_base64(member)
    if rev is not None:
        fields["rev"] = rev
    if pin is not None:
        fields["snapshot_at"] = pin if isfinite(pin) else str(pin)
    if moment:
        fields |= {"moment": moment, "v": _SNAPSHOT_FORMAT} if cursor.is_snapshot else {"moment": moment}
    if digest:
        fields["d"] = digest
    text = to_base64(_WRITER.encode(fields).encode())
    if len(text) > MAX_BYTES:
        raise RefusalError(f"a cursor for this page exceeds zpage.max-cursor-bytes ({MAX_BYTES})")
    return text


def decode(text: str, rev: bool | None = None) -> Cursor:
    """Reads a cursor that is not blank, for a call with this `rev`."""
    try:
        cursor = _read(_fields(text))
    except _FaultError as fault:
        raise invalid(text, fault) from None
    if wrong := cursor.direction_fault(rev):
        raise invalid(text, wrong)
    return cursor


def decode_optional(text: str | None, rev: bool | None = None) -> Cursor | None:
    """The same for a cursor that may be blank."""
    return None if text is None or is_blank(text) else decode(text, rev)


def _fields(text: str) -> dict[str, Any]:
    if len(text) > MAX_BYTES:
        raise _FaultError(f"it is longer than zpage.max-cursor-bytes ({MAX_BYTES})")
    text = text.strip(BLANKS)
    if text == "$":
        raise _FaultError("it needs FOLLOW, and goes after CURSOR or BEFORE")
    data = _from_padded_base64(text)
    if data is None:
        raise _FaultError(f"it is not Base64URL: {_ADVICE}")
    try:
        fields = _READER.decode(data.decode())
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise _FaultError(f"it does not hold a JSON object: {_ADVICE}")
    return fields


def _from_padded_base64(text: str) -> bytes | None:
    bare = text.rstrip("=")
    return from_base64(bare) if len(text) - len(bare) <= -len(bare) % 4 else None


def _read(fields: dict[str, Any]) -> Cursor:
    version = _field(fields, float, "v")
    if version == _CHANGES_FORMAT:
        raise _FaultError("it was made with CHANGES")
    if version not in (None, 1, _SNAPSHOT_FORMAT):
        is_newer = version > 1 and version.is_integer()
        newer = f"format {version:.0f} comes from a newer release of zpage"
        raise _FaultError("there is no format 0" if version == 0 else newer if is_newer else _WRONG_KIND)
    score, pin = _score(fields, "score", "last_score"), _score(fields, "snapshot_at")
    text, encoded = _field(fields, str, "member", "last_member"), _field(fields, str, "member_b64")
    rev, moment = _field(fields, bool, "rev"), fields.get("moment")
    if score is None:
        raise _FaultError("it has no score")
    if (text is None) == (encoded is None):
        raise _FaultError("it needs exactly one of member and member_b64")
    member = _utf8(text) if encoded is None else _from_padded_base64(encoded)
    if member is None:
        raise _FaultError("its member_b64 is not Base64URL")
    # A cursor that was made by hand may have a field of this name, with any value.
    is_snapshot = version == _SNAPSHOT_FORMAT
    if not (isinstance(moment, str) and _MOMENT.fullmatch(moment) and moment.count("-") == 1 + is_snapshot):
        moment = None
    if is_snapshot and not moment:
        raise _FaultError("it has format 2, and names no snapshot")
    digest = fields.get("d")
    digest = digest if isinstance(digest, str) and _DIGEST.fullmatch(digest) else None
    return Cursor((score, member), rev, pin, moment, "gap" in fields, digest)


def _field(fields: dict[str, Any], kind: type | tuple[type, ...], name: str, alias: str | None = None) -> Any:
    """The field that has one of these names, or None."""
    value = fields[alias] if alias in fields else fields.get(name)
    if (alias in fields and name in fields) or not (value is None or isinstance(value, kind)):
        raise _FaultError(_WRONG_KIND)
    return value


def _score(fields: dict[str, Any], name: str, alias: str | None = None) -> float | None:
    value: float | str | None = _field(fields, (float, str), name, alias)
    if value is None:
        return None
    score = parse_score(_utf8(value)) if isinstance(value, str) else value if isfinite(value) else None
    if score is None:
        raise _FaultError(_WRONG_KIND)
    return score


def _utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise _FaultError(_WRONG_KIND) from None
