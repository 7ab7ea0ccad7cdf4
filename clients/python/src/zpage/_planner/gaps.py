"""Positions that name no entry, for a cursor that must not show what a filter has hidden.

The empty member is the lowest of a tie, so a position that holds it lies between two scores. Inside a tie
there is only a prefix of a member to stand on.
"""

from math import inf, nextafter
from os.path import commonprefix

from .order import Entry, precedes


def before_tie(score: float, descending: bool) -> Entry | None:
    """Where a walk stands before it meets the tie at `score`. There is no such position above infinity."""
    if not descending:
        return score, b""
    return None if score == inf else (nextafter(score, inf), b"")


def furthest(descending: bool, *positions: Entry | None) -> Entry | None:
    return (min if descending else max)(filter(None, positions), default=None)


def past_dropped(dropped: list[Entry], shown: Entry | None, ahead: Entry | None, descending: bool) -> Entry:
    """Where a walk goes on that has stopped on the last of `dropped`, the entries of one tie that failed.

    `shown` is where the walk started. `ahead` is the next entry, whether or not that passes.
    """
    score = dropped[-1][0]
    after_tie = before_tie(score, not descending)
    if after_tie and (not ahead or (ahead[0] != score and precedes(after_tie, ahead, descending))):
        return after_tie
    tie_start = before_tie(score, descending)
    if tie_start and (not shown or precedes(shown, tie_start, descending)):
        return tie_start
    # The tie outlasts the budget, so going back to its start would never end.
    low, high = sorted((dropped[(len(dropped) - 1) // 2][1], dropped[-1][1]))
    return score, high[: len(commonprefix([low, high])) + 1]
