"""Sealed cursors, which show nothing and cannot be changed. docs/sealed-cursors.md has the format."""

import hmac
import os
import struct
from collections.abc import Sequence

from .._errors import InvalidCursorError
from .cursor import MAX_BYTES, Cursor, from_base64, to_base64

SCOPE_NEEDS_SECRETS = "a scope needs secrets, as only a sealed cursor can be bound to it"
_VERSION = b"\x01"
_KEY_LABEL = b"zpage sealed cursor 1"
_SHORTEST_SECRET = 32
_NONCE_BYTES = 12
_REV, _HAS_PIN, _EITHER_DIRECTION = 1, 2, 4
_HEAD = struct.Struct(">Bd")
_PIN = struct.Struct(">d")


class Sealer:
    def __init__(self, secrets: Sequence[bytes | str]) -> None:
        if isinstance(secrets, str | bytes):
            raise TypeError("secrets must be a list, with the secret that seals first")
        encoded = [secret.encode() if isinstance(secret, str) else secret for secret in secrets]
        if not encoded or any(len(secret) < _SHORTEST_SECRET for secret in encoded):
            raise ValueError(f"sealing needs a secret, and each must have at least {_SHORTEST_SECRET} bytes")
        try:
            from cryptography.exceptions import InvalidTag
            from cryptography.hazmat.primitives.ciphers.aead import AESGCM
        except ImportError as error:
            raise ImportError(
                "sealed cursors need the extra zpage[sealed], which adds cryptography"
            ) from error
        self._ciphers = [AESGCM(hmac.digest(secret, _KEY_LABEL, "sha256")) for secret in encoded]
        self._mismatch = InvalidTag

    @classmethod
    def of(cls, secrets: Sequence[bytes | str] | None, scope: object = None) -> "Sealer | None":
        if secrets is None and scope is not None:
            raise ValueError(SCOPE_NEEDS_SECRETS)
        return None if secrets is None else cls(secrets)

    def seal(self, cursor: Cursor, scope: bytes) -> bytes:
        (score, member), rev, pin = cursor
        flags = _EITHER_DIRECTION if rev is None else _REV if rev else 0
        head = (
            _HEAD.pack(flags, score) if pin is None else _HEAD.pack(flags | _HAS_PIN, score) + _PIN.pack(pin)
        )
        nonce = os.urandom(_NONCE_BYTES)
        return to_base64(_VERSION + nonce + self._ciphers[0].encrypt(nonce, head + member, _VERSION + scope))

    def open(self, text: bytes, scope: bytes) -> Cursor:
        data = from_base64(text) if len(text) <= 2 * MAX_BYTES else None
        if not data or len(data) <= 1 + _NONCE_BYTES or not data.startswith(_VERSION):
            raise InvalidCursorError("invalid cursor, it is not a sealed cursor that this release can read")
        nonce, sealed = data[1 : 1 + _NONCE_BYTES], data[1 + _NONCE_BYTES :]
        for cipher in self._ciphers:
            try:
                return _unpack(cipher.decrypt(nonce, sealed, _VERSION + scope))
            except self._mismatch:
                continue
        raise InvalidCursorError("invalid cursor, it was changed, or sealed with another secret or scope")


def _unpack(data: bytes) -> Cursor:
    flags, score = _HEAD.unpack_from(data)
    rev = None if flags & _EITHER_DIRECTION else bool(flags & _REV)
    rest = data[_HEAD.size :]
    if flags & _HAS_PIN:
        return Cursor((score, rest[_PIN.size :]), rev, _PIN.unpack_from(rest)[0])
    return Cursor((score, rest), rev)
