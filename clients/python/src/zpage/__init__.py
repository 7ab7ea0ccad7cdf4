"""Exact cursor paging of Redis and Valkey sorted sets, with the zpage module or without."""

from ._async import AsyncPager, AsyncSnapshot
from ._errors import InvalidCallError, InvalidCursorError, SnapshotLostError
from ._options import Options, Where
from ._page import ChangesPage, Connection, Info, Item, Page, Way
from ._position import Position
from ._sync import Pager, Snapshot

__all__ = [
    "AsyncPager",
    "AsyncSnapshot",
    "ChangesPage",
    "Connection",
    "Info",
    "InvalidCallError",
    "InvalidCursorError",
    "Item",
    "Options",
    "Page",
    "Pager",
    "Position",
    "Snapshot",
    "SnapshotLostError",
    "Way",
    "Where",
]
