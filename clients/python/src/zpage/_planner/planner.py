"""From a call to its page: it opens the call's cursors, picks who serves it, and seals the page's."""

from collections.abc import Callable, Sequence
from typing import Protocol

from .._errors import InvalidCursorError, RefusalError
from .._page import Info, Item, Page, Text
from . import cursor
from .assembly import assemble
from .call import FLAG, Call
from .layout import Layout
from .rounds import Plan, Request
from .rows import RawPage, Row, Way
from .sealing import Sealer
from .ways import Ways


class Driver(Protocol):
    """What the planner must know of a client. None of it takes I/O."""

    is_cluster: bool

    def node_of(self, key: bytes) -> str: ...
    def encode(self, value: object) -> bytes: ...
    def decode(self, data: bytes) -> Text: ...
    def server_error(self, message: str) -> Exception: ...
    def will_recur(self, error: Exception) -> bool: ...


class Planner:
    def __init__(
        self,
        driver: Driver,
        way: Way | None = None,
        across_slots: bool = False,
        secrets: Sequence[bytes | str] | None = None,
    ) -> None:
        self.driver = driver
        self.ways = Ways(way, driver.node_of)
        self.sealer = Sealer.of(secrets)
        self.latest_way = way
        self._has_slots = across_slots and driver.is_cluster

    def page(self, call: Call) -> Plan[Page]:
        try:
            opened, start = self._open(call)
            layout = self._layout(opened)
            if layout is None or (layout.is_one_command(opened) and not call.keep):
                page = yield from self.ways.serve(opened)
            else:
                page = yield from assemble(opened, layout, self.ways)
        except RefusalError as refusal:
            raise self.driver.server_error(str(refusal)) from None
        except Exception as error:
            # A server that does not know a command quotes its arguments, and so the plain cursor.
            message, quotation, _ = str(error).partition(", with args beginning")
            if self.sealer and quotation:
                raise self.driver.server_error(message) from None
            raise
        self.latest_way = page.way
        return self._present(page, call, start)

    def waiting_request(self, call: Call, seconds: int) -> Request | None:
        """None if no one node can tell when the call has a page."""
        layout = self._layout(call)
        return self._open(call)[0].for_waiting(seconds) if not layout or layout.is_one_command(call) else None

    def item(self, row: Row, call: Call, cursor_text: str | None = None) -> Item:
        decode, options = self.driver.decode, call.options
        return Item(
            decode(row.member),
            row.score if "WITHSCORES" in options else None,
            row.rank,
            cursor_text,
            tuple(None if value is None else decode(value) for value in row.values) if row.values else (),
            tuple(map(decode, row.keys)) if "WITHKEYS" in options else (),
        )

    def _layout(self, call: Call) -> Layout | None:
        if not self._has_slots and not call.keep:
            return None
        return Layout.of(call, self._has_slots, lane_for_each_key=self.ways.pinned == "native")

    def _open(self, call: Call) -> tuple[Call, bytes | None]:
        """The call with plain cursors, and the plain form of a sealed one that it starts from."""
        if not self.sealer:
            return call, None
        # A sealed cursor has no room for a moment.
        plain = {"INORDER": FLAG} if "FOLLOW" in call.options else {}
        for option in ("CURSOR", "BEFORE", "UNTIL"):
            text = call.options.get(option, b"")
            if not cursor.is_blank(text) and text.strip() != b"$":
                opened = self.sealer.open(text, call.scope)
                if fault := cursor.direction_fault(opened, "REV" in call.options):
                    raise InvalidCursorError(f"invalid cursor, {fault}")
                pin = None if "FOLLOW" in call.options else opened.pin
                plain[option] = cursor.encode(cursor.Cursor(opened.entry, "REV" in call.options, pin))
        return call._replace(options={**call.options, **plain}), plain.get(call.start_option)

    def _present(self, page: RawPage, call: Call, start: bytes | None) -> Page:
        sealed = self._sealing(call, start)
        info = page.info and Info(
            *page.info[:2], sealed(page.info.first), sealed(page.info.last), *page.info[4:]
        )
        items = [self.item(row, call, row.cursor and sealed(row.cursor) or None) for row in page.rows]
        return Page(items, sealed(page.cursor) or ("0" if "FOLLOW" in call.options else None), info, page.way)

    def _sealing(self, call: Call, start: bytes | None) -> Callable[[bytes | None], str | None]:
        """A position is sealed once for a page. If it has not moved, it keeps the cursor that was given."""
        known = {start: call.options[call.start_option]} if start else {}

        def sealed(text: bytes | None) -> str | None:
            if text is None or not self.sealer:
                return text.decode() if text else None
            # The script can spell a score in another way than we do.
            if start and "FOLLOW" in call.options and cursor.decode(text) == cursor.decode(start):
                text = start
            if text not in known:
                known[text] = self.sealer.seal(cursor.decode(text), call.scope)
            return known[text].decode()

        return sealed
