"""A real RabbitMQ with its management API, each also over TLS."""

import base64
import json
import urllib.request
import uuid
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import pika
import pytest

from ..bed import Bed
from ..kube_api import Json
from ..ports import free_port
from ..run import Run
from ..tls import Authority
from ..wait import PATIENCE

USER, PASSWORD = "spate", "rabbit-s3cret"

_CONFIG = """
listeners.tcp.1 = 127.0.0.1:{amqp}
listeners.ssl.1 = 127.0.0.1:{amqps}
ssl_options.cacertfile = {ca}
ssl_options.certfile = {cert}
ssl_options.keyfile = {key}
ssl_options.verify = verify_peer
ssl_options.fail_if_no_peer_cert = false
ssl_cert_login_from = common_name
auth_mechanisms.1 = PLAIN
auth_mechanisms.2 = EXTERNAL
management.tcp.ip = 127.0.0.1
management.tcp.port = {http}
management.ssl.ip = 127.0.0.1
management.ssl.port = {https}
management.ssl.certfile = {cert}
management.ssl.keyfile = {key}
collect_statistics_interval = 1000
heartbeat = 4
default_user = {user}
default_pass = {password}
"""


def launch(bed: Bed) -> dict[str, Any]:
    ports = {name: free_port() for name in ("amqp", "amqps", "http", "https")}
    authority = Authority.create(bed.dir / "authority")
    pair, epmd = authority.server(), free_port()
    config = _CONFIG.format(**ports, ca=authority.cert, cert=pair.cert, key=pair.key, user=USER, password=PASSWORD)
    env = {
        "HOME": str(bed.dir),
        "ERL_EPMD_ADDRESS": "127.0.0.1",
        "ERL_EPMD_PORT": str(epmd),
        "RABBITMQ_NODENAME": "test@localhost",
        "RABBITMQ_DIST_PORT": str(free_port()),
        "RABBITMQ_CONFIG_FILE": str(bed.write("rabbitmq.conf", config)),
        "RABBITMQ_ENABLED_PLUGINS_FILE": str(
            bed.write("plugins", "[rabbitmq_management,rabbitmq_auth_mechanism_ssl].")
        ),
        "RABBITMQ_MNESIA_BASE": str(bed.dir),
        "RABBITMQ_LOG_BASE": str(bed.dir),
        # Every Erlang node that it starts stays on loopback, leaves no daemon, and does not spin while idle.
        "ERL_FLAGS": "-kernel inet_dist_use_interface {127,0,0,1} -start_epmd false +sbwt none",
    }
    bed.start("epmd", "epmd", "-address", "127.0.0.1", "-port", epmd, port=epmd)
    # The script on PATH would switch to the system's own user and folders.
    server = bed.start("rabbitmq", "/usr/lib/rabbitmq/bin/rabbitmq-server", env=env, port=ports["amqps"])
    server.wait_until(lambda: RabbitMq(ports, str(authority.dir), "/").api("GET", "overview"), "management API")
    return {"ports": ports, "authority": str(authority.dir)}


class RabbitMq:
    """One vhost of the server."""

    def __init__(self, ports: dict[str, int], authority: str, vhost: str) -> None:
        self.ports, self.authority, self.vhost = ports, Authority(authority), vhost
        self._connection: Any = None

    def api(self, method: str, *path: str, body: Json | None = None) -> Any:
        url = f"http://127.0.0.1:{self.ports['http']}/api/" + "/".join(quote(part, safe="") for part in path)
        login = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Content-Type": "application/json"}
        request = urllib.request.Request(url, json.dumps(body).encode() if body else None, headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=PATIENCE) as reply:
            return json.loads(reply.read() or "null")

    def in_vhost(self, vhost: str) -> "RabbitMq":
        self.api("PUT", "vhosts", vhost)
        return RabbitMq(self.ports, str(self.authority.dir), vhost)

    def add_user(self, password: str) -> str:
        """Gives the name of a new user who may use this vhost."""
        name = f"user-{uuid.uuid4().hex[:8]}"
        self.api("PUT", "users", name, body={"password": password, "tags": "management"})
        self.api("PUT", "permissions", self.vhost, name, body={"configure": ".*", "write": ".*", "read": ".*"})
        return name

    def channel(self) -> Any:
        if not self._connection:
            self._connection = pika.BlockingConnection(pika.URLParameters(self.url() + "?heartbeat=0"))
        return self._connection.channel()

    def put(self, count: int, queue: str = "jobs") -> None:
        """Declares the queue if need be."""
        with self.channel() as channel:
            channel.queue_declare(queue)
            for _ in range(count):
                channel.basic_publish("", queue, b"x")

    def connections(self) -> list[Json]:
        """spate's, as of the last statistics."""
        listed = self.api("GET", "vhosts", self.vhost, "connections")
        return [one for one in listed if one.get("client_properties", {}).get("product") == "spate"]

    def url(self, scheme: str = "amqp", login: str = f"{USER}:{PASSWORD}@", port: int | None = None) -> str:
        return f"{scheme}://{login}127.0.0.1:{port or self.ports[scheme]}/{quote(self.vhost, safe='')}"

    def trigger(self, queue: str = "jobs", scheme: str = "amqp", **metadata: str | None) -> Json:
        """At 5 messages a replica. None leaves a parameter out."""
        merged = {"host": self.url(scheme), "queueName": queue, "mode": "QueueLength", "value": "5"} | metadata
        return {"type": "rabbitmq", "metadata": {name: value for name, value in merged.items() if value is not None}}

    def close(self) -> None:
        if self._connection:
            self._connection.close()


@pytest.fixture
def rabbitmq(test_run: Run) -> Iterator[RabbitMq]:
    """A vhost of the test's own, with an awkward name, on the server that all workers share."""
    server = RabbitMq(**test_run.shared("rabbitmq", launch), vhost="/")
    vhost = server.in_vhost(f"büro {uuid.uuid4().hex[:8]}/a")
    yield vhost
    vhost.close()
