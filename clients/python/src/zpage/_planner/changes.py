"""Lists a range and then gives each change to it. Where the server has lost those, it lists again."""

from typing import Any

from .._errors import InvalidCallError, RefusalError
from .._page import ChangesPage, Item
from . import cursor
from .call import FLAG, Call
from .pacing import WAIT_SECONDS, Hint, Reader, Turn
from .planner import Planner
from .rounds import Request, successes
from .spec import kind_of

_NEEDS_MODULE = "CHANGES needs the module"


class ChangesReader(Reader):
    def __init__(self, planner: Planner, call: Call) -> None:
        if planner.ways.pinned not in (None, "module"):
            raise RefusalError(_NEEDS_MODULE)
        if len(call.keys) > 1 or not planner.is_one_command(call):
            raise InvalidCallError("changes takes one key, and neither keep nor patterns of other slots")
        start = call.text("CURSOR")
        if planner.sealer and not cursor.is_blank(start) and not cursor.is_dollar(start):
            start = planner.sealer.open_changes(start, call.scope)
        super().__init__(planner, call, call.changed(CURSOR=start or "0", WITHINFO=FLAG, WITHSCORES=FLAG))
        self._has_caught_up = False

    def turn(self, hint: Hint) -> Turn:
        (reply,) = yield [_of_changes(self.call.for_module())]
        if kind_of(reply) == "unavailable":
            raise RefusalError(_NEEDS_MODULE)
        if kind_of(reply) == "historyLost":
            self.call = self.call.changed(CURSOR="0")
        place, rows, info = successes([reply])[0]
        reset = cursor.is_blank(self.call.text("CURSOR"))
        caught_up = not (info[b"has_next"] if isinstance(info, dict) else info[1])
        self.call = self.call.changed(CURSOR=place)
        if rows or reset or (caught_up and not self._has_caught_up):
            self._has_caught_up = caught_up
            yield self.give(ChangesPage(list(map(self._item, rows)), self._cursor(), reset, caught_up))
        return not caught_up

    def waiting_request(self) -> Request:
        return _of_changes(self.call.for_waiting(WAIT_SECONDS))

    def ends_at(self, error: Exception) -> bool:
        # To fix `$` at a later time would lose what came meanwhile.
        return super().ends_at(error) or cursor.is_dollar(self.call.text("CURSOR"))

    def _item(self, fields: list[Any]) -> Item[Any, Any]:
        member, score, *values = fields
        row = Item(member, None if score is None else float(score), values=tuple(values))
        return self.planner.item(row, self.call)

    def _cursor(self) -> str:
        text, sealer = self.call.text("CURSOR"), self.planner.sealer
        return sealer.seal_changes(text, self.call.scope) if sealer else text


def _of_changes(request: Request) -> Request:
    return request._replace(args=(*request.args, b"CHANGES"))
