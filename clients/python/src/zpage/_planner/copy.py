"""The copy of a key that a snapshot pages."""

from itertools import count
from secrets import token_hex

from .._errors import SnapshotLostError
from .._page import Page
from .call import Call
from .planner import Planner
from .rounds import Plan, Request, ask
from .slots import slot_of

# One script makes the copy and sets its expiry, so that no crash can leave it there for ever.
_MAKE = b"""local size = redis.call('ZRANGESTORE', KEYS[1], KEYS[2], ARGV[1], ARGV[2], 'BYSCORE')
redis.call('PEXPIRE', KEYS[1], ARGV[3])
return size"""


class Copy:
    def __init__(self, planner: Planner, source: bytes, ttl: float) -> None:
        if planner.ways.pinned == "native":
            raise ValueError("the native way only reads, so it cannot make a snapshot")
        if not 0.001 <= ttl <= 1e9:
            raise ValueError("a snapshot's ttl must be from a millisecond to a billion seconds")
        self._planner, self._source = planner, source
        self._ttl = b"%d" % (ttl * 1000)
        self.key = _name_beside(source)
        self.size = 0

    def make(self, low: bytes, high: bytes) -> Plan[None]:
        args = (_MAKE, b"2", self.key, self._source, low, high, self._ttl)
        (self.size,) = yield from ask(Request("EVAL", args, self.key, read_only=False))

    def page(self, call: Call) -> Plan[Page]:
        page = yield from self._planner.page(call._replace(on_primary=True))
        # Nothing makes the copy again. So if it is there after the page was read, it was there throughout.
        renewal = Request("PEXPIRE", (self.key, self._ttl), self.key, read_only=False)
        if self.size and not (yield from ask(renewal))[0]:
            raise SnapshotLostError(
                "the snapshot's copy is gone: it expired, was evicted, or was lost in a failover"
            )
        return page

    def remove(self) -> Plan[None]:
        """A failure is ignored, since the copy also expires."""
        yield [Request("UNLINK", (self.key,), self.key, read_only=False)]


def _name_beside(key: bytes) -> bytes:
    """A new name in the key's slot. It starts with the key, so that ACL patterns cover it."""
    slot, stem = slot_of(key), key + b":snapshot:" + token_hex(8).encode()
    names = (stem + b":%d" % number for number in count())
    return next(name for name in names if slot_of(name) == slot)
