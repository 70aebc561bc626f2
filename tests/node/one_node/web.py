"""A web server behind a Service, and clients that reach it at its ClusterIP, through kube-proxy's rules."""

import contextlib
import http.client
import socket
import threading
import time
from collections.abc import Iterator

from one_node.guest import SLOW
from one_node.scene import NodeScene
from support.kube_api import Json
from support.wait import NOT_YET, until

_POD_PORT = 8080
# Clients send several requests a second, so a whole cooldown without one means that they have stopped.
COOLDOWN_SECONDS = 20


class Web:
    """The Deployment, Service and ScaledObject of this name, starting with no pod."""

    def __init__(self, scene: NodeScene, mode: str, name: str = "app") -> None:
        self.scene, self.name = scene, name
        self._has_connected = False
        container = {
            "image": scene.image,
            "command": ["web.sh"],
            "ports": [{"name": "http", "containerPort": _POD_PORT}],
            "readinessProbe": {
                "httpGet": {"path": "/metrics", "port": "http"},
                "periodSeconds": 3,
                "timeoutSeconds": 30,
            },
            # The pod serves on until kube-proxy has stopped sending it connections.
            "lifecycle": {"preStop": {"sleep": {"seconds": 20}}},
        }
        scene.deployment(name=name, **container)
        spec = {"selector": {"app": name}, "ports": [{"name": "http", "port": 80, "targetPort": "http"}]}
        service = scene.create({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec})
        self.ip = service["spec"]["clusterIP"]
        # The mode is left to spate, which takes `wake` if another trigger measures the traffic.
        triggers = [{"type": "connections", "metadata": {"serviceName": name, "holdTimeout": f"{SLOW}s"}}]
        if mode == "wake":
            rate = {"metric": "http_requests_total", "mode": "rate", "targetValue": "1000", "port": "http"}
            triggers.append({"type": "pod-metrics", "metadata": rate})
        scene.scaled_object(*triggers, name=name, cooldownPeriod=COOLDOWN_SECONDS, maxReplicaCount=1)

    def replicas(self) -> int:
        return self.scene.replicas(self.name)

    def gateway_addresses(self) -> set[str]:
        """The endpoints of spate's slices of this Service."""
        return {address for s in self.slices() for e in s.get("endpoints") or [] for address in e["addresses"]}

    def slices(self) -> list[Json]:
        wanted = {"kubernetes.io/service-name": self.name, "endpointslice.kubernetes.io/managed-by": "spate.sh"}
        slices = self.scene.items("discovery.k8s.io/v1", "EndpointSlice")
        return [found for found in slices if wanted.items() <= found["metadata"]["labels"].items()]

    def get(self) -> str:
        """One request on a new connection. Returns the name of the pod that answered."""
        with contextlib.closing(http.client.HTTPConnection(self.ip)) as connection:
            connection.sock = self._connect()
            connection.sock.settimeout(SLOW)
            connection.request("GET", "/name")
            reply = connection.getresponse()
            if reply.status != 200:
                raise http.client.HTTPException(f"status {reply.status}")
            return reply.read().decode().strip()

    def _connect(self) -> socket.socket:
        if self._has_connected:
            return socket.create_connection((self.ip, 80), SLOW)
        # A new Service takes no connection until kube-proxy has written its rules, so only the first one is retried.
        connected = until(lambda: socket.create_connection((self.ip, 80), 10), "first connection", within=SLOW)
        self._has_connected = True
        return connected


@contextlib.contextmanager
def traffic(web: Web) -> Iterator[list[str]]:
    """Sends requests until the block ends, and fails if any of them did. The list fills with who answered."""
    answers: list[str] = []
    failures: list[str] = []
    stop = threading.Event()

    def send() -> None:
        while not stop.is_set():
            try:
                answers.append(web.get())
            except NOT_YET as error:
                failures.append(f"{time.strftime('%T')} {error!r}")
            stop.wait(0.25)

    client = threading.Thread(target=send, daemon=True)
    client.start()
    try:
        yield answers
    finally:
        stop.set()
    client.join()
    assert answers and not failures, f"{len(answers)} requests were answered, and these failed: {failures}"
