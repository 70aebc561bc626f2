"""Loopback ports that no other worker, run or outgoing connection will take."""

import random
import socket

# Below the range that the kernel gives to outgoing connections.
_PORTS = range(12000, 32000)
_claims: list[socket.socket] = []


def free_port() -> int:
    """A port that is this process's until it exits, also while the server on it is down."""
    for port in random.SystemRandom().sample(_PORTS, 200):
        # An abstract socket is a lock that all users see and that dies with its holder.
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0spate-test-port-{port}")
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
            continue
        _claims.append(claim)
        return port
    raise RuntimeError("no free loopback port")


def is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
