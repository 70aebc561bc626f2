"""The beanstalkd trigger."""

import socket

from support.cases import expect
from support.ports import free_port
from support.queues import WatchedQueue

TUBE = "mail/out$1"


def trigger(port, **metadata):
    return {"type": "beanstalkd", "metadata": {"server": f"127.0.0.1:{port}", "tube": TUBE, "value": "2"} | metadata}


def test_counts_ready_reserved_and_delayed_jobs_and_holds_without_a_server(scene):
    port = free_port()
    server = scene.bed.start("beanstalkd", "beanstalkd", "-l", "127.0.0.1", "-p", port, port=port)
    with socket.create_connection(("127.0.0.1", port)) as worker, socket.create_server(("127.0.0.1", 0)) as silent:
        ready, delayed = "put 0 0 600 1\r\nx\r\n", "put 0 600 600 1\r\nx\r\n"
        worker.sendall(f"use {TUBE}\r\nwatch {TUBE}\r\n{ready * 6}{delayed * 2}reserve\r\nreserve\r\n".encode())
        cases = {
            "app": (trigger(port), 3),
            "delayed": (trigger(port, includeDelayed="true", timeout="30"), 4),
            "unknown": (trigger(port, tube="unknown"), 0),
            "command": (trigger(port, tube="a\r\nkick 9"), "cannot be a tube's name"),
            "silent": (trigger(silent.getsockname()[1]), "no answer"),
            "redis": (trigger(scene.redis.port), "the server answers"),
        }
        queue = WatchedQueue(scene, trigger(port, includeDelayed="true"))
        expect(scene, cases)
        scene.reaches((4, 2, 6), queue)
        worker.sendall(f"delete 1\r\nbury 2 0\r\n{ready * 2}".encode())
        scene.reaches((6, 0), lambda: queue()[:2])
        assert queue()[2] in {7, 8}  # The buried job hides an arrival if one reading sees both.
        server.kill()
        scene.tells("connection refused")
        assert scene.replicas() == 3
