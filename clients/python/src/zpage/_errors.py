"""The package's own errors."""

from redis.exceptions import RedisError, ResponseError


class InvalidCursorError(ResponseError):
    """A cursor cannot be used. If it came with a web request, that is a 400."""


class SnapshotLostError(RedisError):
    """A snapshot's copy has expired or was lost, so the walk cannot be finished."""


class RefusalError(Exception):
    """The planner refuses a call in the module's words. A pager raises it as an error of its driver."""


def quoted(data: bytes) -> str:
    """The start of a user's bytes, as printable ASCII."""
    shown = data[:32].decode("latin-1").encode("unicode_escape").decode()
    return "'" + shown.replace("'", "\\'").replace('"', '\\"') + ("...'" if len(data) > 32 else "'")
