"""Real Redis: a server, a cluster, and a master with a replica and sentinels."""

import contextlib
import socket
import threading
from typing import Any

import pytest

from ..bed import Bed
from ..manifests import Json
from ..ports import free_port
from ..run import Run
from ..tls import Authority
from ..wait import until


class RedisError(Exception):
    pass


class Redis:
    """A client with one connection."""

    def __init__(self, port: int, password: str | None = None) -> None:
        self.port, self.password = port, password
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

    def put(self, key: str, count: int) -> None:
        """Adds items to a list."""
        self.call("RPUSH", key, *["x"] * count)

    def trigger(self, key: str, **metadata: str) -> Json:
        return {"type": "redis", "metadata": {"address": self.address, "listName": key, **metadata}}

    def put_entries(self, stream: str, count: int) -> list[str]:
        """Adds entries to a stream in one step, and returns their IDs."""
        script = "local ids = {} for i = 1, ARGV[1] do ids[i] = redis.call('XADD', KEYS[1], '*', 'f', i) end return ids"
        return list(self.call("EVAL", script, 1, stream, count))

    def stream_trigger(self, stream: str, **metadata: str) -> Json:
        return {"type": "redis-streams", "metadata": {"address": self.address, "stream": stream, **metadata}}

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


def tls_options(authority: Authority, port: int) -> list[object]:
    """Adds a TLS port, which asks for a client certificate."""
    pair = authority.server()
    files = ["--tls-cert-file", pair.cert, "--tls-key-file", pair.key, "--tls-ca-cert-file", authority.cert]
    return ["--tls-port", port, *files]


def _replication_options(port: int) -> list[object]:
    return ["--dbfilename", f"{port}.rdb", "--repl-diskless-sync-delay", 0]


def _wait_for_link(replica: Redis) -> None:
    until(lambda: "master_link_status:up" in replica.call("INFO", "replication"), "link to the master")


class RedisCluster:
    """Three masters, of which the first has every slot but two."""

    def __init__(self, bed: Bed, password: str | None = None) -> None:
        self._bed, self._password = bed, password
        self.nodes: list[RedisServer] = []
        for first, last in ((2, 16383), (0, 0), (1, 1)):
            self._add_node().call("CLUSTER", "ADDSLOTSRANGE", first, last)
        self._wait_for_agreement()

    def trigger(self, key: str, **metadata: str) -> Json:
        """Names only the last node, so the others must be discovered."""
        return self.nodes[-1].trigger(key, **metadata) | {"type": "redis-cluster"}

    def add_replica(self, master: Redis) -> RedisServer:
        replica = self._add_node()
        self._wait_for_agreement()
        replica.call("CLUSTER", "REPLICATE", _node_id(master))
        _wait_for_link(replica)
        until(lambda: all("slave" in node.call("CLUSTER", "NODES") for node in self.nodes), "news of the replica")
        return replica

    def begin_move(self, key: str, source: Redis, target: Redis) -> None:
        """Moves the key but not yet its slot, so that the source answers ASK."""
        slot = source.call("CLUSTER", "KEYSLOT", key)
        target.call("CLUSTER", "SETSLOT", slot, "IMPORTING", _node_id(source))
        source.call("CLUSTER", "SETSLOT", slot, "MIGRATING", _node_id(target))
        login = ["AUTH", self._password] if self._password else []
        source.call("MIGRATE", "127.0.0.1", target.port, key, 0, 30_000, *login)

    def finish_move(self, key: str, source: Redis, target: Redis) -> None:
        for node in (target, source):
            node.call("CLUSTER", "SETSLOT", node.call("CLUSTER", "KEYSLOT", key), "NODE", _node_id(target))
        owner = f"{target.call('CLUSTER', 'KEYSLOT', key)} {target.address}"
        until(lambda: all(owner in _redirect(node, key) for node in self.nodes if node is not target), "new owner")

    def _add_node(self) -> RedisServer:
        port, bus = free_port(), free_port()
        options = ["--cluster-enabled", "yes", "--cluster-port", bus, "--cluster-config-file", f"nodes-{port}.conf"]
        options += ["--cluster-node-timeout", 3000, "--masterauth", self._password or "", *_replication_options(port)]
        node = RedisServer(self._bed, *options, port=port, password=self._password)
        node.call("CLUSTER", "SET-CONFIG-EPOCH", len(self.nodes) + 1)
        for other in self.nodes:
            other.call("CLUSTER", "MEET", "127.0.0.1", port, bus)
        self.nodes.append(node)
        return node

    def _wait_for_agreement(self) -> None:
        def agrees(node: Redis) -> bool:
            known = node.call("CLUSTER", "NODES")
            settled = "handshake" not in known and len(known.splitlines()) == len(self.nodes)
            return settled and "cluster_state:ok" in node.call("CLUSTER", "INFO")

        until(lambda: all(map(agrees, self.nodes)), "agreement in the cluster")


def _node_id(node: Redis) -> str:
    return str(node.call("CLUSTER", "MYID"))


def _redirect(node: Redis, key: str) -> str:
    try:
        node.call("TYPE", key)
    except RedisError as error:
        return str(error)
    return ""


class RedisSentinel(Redis):
    """A sentinel that calls `master` "main", and decides alone."""

    def __init__(self, bed: Bed, master: Redis, master_password: str | None = None, password: str | None = None):
        port = free_port()
        lines = ["bind 127.0.0.1", f"port {port}", f"sentinel monitor main 127.0.0.1 {master.port} 1"]
        lines += [f"sentinel auth-pass main {master_password}"] if master_password else []
        lines += [f"requirepass {password}"] if password else []
        configuration = bed.write(f"sentinel-{port}.conf", "\n".join(lines) + "\n")
        self.process = bed.start("sentinel", "redis-server", configuration, "--sentinel", port=port)
        super().__init__(port, password)

    def trigger(self, key: str, **metadata: str) -> Json:
        return super().trigger(key, **{"sentinelMaster": "main"} | metadata) | {"type": "redis-sentinel"}

    def fail_over(self, to: Redis) -> Redis:
        """Returns a new client, because the new master drops those that it has."""

        def promoted() -> bool:
            # It refuses until it knows the replica, and while it is at work.
            if self.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main")[1] == str(to.port):
                return True
            with contextlib.suppress(RedisError):
                self.call("SENTINEL", "FAILOVER", "main")
            return False

        until(promoted, "failover")
        return Redis(to.port, to.password)


def master_and_replica(bed: Bed, *options: object, password: str | None = None) -> tuple[RedisServer, RedisServer]:
    def start(*role: object) -> RedisServer:
        port = free_port()
        shared = ["--masterauth", password or "", *_replication_options(port)]
        return RedisServer(bed, *shared, *role, port=port, password=password)

    master = start(*options)
    replica = start("--replicaof", "127.0.0.1", master.port)
    _wait_for_link(replica)
    return master, replica


@pytest.fixture(scope="session")
def redis(test_run: Run) -> Redis:
    """The server that all workers share, so keys must be unique to the test."""
    return Redis(**test_run.shared("redis", lambda bed: {"port": RedisServer(bed).port}))
