"""A real redis-server."""

import socket
import threading
from typing import Any

import pytest

from ..bed import Bed
from ..ports import free_port
from ..run import Run


class RedisError(Exception):
    pass


class Redis:
    """A client with one connection."""

    def __init__(self, port: int, password: str | None = None) -> None:
        self.port = port
        self.address = f"127.0.0.1:{port}"
        self._stream = socket.create_connection(("127.0.0.1", port), timeout=60).makefile("rwb")
        self._lock = threading.Lock()
        if password:
            self.call("AUTH", password)

    def call(self, *words: object) -> Any:
        parts = [str(word).encode() for word in words]
        with self._lock:
            self._stream.write(b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%s\r\n" % (len(p), p) for p in parts))
            self._stream.flush()
            return self._reply()

    def set_length(self, key: str, length: int) -> None:
        """Changes a list's length in one step, so that no reader sees a value in between."""
        now = self.call("LLEN", key)
        if length > now:
            self.call("RPUSH", key, *["x"] * (length - now))
        elif length < now:
            self.call("LPOP", key, now - length)

    def statistic(self, name: str) -> int:
        """A number from INFO, such as connected_clients."""
        return int(self.call("INFO").partition(f"\n{name}:")[2].split()[0])

    def _reply(self) -> Any:
        line = self._stream.readline().decode()
        if not line:
            raise ConnectionError("Redis closed the connection")
        kind, rest = line[0], line[1:-2]
        if kind == "-":
            raise RedisError(rest)
        if kind == "$":
            return None if rest == "-1" else self._stream.read(int(rest) + 2)[:-2].decode()
        if kind == "*":
            return [self._reply() for _ in range(int(rest))]
        return int(rest) if kind == ":" else rest


class RedisServer(Redis):
    """A server of the test's own, to configure, freeze or kill. `options` are redis-server's."""

    def __init__(self, bed: Bed, *options: object, port: int | None = None, password: str | None = None) -> None:
        port = port or free_port()
        guard = ["--requirepass", password] if password else []
        basics = ["--bind", "127.0.0.1", "--port", port, "--save", ""]
        self.process = bed.start("redis", "redis-server", *basics, *guard, *options, port=port)
        super().__init__(port, password)


@pytest.fixture(scope="session")
def redis(test_run: Run) -> Redis:
    """The server that all workers share, so keys must be unique to the test."""
    return Redis(**test_run.shared("redis", lambda bed: {"port": RedisServer(bed).port}))
