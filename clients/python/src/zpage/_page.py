"""The types that a pager returns."""

from dataclasses import dataclass
from typing import Any, Generic, Literal, TypedDict

from typing_extensions import TypeVar

Text = str | bytes
Way = Literal["module", "script", "native"]
Member = TypeVar("Member", default=Any)
"""It is `str` if the client has `decode_responses`, and else `bytes`."""
Score = TypeVar("Score", default=float | None)
"""It is `float` in the results of a call with `with_scores=True`."""


# A frozen class would take several times as long to make, and a page makes one for each entry.
@dataclass(slots=True, unsafe_hash=True)
class Item(Generic[Member, Score]):
    """An entry of a page. What was not asked for is None or empty."""

    member: Member
    score: Score = None  # type: ignore[assignment]  # A caller who leaves it out has asked for no scores.
    rank: int | None = None
    cursor: str | None = None
    values: tuple[Member | None, ...] = ()
    """One for each pattern of `get`."""
    keys: tuple[Member, ...] = ()
    """The paged keys that hold the entry."""


@dataclass(frozen=True, slots=True)
class Info:
    """Where a page lies in its range."""

    total: int | None
    """None, like `offset`, if counting the range would take more than `max_scan`."""
    offset: int | None
    first: str | None
    last: str | None
    has_prev: bool
    has_next: bool


@dataclass(frozen=True, slots=True)
class Page(Generic[Member, Score]):
    items: list[Item[Member, Score]]
    cursor: str | None
    """Goes on with the walk. Only None ends it, since a filtered page can be empty."""
    info: Info | None
    way: Way
    """What served this page."""
    gap: bool = False
    """A follower may have missed a late entry before this page, or the page may repeat entries."""

    @property
    def done(self) -> bool:
        """Whether the walk has ended. Its cursor, None, would start the walk again."""
        return self.cursor is None


@dataclass(frozen=True, slots=True)
class ChangesPage(Generic[Member]):
    """Rows to apply to a copy of a range, in order."""

    items: list[Item[Member]]
    """An item's score is None if its member is no longer in the range."""
    cursor: str
    """Goes on after these rows."""
    reset: bool
    """A listing starts here, so the copy must be emptied first."""
    caught_up: bool
    """After these rows the copy equals the range."""


class Edge(TypedDict):
    node: Any
    cursor: str | None


class PageInfo(TypedDict):
    hasPreviousPage: bool
    hasNextPage: bool
    startCursor: str | None
    endCursor: str | None


class Connection(TypedDict):
    """A page in the shape and with the names that Relay specifies."""

    edges: list[Edge]
    pageInfo: PageInfo
    totalCount: int | None
    """It is None unless `total_count` was asked for, and the range could be counted."""
