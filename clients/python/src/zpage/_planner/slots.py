"""The slots of a cluster."""

from binascii import crc_hqx


def hash_tag(key: bytes) -> bytes | None:
    tag, brace, _ = key.partition(b"{")[2].partition(b"}")
    return tag if tag and brace else None


def slot_of(key: bytes) -> int:
    return crc_hqx(hash_tag(key) or key, 0) % 16384


def slot_of_pattern(pattern: bytes) -> int | None:
    """The slot of all the keys that a pattern can name, if that is one slot."""
    head = pattern.partition(b"*")[0]
    return slot_of(head) if hash_tag(head) else None
