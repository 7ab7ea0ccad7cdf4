"""What a follower remembers of the entries that it has delivered, in stretches that are read one by one."""

from dataclasses import dataclass, field
from itertools import takewhile

from .order import Entry, precedes

FEWEST_REMEMBERED = 100
MOST_REMEMBERED = 50_000
_STRETCH_ENTRIES = 100


@dataclass
class Stretch:
    """A run of whole ties. Only the oldest stretch can start inside one."""

    after: Entry | None
    """A read of it starts after this position."""
    first: float | None
    """The stretch starts at this score. It is None if it starts where the range does."""
    read_at: float
    """Its last regular read was at this time. Other reads do not count, or they would put off forgetting."""
    until: Entry | None = None
    """This is the first entry of the next stretch."""
    count: int | None = None
    """The keys held this many entries in it just before it was read, if that is known."""
    entries: dict[Entry, tuple[float, int]] = field(default_factory=dict)
    """Each entry has the time and the number of its delivery."""


class Stretches:
    def __init__(self, after: Entry | None, descending: bool, now: float) -> None:
        self.all = [Stretch(after, after[0] if after else None, now)]
        """They are in the order of the walk."""
        self._descending = descending
        self._deliveries = 0

    def __len__(self) -> int:
        return sum(len(stretch.entries) for stretch in self.all)

    def holder_of(self, entry: Entry) -> Stretch | None:
        """It is None for an entry that lies before all that is remembered."""
        if (floor := self.all[0].after) and not precedes(floor, entry, self._descending):
            return None
        for stretch in reversed(self.all):
            if stretch.first is None or not precedes((entry[0], b""), (stretch.first, b""), self._descending):
                return stretch
        return None

    def add(self, stretch: Stretch, entry: Entry, now: float) -> bool:
        """Says whether the entry is new."""
        if entry in stretch.entries:
            return False
        self._deliveries += 1
        stretch.entries[entry] = now, self._deliveries
        return True

    def split(self) -> None:
        """Splits long stretches between ties, so that one late entry takes only a short read."""
        self.all = [part for stretch in self.all for part in self._parts(stretch)]

    def expired(self, delivered_by: float) -> list[Entry]:
        """The oldest stretch's first entries, as far as they may be forgotten."""
        entries = self.all[0].entries
        ordered = sorted(entries, reverse=self._descending)
        latest = self._deliveries - FEWEST_REMEMBERED
        old = list(takewhile(lambda at: entries[at][0] <= delivered_by and entries[at][1] <= latest, ordered))
        # A tenth goes at the limit, so that the next delivery does not reach it again.
        excess = len(self) - MOST_REMEMBERED * 9 // 10 if len(self) > MOST_REMEMBERED else 0
        return ordered[: max(len(old), excess)]

    def forget_through(self, entry: Entry) -> None:
        oldest = self.all[0]
        oldest.after, oldest.first = entry, entry[0]
        oldest.entries = {
            at: when for at, when in oldest.entries.items() if precedes(entry, at, self._descending)
        }

    def _parts(self, stretch: Stretch) -> list[Stretch]:
        if len(stretch.entries) < 2 * _STRETCH_ENTRIES:
            return [stretch]
        # The count can be shared out only if the keys hold nothing else there, and nothing twice.
        is_counted = stretch.count == len(stretch.entries)
        ordered = sorted(stretch.entries, reverse=self._descending)
        parts, start = [], 0
        for at, entry in enumerate(ordered):
            if at - start >= _STRETCH_ENTRIES and entry[0] != ordered[at - 1][0]:
                entries = {each: stretch.entries.pop(each) for each in ordered[start:at]}
                count = len(entries) if is_counted else None
                parts.append(
                    Stretch(stretch.after, stretch.first, max(entries.values())[0], entry, count, entries)
                )
                stretch.after, stretch.first, start = ordered[at - 1], entry[0], at
                stretch.count = len(stretch.entries) if is_counted else None
        return [*parts, stretch]
