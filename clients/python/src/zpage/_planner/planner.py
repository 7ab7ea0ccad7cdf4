"""From a call to its page: it opens the call's cursors, picks who serves it, and seals the page's."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NoReturn, Protocol

from .._errors import RefusalError
from .._page import Item, Page, Way
from . import cursor, native
from .assembly import assemble
from .call import Call
from .explanation import Errors, explained
from .layout import Layout
from .replicas import confirmed
from .rounds import Plan
from .rows import RawPage, Row, with_cursors
from .sealing import Sealer
from .ways import Ways


class Driver(Errors, Protocol):
    """What the planner must know of a client. None of it takes I/O."""

    is_cluster: bool
    reads_cluster_replicas: bool
    hang_up: type[Exception]
    """This is the error for a connection that has closed."""
    text_encoding: str | None
    """It is None if the client gives bytes."""

    def node_of(self, key: bytes) -> str: ...
    def encode(self, value: object) -> bytes: ...


class Planner:
    def __init__(
        self,
        driver: Driver,
        way: Way | None = None,
        across_slots: bool = False,
        secrets: Sequence[bytes | str] | None = None,
    ) -> None:
        self.driver = driver
        self.ways = Ways(way, driver.node_of, driver.hang_up)
        self.sealer = Sealer.of(secrets)
        self.latest_way = way
        self._has_slots = across_slots and driver.is_cluster
        self._splits_keys = across_slots and way == "native"

    def page(self, call: Call) -> Plan[Page[Any, Any]]:
        try:
            opened = self.open(call)
            page = yield from self.read(opened)
            if "FOLLOW" in call.options and "INORDER" not in call.options and not call.is_from_now:
                ends = map(cursor.decode_optional, (opened.text(opened.start_option), page.cursor))
                page = replace(page, gap=cursor.has_gap(*ends))
            return self.present(page, call)
        except Exception as error:  # noqa: BLE001  # Every error is raised again.
            self.fail(error)

    def open(self, call: Call) -> Call:
        """Returns the call with its sealed cursors opened."""
        if not self.sealer:
            return call
        plain, rev = {}, "REV" in call.options
        for option in ("CURSOR", "BEFORE", "UNTIL", "ASOF"):
            text = call.text(option)
            if not cursor.is_blank(text) and not cursor.is_dollar(text):
                opened = self.sealer.open(text, call.scope, _list_of(call))
                if option != "ASOF" and (fault := opened.direction_fault(rev)):
                    raise RefusalError(f"invalid cursor, {fault}")
                plain[option] = cursor.encode(opened)
        return call.changed(**plain)

    def read(self, call: Call) -> Plan[RawPage]:
        """Serves a call that has plain cursors."""
        layout = self._layout(call)
        plan = assemble(call, layout, self.ways) if layout else self.ways.serve(call)
        return confirmed(plan) if self.driver.reads_cluster_replicas else plan

    def is_one_command(self, call: Call) -> bool:
        return self._layout(call) is None

    def present(self, page: RawPage, call: Call, has_extras: bool = False) -> Page[Any, Any]:
        """The page as the application gets it. `has_extras` says that more was read than `call` asks for."""
        self.latest_way = page.way
        if self.sealer:
            page = self._sealed(self.sealer, page, call)
        if (
            has_extras
            or call.patterns
            or call.keep
            or self._has_slots
            or self._splits_keys
            or "WITHKEYS" in call.options
        ):
            page.items[:] = [self.item(row, call) for row in page.items]
        elif encoding := self.driver.text_encoding:
            items: list[Item[Any, Any]] = page.items
            for item in items:
                item.member = item.member.decode(encoding, "surrogateescape")
        return page if page.cursor or "FOLLOW" not in call.options else replace(page, cursor="0")

    def item(self, row: Row, call: Call) -> Item[Any, Any]:
        """Bytes that are no text become lone surrogates, which the driver's `encode` turns back."""
        encoding, options = self.driver.text_encoding, call.options

        def decode(data: bytes | None) -> Any:
            return data.decode(encoding, "surrogateescape") if encoding and data is not None else data

        return Item(
            decode(row.member),
            row.score if "WITHSCORES" in options else None,
            row.rank,
            row.cursor,
            row.values and tuple(map(decode, row.values)),
            tuple(map(decode, row.keys)) if "WITHKEYS" in options else (),
        )

    def fail(self, error: Exception) -> NoReturn:
        failure = explained(error, self.driver, self.sealer is not None)
        if failure is error:
            raise error
        raise failure from None

    def _layout(self, call: Call) -> Layout | None:
        """It is None if one command can serve the call."""
        is_native = self._splits_keys and bool(call.keep or native.obstacle(call))
        if not (self._has_slots or call.keep or is_native):
            return None
        layout = Layout.of(call, self._has_slots, is_native)
        return None if layout.is_one_command(call) else layout

    def _sealed(self, sealer: Sealer, page: RawPage, call: Call) -> RawPage:
        """A position is sealed once for a page. A follower that has not moved keeps its own cursor."""
        key, given = _list_of(call), call.text(call.start_option)
        known = {}
        if "FOLLOW" in call.options and not cursor.is_blank(given) and not call.is_from_now:
            start = sealer.open(given, call.scope, key)
            for digest in (start.digest, None):
                known[start.entry, start.moment, digest] = given

        def seal(text: str) -> str:
            plain = cursor.decode(text)
            if (meaning := (plain.entry, plain.moment, plain.digest)) not in known:
                known[meaning] = sealer.seal(plain, call.scope, key)
            return known[meaning]

        return with_cursors(page, seal)


def _list_of(call: Call) -> bytes | None:
    """The key that a call's sealed cursors belong to. A merge has none, as its keys may change."""
    return call.keys[0] if not call.scope and len(set(call.keys)) == 1 else None
