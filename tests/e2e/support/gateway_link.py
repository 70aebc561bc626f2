"""`spate gateway` alone, with the test in the place of its controller."""

import hashlib
import json
import secrets
import socket
from pathlib import Path

from .cluster import Cluster
from .kube_api import Json
from .ports import free_port, is_open
from .spate import Spate
from .wait import PATIENCE


class DrivenGateway:
    """A gateway on loopback, and the Lease that makes it accept `key`. `kubeconfig` must name `namespace`."""

    def __init__(self, spate: Spate, cluster: Cluster, namespace: str, kubeconfig: Path, *flags: str) -> None:
        self.key = secrets.token_hex(32)
        annotations = {"spate.sh/gateway-key-hash": hashlib.sha256(self.key.encode()).hexdigest()}
        metadata = {"name": "spate", "annotations": annotations}
        cluster.create({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata}, namespace)
        self._control_port = free_port()
        addresses = [f"--control-listen=127.0.0.1:{self._control_port}", "--route-host=127.0.0.1"]
        self.instance = spate.start("gateway", f"--kubeconfig={kubeconfig}", *addresses, *flags, listen=True)
        self.instance.process.wait_until(lambda: is_open(self.instance.port or 0), "an open port")

    def link(self) -> None:
        with socket.create_connection(("127.0.0.1", self._control_port), PATIENCE) as connection:
            self._lines = connection.makefile("rw")
        self._send({"kind": "Hello", "key": self.key})
        self._receive("Welcome")

    def set_route(self, service: str, port: int, backend_port: int | None = None) -> None:
        backends = [{"ip": "127.0.0.1", "port": backend_port}] if backend_port else []
        self._send(
            {"kind": "SetRoute", "route": {"service": service, "ports": [{"listen": port, "backends": backends}]}}
        )
        assert self._receive("RouteSet")["error"] == ""

    def unlink(self) -> None:
        self._lines.close()

    def _send(self, message: Json) -> None:
        print(json.dumps(message), file=self._lines, flush=True)

    def _receive(self, kind: str) -> Json:
        return next(message for message in map(json.loads, self._lines) if message["kind"] == kind)
