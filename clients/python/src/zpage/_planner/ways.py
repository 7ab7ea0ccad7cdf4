"""Serves a call of one slot in the best way that its node has, and remembers what each node lacks."""

import hashlib
import time
from collections.abc import Callable
from typing import Any

from .._errors import RefusalError
from .._page import Way
from . import native
from .call import Call
from .rounds import Plan, read, successes
from .rows import RawPage, read_page
from .spec import SCRIPT, kind_of

_SHA = hashlib.sha1(SCRIPT, usedforsecurity=False).hexdigest().encode()
# After this a node is asked again, in case it has got the module.
_RECHECK_SECONDS = 60
_HANGS_UP = (
    "zpage needs the native way pinned, as this host closes the connection on a command that it does not know"
)
# Each attempt is named for the command that it needs. Redis 6.2 has no EVALSHA_RO.
_ATTEMPTS: dict[Way | None, tuple[str, ...]] = {
    None: ("ZPAGE", "ZRANGE", "EVALSHA_RO", "EVALSHA", "ZRANK"),
    "module": ("ZPAGE",),
    "script": ("EVALSHA_RO", "EVALSHA"),
    "native": ("ZRANK",),
}


class Ways:
    def __init__(self, pinned: Way | None, node_of: Callable[[bytes], str], hang_up: type[Exception]) -> None:
        if pinned not in _ATTEMPTS:
            raise ValueError(f"way must be 'module', 'script', 'native' or None, got {pinned!r}")
        self.pinned = pinned
        self._node_of, self._hang_up = node_of, hang_up
        self._has_had_answer = False
        self._missing_until: dict[tuple[str, str], float] = {}
        self._script_sent_at: dict[str, float] = {}

    def serve(self, call: Call) -> Plan[RawPage]:
        names, node = self._attempts(call), self._node_of(call.keys[0])
        failure: Exception = RefusalError()
        for name in names:
            if name != names[-1] and time.monotonic() < self._missing_until.get((node, name), 0):
                continue
            try:
                if name == "ZPAGE":
                    reply = yield from self._by_module(call)
                    return read_page(reply, call.options, bool(call.patterns), "module")
                if name.startswith("EVAL"):
                    return (yield from self._by_script(name, node, call))
                if page := (yield from native.page(call, may_search=name == "ZRANK")):
                    return page
            except Exception as error:
                failure, kind = error, kind_of(error)
                if kind == "unavailable":
                    self._missing_until[node, name] = time.monotonic() + _RECHECK_SECONDS
                elif kind != "oldServer":
                    raise
        raise RefusalError("SNAPSHOT needs the module") if "SNAPSHOT" in call.options else failure

    def _attempts(self, call: Call) -> tuple[str, ...]:
        names = _ATTEMPTS[self.pinned]
        if "SNAPSHOT" in call.options and "FOLLOW" not in call.options:
            return ("ZPAGE",) if "ZPAGE" in names else ()
        if not (obstacle := native.obstacle(call)):
            return names
        if self.pinned == "native":
            raise RefusalError(f"syntax error, the native way cannot serve {obstacle}")
        return tuple(name for name in names if name not in ("ZRANGE", "ZRANK"))

    def _by_module(self, call: Call) -> Plan[Any]:
        (reply,) = yield [call.for_module()]
        if not isinstance(reply, self._hang_up):
            self._has_had_answer = True
        elif not (self._has_had_answer or self.pinned) and (yield from self._hangs_up(call.keys[0])):
            raise RefusalError(_HANGS_UP)
        return successes([reply])[0]

    def _hangs_up(self, key: bytes) -> Plan[bool]:
        """Some proxies do that. They answer a classic read on either side of it, which an outage does not."""
        for name in ("ZCARD", "ZPAGE", "ZCARD"):
            (reply,) = yield [read(name, key)]
            if not isinstance(reply, self._hang_up if name == "ZPAGE" else int):
                return False
        return True

    def _by_script(self, name: str, node: str, call: Call) -> Plan[RawPage]:
        asked_at = time.monotonic()
        (reply,) = yield [call.for_script(name, _SHA)]
        # Of the calls that share a round, only the first sends the script's text to a node.
        if kind_of(reply) == "noScript" and self._script_sent_at.get(node, -1) >= asked_at:
            (reply,) = yield [call.for_script(name, _SHA)]
        if kind_of(reply) == "noScript":
            self._script_sent_at[node] = time.monotonic()
            # Unlike SCRIPT LOAD, this goes to the key's node, and a read-only user may run it.
            (reply,) = yield [call.for_script(name.replace("SHA", ""), SCRIPT)]
        return read_page(successes([reply])[0], call.options, bool(call.patterns), "script")
