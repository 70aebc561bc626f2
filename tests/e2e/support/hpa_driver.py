"""A spate with the hpa driver, and its external metrics API."""

import contextlib
import http.client
import json
import ssl

from .bed import Environment
from .kube_api import ADMIN_TOKEN, Json
from .metrics_server import register_api_service
from .ports import free_port
from .scene import Scene
from .tls import KeyPair
from .wait import PATIENCE, until

HPA = "autoscaling/v2", "HorizontalPodAutoscaler"
ROOT = "/apis/external.metrics.k8s.io/v1beta1"
AS_ADMIN = {"Authorization": f"Bearer {ADMIN_TOKEN}"}


class HpaDriver:
    def __init__(self, scene: Scene) -> None:
        self.scene, self.port = scene, free_port()
        self.metric = f"s0-redis-{scene.namespace}-q"  # Of the scene's usual trigger.

    def start(self, *flags: str, env: Environment | None = None) -> None:
        self.scene.start_spate("--driver=hpa", f"--metrics-api-listen=127.0.0.1:{self.port}", *flags, env=env)

    def register(self) -> None:
        """Puts it behind the aggregator. A cluster has one such API, so the cluster must be the test's own."""
        register_api_service(self.scene.cluster, "external.metrics.k8s.io/v1beta1", self.scene.namespace, self.port)

    def hpas(self) -> dict[str, Json]:
        return {hpa["metadata"]["name"]: hpa for hpa in self.scene.items(*HPA)}

    def hpa(self, name: str = "keda-hpa-app") -> Json:
        """Waits for it to exist."""
        return until(lambda: self.hpas().get(name), f"HPA {name}")

    def path(self, metric: str | None = None, name: str = "app") -> str:
        selector = f"labelSelector=scaledobject.keda.sh%2Fname%3D{name}"
        return f"{ROOT}/namespaces/{self.scene.namespace}/{metric or self.metric}?{selector}"

    def get(
        self, path: str, headers: dict[str, str], identity: KeyPair | None = None, tls: ssl.SSLContext | None = None
    ) -> tuple[int, Json]:
        """Calls spate itself, and not the aggregator. Its certificate is verified only by a given `tls`."""
        if tls is None:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        if identity:
            tls.load_cert_chain(identity.cert, identity.key)
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=tls, timeout=PATIENCE)
        with contextlib.closing(connection):
            connection.request("GET", path, headers=headers)
            reply = connection.getresponse()
            return reply.status, json.load(reply)

    def value(self, metric: str | None = None) -> str | int:
        """What an HPA would be told: a quantity, or the status of an error."""
        status, body = self.get(self.path(metric), AS_ADMIN)
        return str(body["items"][0]["value"]) if status == 200 else status
