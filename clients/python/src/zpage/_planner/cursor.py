"""Plain cursors, read and written exactly as the module does."""

import json
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from decimal import Decimal
from math import isfinite, isinf
from typing import Any, NamedTuple

from .._errors import InvalidCursorError, RefusalError, quoted
from .order import Entry, parse_score

MAX_BYTES = 1 << 20
_ADVICE = "pass a reply's cursor as it is, or 0 to start"
_WRONG_KIND = "a field is repeated or has a value of the wrong kind"
_BASE64 = re.compile(rb"[\w-]*")
# Every number is read as a float, as the module reads a score.
_READER = json.JSONDecoder(parse_int=float)
_WRITER = json.JSONEncoder(ensure_ascii=False)
_SNAPSHOT_FORMAT = 2
_SNAPSHOT_MOMENT = re.compile(r"[0-9a-f]+(-[0-9a-f]+){2}")


class Cursor(NamedTuple):
    entry: Entry
    rev: bool | None
    pin: float | None = None


class _FaultError(Exception):
    """Says what is wrong with a cursor."""


def is_blank(text: bytes) -> bool:
    """Whether it stands for no position."""
    return text.strip() in (b"", b"0")


def to_base64(data: bytes) -> bytes:
    return urlsafe_b64encode(data).rstrip(b"=")


def from_base64(text: bytes) -> bytes | None:
    """None unless `text` is the one way to write its bytes."""
    if len(text) % 4 == 1 or not _BASE64.fullmatch(text):
        return None
    data = urlsafe_b64decode(text + b"==")
    return data if to_base64(data) == text else None


def encode(cursor: Cursor) -> bytes:
    (score, member), rev, pin = cursor
    try:
        fields = f'"score":{_score_json(score)},"member":{_WRITER.encode(member.decode())}'
    except UnicodeDecodeError:
        fields = f'"score":{_score_json(score)},"member_b64":"{to_base64(member).decode()}"'
    if rev is not None:
        fields += ',"rev":true' if rev else ',"rev":false'
    if pin is not None:
        fields += f',"snapshot_at":{_score_json(pin)}'
    text = to_base64(f"{{{fields}}}".encode())
    if len(text) > MAX_BYTES:
        raise RefusalError(f"a cursor for this page exceeds zpage.max-cursor-bytes ({MAX_BYTES})")
    return text


def _score_json(score: float) -> str:
    if isinf(score):
        return f'"{score}"'
    # The module starts to use an exponent a little later than Python does, and does not pad it.
    text = repr(score)
    return format(Decimal(text), "f") if text.endswith("e-05") else text.replace("e-0", "e-")


def decode(text: bytes, rev: bool | None = None, resumes_walk: bool = False) -> Cursor:
    """Reads a cursor that is not blank, for a call with this `rev`. Only the module can resume a snapshot."""
    try:
        cursor = _read(fields := _fields(text))
        if fault := direction_fault(cursor, rev):
            raise _FaultError(fault)
        if resumes_walk and fields.get("v") == _SNAPSHOT_FORMAT:
            raise _FaultError("it belongs to a snapshot: add SNAPSHOT")
    except _FaultError as fault:
        raise InvalidCursorError(f"invalid cursor, got {quoted(text)}: {fault}") from None
    return cursor


def direction_fault(cursor: Cursor, rev: bool | None) -> str | None:
    if None in (rev, cursor.rev) or rev == cursor.rev:
        return None
    return f"it was made in the other direction: {'drop' if rev else 'add'} REV"


def _fields(text: bytes) -> dict[str, Any]:
    if len(text) > MAX_BYTES:
        raise _FaultError(f"it is longer than zpage.max-cursor-bytes ({MAX_BYTES})")
    if text.strip() == b"$":
        raise _FaultError("it needs FOLLOW, and goes after CURSOR or BEFORE")
    data = _from_padded_base64(text.strip())
    if data is None:
        raise _FaultError(f"it is not Base64URL: {_ADVICE}")
    try:
        fields = _READER.decode(data.decode())
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise _FaultError(f"it does not hold a JSON object: {_ADVICE}")
    return fields


def _from_padded_base64(text: bytes) -> bytes | None:
    bare = text.rstrip(b"=")
    return from_base64(bare) if len(text) - len(bare) <= -len(bare) % 4 else None


def _read(fields: dict[str, Any]) -> Cursor:
    version = _field(fields, float, "v")
    if version not in (None, 1, _SNAPSHOT_FORMAT):
        is_newer = version > 1 and version.is_integer()
        newer = f"format {version:.0f} comes from a newer release of zpage"
        raise _FaultError("there is no format 0" if version == 0 else newer if is_newer else _WRONG_KIND)
    score, pin = _score(fields, "score", "last_score"), _score(fields, "snapshot_at")
    text, encoded = _field(fields, str, "member", "last_member"), _field(fields, str, "member_b64")
    rev = _field(fields, bool, "rev")
    if score is None:
        raise _FaultError("it has no score")
    if (text is None) == (encoded is None):
        raise _FaultError("it needs exactly one of member and member_b64")
    member = _utf8(text) if encoded is None else _from_padded_base64(_utf8(encoded))
    if member is None:
        raise _FaultError("its member_b64 is not Base64URL")
    if version == _SNAPSHOT_FORMAT and not _SNAPSHOT_MOMENT.fullmatch(str(fields.get("moment"))):
        raise _FaultError("it has format 2, and names no snapshot")
    return Cursor((score, member), rev, pin)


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
