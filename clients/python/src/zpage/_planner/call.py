"""A call as bytes, and the commands that it becomes."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from .cursor import is_dollar
from .rounds import Request
from .rows import Row
from .spec import FLAGS

FLAG = b""
"""The value of an option that has no operand."""


class Filter(NamedTuple):
    """A test of the member, or with a pattern a test of its value."""

    pattern: bytes | None
    test: str
    operands: tuple[bytes, ...]

    @property
    def key(self) -> bytes | None:
        return self.operands[0] if self.test in ("IN", "NOTIN") else None

    @property
    def has_list(self) -> bool:
        return self.test in ("AMONG", "EXCEPT")

    def words(self) -> Iterator[bytes]:
        if self.pattern is not None:
            yield from (b"WHERE", self.pattern)
        yield self.test.encode()
        if self.has_list:
            yield b"%d" % len(self.operands)
        yield from self.operands


class Call(NamedTuple):
    keys: tuple[bytes, ...]
    options: Mapping[str, bytes]
    """The options that come only once, by their names in the command."""
    filters: tuple[Filter, ...] = ()
    patterns: tuple[bytes, ...] = ()
    """This holds the pattern of each GET option."""
    keep: Callable[[Row], object] | None = None
    scope: bytes = b""
    on_primary: bool = False

    @property
    def start_option(self) -> str:
        return "BEFORE" if "BEFORE" in self.options else "CURSOR"

    @property
    def is_filtered(self) -> bool:
        return bool(self.filters or self.options.keys() & {"MATCH", "PREFIX", "DISTINCT"})

    @property
    def reads_values(self) -> bool:
        return bool(self.patterns) or any(each.pattern is not None for each in self.filters)

    @property
    def is_descending(self) -> bool:
        """Whether the walk goes to lower scores. With BEFORE it goes against display order."""
        return ("REV" in self.options) != ("BEFORE" in self.options)

    @property
    def is_from_now(self) -> bool:
        return "FOLLOW" in self.options and is_dollar(self.text(self.start_option))

    def text(self, option: str) -> str:
        """An option's value with a character for each byte. It is empty if the option is not given."""
        return self.options.get(option, b"").decode("latin-1")

    def changed(self, **changes: bytes | str | int | None) -> "Call":
        """The call with these options set, or by None taken away."""
        options = dict(self.options)
        for name, value in changes.items():
            if value is None:
                options.pop(name, None)
            else:
                options[name] = value if isinstance(value, bytes) else str(value).encode("latin-1")
        return Call(self.keys, options, *self[2:])

    def next(self, cursor: str | None) -> "Call | None":
        """The call for the next page, or None if a reply's `cursor` leads no further."""
        if cursor is None or cursor == self.text(self.start_option):
            return None
        return self.changed(**{self.start_option: cursor}, AROUND=None, OFFSET=None)

    def for_module(self) -> Request:
        if len(self.keys) == 1:
            return self._request("ZPAGE", *self.keys)
        return self._request("ZMPAGE", b"%d" % len(self.keys), *self.keys)

    def for_waiting(self, seconds: int) -> Request:
        call = self.changed(COUNT=1)
        if len(self.keys) == 1:
            return call._request("BZPAGE", *self.keys, b"%d" % seconds)
        return call._request("BZMPAGE", b"%d" % seconds, b"%d" % len(self.keys), *self.keys)

    def for_script(self, name: str, script: bytes) -> Request:
        """It declares the filters' keys too, since some hosts let a script read no others."""
        keys = [*self.keys, *(each.key for each in self.filters if each.key is not None)]
        return self._request(name, script, b"%d" % len(keys), *keys, b"PAGED", b"%d" % len(self.keys))

    def _request(self, name: str, *head: bytes) -> Request:
        words = list(head)
        for option, value in self.options.items():
            words += (option.encode(),) if option in FLAGS else (option.encode(), value)
        for pattern in self.patterns:
            words += [b"GET", pattern]
        for each in self.filters:
            words += each.words()
        has_one_key = len(self.keys) == 1 and not any(each.pattern or each.key for each in self.filters)
        return Request(name, tuple(words), self.keys[0], not self.on_primary, has_one_key)
