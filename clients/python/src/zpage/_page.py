"""What a pager gives."""

from dataclasses import dataclass
from typing import Any, TypedDict

from ._planner.rows import Way

Text = str | bytes


@dataclass(frozen=True, slots=True)
class Item:
    """An entry of a page. What was not asked for is None or empty."""

    member: Text
    """Text if the client has `decode_responses`, else bytes. So are the values and the keys."""
    score: float | None = None
    rank: int | None = None
    cursor: str | None = None
    values: tuple[Text | None, ...] = ()
    """One for each pattern of `get`."""
    keys: tuple[Text, ...] = ()
    """The paged keys that hold the entry."""


@dataclass(frozen=True, slots=True)
class Info:
    """Where a page lies in its range."""

    total: int | None
    """None, like `offset`, if the filters' budget does not cover the range."""
    offset: int | None
    first: str | None
    last: str | None
    has_prev: bool
    has_next: bool


@dataclass(frozen=True, slots=True)
class Page:
    items: list[Item]
    cursor: str | None
    """Goes on with the walk. Only None ends it, since a filtered page can be empty."""
    info: Info | None
    way: Way
    """What served this page."""

    @property
    def done(self) -> bool:
        """Whether the walk has ended. Its cursor, None, would start the walk again."""
        return self.cursor is None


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
