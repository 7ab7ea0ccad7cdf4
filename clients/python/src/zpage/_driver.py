"""What the sync and the asyncio transport share. valkey-py has redis-py's interface under its own names."""

from functools import cache
from importlib import import_module
from typing import Any

from ._errors import InvalidCallError
from ._planner.pacing import WAIT_SECONDS
from ._planner.rounds import Request

# This option of a command makes the drivers give bytes.
RAW = {"NEVER_DECODE": True}


class Driver:
    def __init__(self, client: Any) -> None:
        kinds = type(client).__mro__
        if any("Pipeline" in kind.__name__ for kind in kinds):
            raise TypeError("a pager cannot run in a pipeline: give it the client, and use batch")
        is_valkey = self.is_valkey = any(kind.__module__.startswith("valkey.") for kind in kinds)
        errors = self.errors = import_module("valkey.exceptions" if is_valkey else "redis.exceptions")
        self.client = client
        self.is_cluster = hasattr(client, "nodes_manager")
        self.reads_cluster_replicas = self.is_cluster and bool(
            client.read_from_replicas or getattr(client, "load_balancing_strategy", None)
        )
        self._encoder = client.get_encoder()
        self.text_encoding: str | None = self._encoder.encoding if self._encoder.decode_responses else None
        cluster_error = errors.ValkeyClusterException if is_valkey else errors.RedisClusterException
        base = errors.ValkeyError if is_valkey else errors.RedisError
        self.failures: tuple[type[Exception], ...] = (base, cluster_error)
        self.hang_up: type[Exception] = errors.ConnectionError
        # A cluster's client gets past these only if it picks the node itself.
        self.node_failures = (
            *(errors.ConnectionError, errors.TimeoutError, errors.ClusterError, cluster_error),
            *(errors.AskError, errors.TryAgainError),
        )

    def node_of(self, key: bytes) -> str:
        node = self.is_cluster and self.primary_of(key)
        return node.name if node else ""

    def primary_of(self, key: bytes) -> Any:
        return self.target(Request("", (), key, read_only=False))

    def target(self, request: Request) -> Any:
        """The cluster's node for a request, or None. The drivers would not send ZPAGE to a replica."""
        if not self.is_cluster:
            return None
        client, choice = self.client, [self.client.read_from_replicas and request.read_only]
        # redis-py has had this setting since 5.3.
        if request.read_only and getattr(client, "load_balancing_strategy", None):
            choice.append(client.load_balancing_strategy)
        try:
            return client.nodes_manager.get_node_from_slot(client.keyslot(request.key), *choice)
        except self.errors.SlotNotCoveredError:
            return None

    def command(self, request: Request) -> list[Any]:
        # The drivers look for a script's keys only if their number is an int.
        if request.name.startswith("EVAL"):
            return [request.name, request.args[0], int(request.args[1]), *request.args[2:]]
        # redis-py's client-side cache takes only names in upper case. That keeps these commands out of it,
        # since up to 7.1 it refuses any that does not come through the driver's own method.
        return [request.name.lower(), *request.args]

    def needs_resending(self, reply: object) -> bool:
        return self.is_cluster and isinstance(reply, self.node_failures)

    def encode(self, value: object) -> bytes:
        if isinstance(value, str):
            return value.encode(self._encoder.encoding, "surrogateescape")
        if isinstance(value, bytes | bytearray | memoryview):
            return bytes(value)
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise InvalidCallError(f"an argument must be text, bytes or a number, got {type(value).__name__}")
        return repr(float(value) if isinstance(value, float) else int(value)).encode()

    def server_error(self, message: str) -> Exception:
        error: Exception = self.errors.ResponseError(message)
        return error

    def invalid_call(self, message: str) -> Exception:
        return _invalid_call_of(self.errors.ResponseError)(message)


@cache
def _invalid_call_of(response_error: Any) -> type[InvalidCallError]:
    """A server's refusal is also an error of the driver that has received it."""
    if issubclass(InvalidCallError, response_error):
        return InvalidCallError
    return type("InvalidCallError", (InvalidCallError, response_error), {})


def connection_beside(pool: Any) -> Any:
    """A connection like the pool's, but outside it. It never reconnects, which would end its tracking."""
    patience = dict.fromkeys(("socket_timeout", "socket_connect_timeout"), WAIT_SECONDS + 5)
    return pool.connection_class(
        **pool.connection_kwargs | patience | {"health_check_interval": 0, "retry": None}
    )
