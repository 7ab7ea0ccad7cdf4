"""Sealed cursors, which show nothing and cannot be changed. docs/sealed-cursors.md has the format."""

import hashlib
import hmac
import os
import struct
from collections.abc import Sequence

from .._errors import InvalidCallError, RefusalError
from .cursor import MAX_BYTES, Cursor, from_base64, to_base64

SCOPE_NEEDS_SECRETS = "a scope needs secrets, as only a sealed cursor can be bound to it"
# Format 1 is format 2 without a list or a moment, and format 3 is format 2 with a digest.
_FORMAT, _DIGEST_FORMAT, _CHANGES_FORMAT = b"\x02", b"\x03", b"\x04"
_FORMATS = (b"\x01", _FORMAT, _DIGEST_FORMAT, _CHANGES_FORMAT)
_KEY_LABEL = b"zpage sealed cursor 1"
_SHORTEST_SECRET = 32
_NONCE_BYTES = 12
_LIST_BYTES = 7
_DIGEST_BYTES = 6
_REV, _HAS_PIN, _EITHER_DIRECTION, _HAS_LIST, _HAS_MOMENT, _HAS_DIGEST = 1, 2, 4, 8, 16, 32
_DOUBLE = struct.Struct(">d")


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
            raise InvalidCallError(SCOPE_NEEDS_SECRETS)
        return None if secrets is None else cls(secrets)

    def seal(self, cursor: Cursor, scope: bytes, key: bytes | None = None) -> str:
        """With a `key`, the cursor belongs to that list."""
        (score, member), rev, pin, moment, _, digest = cursor
        flags, data = _EITHER_DIRECTION if rev is None else _REV if rev else 0, _DOUBLE.pack(score)
        if pin is not None:
            flags, data = flags | _HAS_PIN, data + _DOUBLE.pack(pin)
        if key is not None:
            flags, data = flags | _HAS_LIST, data + _list_hash(key)
        if moment:
            flags, data = flags | _HAS_MOMENT, data + bytes([len(moment)]) + moment.encode()
        if digest:
            flags, data = flags | _HAS_DIGEST, data + (from_base64(digest) or b"")
        return self._encrypt(_DIGEST_FORMAT if digest else _FORMAT, bytes([flags]) + data + member, scope)

    def open(self, text: str, scope: bytes, key: bytes | None = None) -> Cursor:
        """With a `key`, it refuses a cursor that belongs to another list."""
        return _unpack(self._decrypt(text, scope, is_of_changes=False), key)

    def seal_changes(self, plain: str, scope: bytes) -> str:
        """The server has bound such a cursor to its key already."""
        return self._encrypt(_CHANGES_FORMAT, plain.encode(), scope)

    def open_changes(self, text: str, scope: bytes) -> str:
        return self._decrypt(text, scope, is_of_changes=True).decode()

    def _encrypt(self, version: bytes, data: bytes, scope: bytes) -> str:
        nonce = os.urandom(_NONCE_BYTES)
        return to_base64(version + nonce + self._ciphers[0].encrypt(nonce, data, version + scope))

    def _decrypt(self, text: str, scope: bytes, is_of_changes: bool) -> bytes:
        data = from_base64(text) if len(text) <= 2 * MAX_BYTES else None
        if not data or len(data) <= 1 + _NONCE_BYTES or data[:1] not in _FORMATS:
            raise RefusalError("invalid cursor, it is not a sealed cursor that this release can read")
        if is_of_changes != data.startswith(_CHANGES_FORMAT):
            raise RefusalError(f"invalid cursor, it was {'not ' if is_of_changes else ''}made with CHANGES")
        nonce, sealed = data[1 : 1 + _NONCE_BYTES], data[1 + _NONCE_BYTES :]
        for cipher in self._ciphers:
            try:
                return cipher.decrypt(nonce, sealed, data[:1] + scope)
            except self._mismatch:
                continue
        raise RefusalError("invalid cursor, it was changed, or sealed with another secret or scope")


def _list_hash(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()[:_LIST_BYTES]


def _unpack(data: bytes, key: bytes | None) -> Cursor:
    flags, (score,), rest = data[0], _DOUBLE.unpack_from(data, 1), data[9:]
    pin = moment = digest = None
    if flags & _HAS_PIN:
        (pin,), rest = _DOUBLE.unpack_from(rest), rest[8:]
    if flags & _HAS_LIST:
        if key is not None and not rest.startswith(_list_hash(key)):
            raise RefusalError("invalid cursor, it belongs to another list")
        rest = rest[_LIST_BYTES:]
    if flags & _HAS_MOMENT:
        moment, rest = rest[1 : 1 + rest[0]].decode(), rest[1 + rest[0] :]
    if flags & _HAS_DIGEST:
        digest, rest = to_base64(rest[:_DIGEST_BYTES]), rest[_DIGEST_BYTES:]
    rev = None if flags & _EITHER_DIRECTION else bool(flags & _REV)
    return Cursor((score, rest), rev, pin, moment, digest=digest)
