"""What a user is told when a trigger's port is closed, or when whatever listens there hangs up at once."""

import contextlib
import re
import socket
import threading

import pytest

from support.live import Live
from support.manifests import as_yaml, keda_object
from support.ports import free_port
from support.wait import until
from support.workers import shell_workload

PASSWORD = "do-not-show-this"
LOGIN = {"host": "127.0.0.1", "port": "PORT", "dbName": "shop", "passwordFromEnv": "NOTE"}
# For each client: the type, its metadata, and what its description must name after the server.
CLIENTS = {
    "amqp": ("rabbitmq", {"host": f"amqp://u:{PASSWORD}@SERVER/", "queueName": "jobs", "queueLength": "1"}, "jobs"),
    "beanstalkd": ("beanstalkd", {"server": "SERVER", "tube": "jobs", "value": "1"}, "jobs"),
    "etcd": ("etcd", {"endpoints": "SERVER", "watchKey": "jobs", "value": "1"}, "jobs"),
    "grpc": ("external", {"scalerAddress": "SERVER"}, ""),
    "http": ("metrics-api", {"url": "http://SERVER/stats", "valueLocation": "jobs", "targetValue": "1"}, "jobs"),
    "https": ("prometheus", {"serverAddress": "https://SERVER", "query": "jobs", "threshold": "1"}, "jobs"),
    "kafka": ("kafka", {"bootstrapServers": "SERVER", "consumerGroup": "g", "topic": "jobs"}, "jobs"),
    "mongodb": ("mongodb", LOGIN | {"username": "u", "collection": "jobs", "query": "{}", "queryValue": "1"}, "jobs"),
    "mysql": ("mysql", LOGIN | {"username": "u", "query": "SELECT COUNT(*) FROM jobs", "queryValue": "1"}, "jobs"),
    "nats": (
        "nats-jetstream",
        {"natsServerMonitoringEndpoint": "SERVER", "account": "$G", "stream": "jobs", "consumer": "c"},
        "jobs",
    ),
    "postgresql": (
        "postgresql",
        LOGIN | {"userName": "u", "sslmode": "disable", "query": "SELECT count(*) FROM jobs", "targetQueryValue": "1"},
        "jobs",
    ),
    "redis": ("redis", {"address": "SERVER", "listName": "jobs", "passwordFromEnv": "NOTE"}, "jobs"),
}


@contextlib.contextmanager
def closed_port():
    yield free_port()


@contextlib.contextmanager
def hanging_up():
    def serve():
        with contextlib.suppress(OSError):
            while True:
                listener.accept()[0].close()

    with socket.create_server(("127.0.0.1", free_port())) as listener:
        server = threading.Thread(target=serve)
        server.start()
        try:
            yield listener.getsockname()[1]
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            server.join()


def manifests(name, port):
    kind, metadata, _ = CLIENTS[name]
    filled = {k: v.replace("SERVER", "127.0.0.1:PORT").replace("PORT", str(port)) for k, v in metadata.items()}
    spec = {"scaleTargetRef": {"name": name}, "triggers": [{"type": kind, "metadata": filled}]}
    return [shell_workload(name=name, replicas=0, note=PASSWORD), keda_object("ScaledObject", name, spec)]


# A peer that closes with a request unread resets the connection.
@pytest.mark.parametrize(
    ("peer", "cause"),
    [(closed_port, ": connection refused$"), (hanging_up, ": the server closed the connection|: connection reset")],
    ids=["closed", "hanging-up"],
)
def test_every_client_names_its_server_and_the_cause(bed, spate_run, peer, cause):
    with peer() as port:
        run = spate_run(bed.write("app.yaml", as_yaml(*(part for name in CLIENTS for part in manifests(name, port)))))
        live = Live(run)

        def once_failed(name):
            triggers = live.get(f"objects/ScaledObject/default/{name}").get("triggers", [])
            return next((trigger for trigger in triggers if trigger.get("error")), None)

        seen = {name: until(lambda name=name: once_failed(name), f"failure of {name}") for name in CLIENTS}
    assert {name: t["error"] for name, t in seen.items() if not re.search(cause, t["error"])} == {}
    for name, trigger in seen.items():
        assert f"127.0.0.1:{port}" in trigger["source"], name
        assert CLIENTS[name][2] in trigger["source"], name
        assert PASSWORD not in str(trigger), name
