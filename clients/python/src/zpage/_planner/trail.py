"""The last entries behind a follower, of which its cursors hold a digest.

A follower that starts from such a cursor without history reads those entries again. If their digest differs,
something has landed among them or has gone, and it cannot tell what. So it delivers them all again.
"""

import hashlib
import struct
from dataclasses import replace
from functools import reduce
from operator import xor

from . import cursor
from .cursor import Cursor
from .order import Entry, precedes
from .rows import RawPage, Row, entry_of
from .stretches import FEWEST_REMEMBERED

_DIGEST_BYTES = 6


class Trail:
    def __init__(self, descending: bool) -> None:
        self._descending = descending
        # These are in the order of the walk, each with its hash. The last may be the follower's position.
        self._entries: list[tuple[Entry, int]] = []
        # The follower may have missed any of these.
        self._doubted: list[Row] = []

    def start(self, given: Cursor, rows: list[Row]) -> None:
        """`rows` are the last up to the follower's first position, in the order of the walk."""
        self._add(rows)
        if given.digest not in (None, self._digest(given.entry)):
            self._doubted = [row for row in rows if entry_of(row) != given.entry][-FEWEST_REMEMBERED:]
            self._entries = [each for each in self._entries if each[0] == given.entry]

    def repeats_before(self, page: list[Row], has_history: bool, is_full: bool) -> list[Row]:
        """History gives what the follower has missed first. After a page with room, it has had the rest."""
        coming = set(map(entry_of, page)) if self._doubted else set()
        doubted, self._doubted = [row for row in self._doubted if entry_of(row) not in coming], []
        if not has_history:
            return doubted
        if is_full:
            self._doubted = doubted
        else:
            self._add(doubted)
        return []

    def hand_out(self, page: RawPage, is_backward: bool, keeps_moment: bool) -> RawPage:
        """Counts the page as delivered, and gives each of its cursors the digest of what comes up to it."""

        def marked(text: str | None) -> str | None:
            at = cursor.decode(text) if text else None
            return at and cursor.encode(
                at._replace(digest=self._digest(at.entry), moment=at.moment if keeps_moment else None)
            )

        info = page.info
        near = marked(info.last if is_backward else info.first) if info else None
        for row in reversed(page.items) if is_backward else page.items:
            self._add([row])
            row.cursor = marked(row.cursor)
        if info:
            far = marked(info.first if is_backward else info.last)
            info = replace(info, first=far if is_backward else near, last=near if is_backward else far)
        return replace(page, cursor=marked(page.cursor), info=info)

    def _add(self, rows: list[Row]) -> None:
        entries = self._entries
        for entry in map(entry_of, rows):
            at = len(entries)
            while at and precedes(entry, entries[at - 1][0], self._descending):
                at -= 1
            if not at or entries[at - 1][0] != entry:
                # Adding zero turns -0 into 0, which the server takes as equal.
                hashed = hashlib.sha256(struct.pack(">d", entry[0] + 0.0) + entry[1]).digest()
                entries.insert(at, (entry, int.from_bytes(hashed[:_DIGEST_BYTES], "big")))
                del entries[: -FEWEST_REMEMBERED - 1]

    def _digest(self, position: Entry) -> str:
        end = len(self._entries)
        while end and not precedes(self._entries[end - 1][0], position, self._descending):
            end -= 1
        hashes = (hashed for _, hashed in self._entries[max(0, end - FEWEST_REMEMBERED) : end])
        return cursor.to_base64(reduce(xor, hashes, 0).to_bytes(_DIGEST_BYTES, "big"))
