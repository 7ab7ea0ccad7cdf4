"""The package's own errors."""

from redis.exceptions import RedisError, ResponseError


class InvalidCallError(ResponseError, ValueError, TypeError):
    """A call has a mistake, such as a bad count. If that came with a web request, it is a 400."""


class InvalidCursorError(InvalidCallError):
    """A cursor cannot be used."""


class SnapshotLostError(RedisError):
    """The server no longer holds a snapshot, so the walk must start again."""


class RefusalError(Exception):
    """The planner refuses a call in the module's words. A pager treats it as the module's error."""


def quoted(data: bytes) -> str:
    """The start of a user's bytes, as printable ASCII."""
    shown = data[:32].decode("latin-1").encode("unicode_escape").decode()
    return "'" + shown.replace("'", "\\'").replace('"', '\\"') + ("...'" if len(data) > 32 else "'")
