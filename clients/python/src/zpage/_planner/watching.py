"""Gives one page, and gives it again whenever it differs."""

from .._errors import InvalidCallError
from .call import Call
from .pacing import Hint, Reader, Turn
from .planner import Planner
from .rows import RawPage


class Watcher(Reader):
    is_paced = True

    def __init__(self, planner: Planner, call: Call) -> None:
        if call.options.keys() & {"FOLLOW", "SNAPSHOT"}:
            raise InvalidCallError(
                "watch shows the keys as they are, so it takes neither follow nor snapshot"
            )
        super().__init__(planner, call, planner.open(call))
        self._shown: object = None

    def keys(self) -> tuple[bytes, ...]:
        return (*self.call.keys, *(each.key for each in self.call.filters if each.key is not None))

    def turn(self, hint: Hint) -> Turn:
        page = yield from self.planner.read(self.call)
        if (contents := self._contents(page)) != self._shown:
            self._shown = contents
            yield self.give(self.planner.present(page, self.given))
        return False

    def _contents(self, page: RawPage) -> object:
        """This leaves out what the planner has read only for its own use."""
        has_scores, has_keys = "WITHSCORES" in self.call.options, "WITHKEYS" in self.call.options
        rows = [
            (row.member, has_scores and row.score, row.rank, row.cursor, row.values, has_keys and row.keys)
            for row in page.items
        ]
        return rows, page.cursor, page.info
