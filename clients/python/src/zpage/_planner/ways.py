"""Serves a call of one slot in the best way that its node has, and remembers what each node lacks."""

import hashlib
import re
import time
from collections.abc import Callable
from importlib.resources import files

from .._errors import InvalidCursorError
from . import native
from .call import Call
from .rounds import Plan, ask
from .rows import RawPage, Way, read_page

_SCRIPT = files("zpage").joinpath("zpage.lua").read_bytes()
_SHA = hashlib.sha1(_SCRIPT, usedforsecurity=False).hexdigest().encode()
# After this a node is asked again, in case it has got the module.
_RECHECK_SECONDS = 60
# Each attempt is named for the command that it needs. Redis 6.2 has no EVALSHA_RO.
_ATTEMPTS: dict[Way | None, tuple[str, ...]] = {
    None: ("ZPAGE", "ZRANGE", "EVALSHA_RO", "EVALSHA", "ZRANK"),
    "module": ("ZPAGE",),
    "script": ("EVALSHA_RO", "EVALSHA"),
    "native": ("ZRANK",),
}
# The drivers drop an error's code. These match only at the start, where no user's bytes can be.
_UNAVAILABLE = re.compile(
    r"(unknown|unsupported) (\w+ )?command|command( \S+)? (is )?not (available|allowed|supported)"
    r"|\w+ command doesn't exist|(this user|user \S+) has no permissions to run",
    re.IGNORECASE,
)
_SERVER_TOO_OLD = re.compile(r"\w+ needs Redis 7\.0")
_NO_SCRIPT = re.compile(r"NOSCRIPT|No matching script")


class Ways:
    def __init__(self, pinned: Way | None, node_of: Callable[[bytes], str]) -> None:
        if pinned not in _ATTEMPTS:
            raise ValueError(f"way must be 'module', 'script', 'native' or None, got {pinned!r}")
        self.pinned = pinned
        self._node_of = node_of
        self._missing_until: dict[tuple[str, str], float] = {}
        self._script_sent_at: dict[str, float] = {}

    def serve(self, call: Call) -> Plan[RawPage]:
        names, node = self._attempts(call), self._node_of(call.keys[0])
        failure = Exception()
        for name in names:
            if name != names[-1] and time.monotonic() < self._missing_until.get((node, name), 0):
                continue
            try:
                if page := (yield from self._attempt(name, node, call)):
                    return page
            except Exception as error:
                failure, message = error, str(error).removeprefix("ERR ")
                if message.startswith("invalid cursor"):
                    raise InvalidCursorError(message) from None
                if _UNAVAILABLE.match(message):
                    self._missing_until[node, name] = time.monotonic() + _RECHECK_SECONDS
                elif name != "ZPAGE" or not _SERVER_TOO_OLD.match(message):
                    raise
        raise failure

    def _attempts(self, call: Call) -> list[str]:
        obstacle = native.obstacle(call)
        if obstacle and self.pinned == "native":
            raise ValueError(f"the native way cannot serve {obstacle}")
        # Drivers send the commands that they know as reads to replicas.
        reads = ("ZRANGE", "ZRANK", "EVALSHA_RO")
        unfit = reads if call.on_primary else reads[:2] if obstacle else ()
        return [name for name in _ATTEMPTS[self.pinned] if name not in unfit]

    def _attempt(self, name: str, node: str, call: Call) -> Plan[RawPage | None]:
        if name == "ZPAGE":
            return self._by_module(call)
        if name in ("ZRANGE", "ZRANK"):
            return native.page(call, may_search=name == "ZRANK")
        return self._by_script(name, node, call)

    def _by_module(self, call: Call) -> Plan[RawPage]:
        (reply,) = yield from ask(call.for_module())
        return read_page(reply, call.options, "module")

    def _by_script(self, name: str, node: str, call: Call) -> Plan[RawPage]:
        asked_at = time.monotonic()
        (reply,) = yield [call.for_script(name, _SHA)]
        # Of the calls that share a round, only the first sends the script's text to a node.
        if _lacks_script(reply) and self._script_sent_at.get(node, -1) >= asked_at:
            (reply,) = yield [call.for_script(name, _SHA)]
        if _lacks_script(reply):
            self._script_sent_at[node] = time.monotonic()
            # Unlike SCRIPT LOAD, this goes to the key's node, and a read-only user may run it.
            (reply,) = yield [call.for_script(name.replace("SHA", ""), _SCRIPT)]
        if isinstance(reply, Exception):
            raise reply
        return read_page(reply, call.options, "script")


def _lacks_script(reply: object) -> bool:
    return isinstance(reply, Exception) and bool(_NO_SCRIPT.match(str(reply)))
