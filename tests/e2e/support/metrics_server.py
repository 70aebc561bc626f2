"""A stand-in for metrics-server, which needs nodes, behind the real aggregator."""

import json
import re
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .cluster import Cluster
from .kube_api import Json
from .ports import free_port
from .wait import until

GROUP_VERSION = "metrics.k8s.io/v1beta1"
_RESOURCES = {
    "kind": "APIResourceList",
    "apiVersion": "v1",
    "groupVersion": GROUP_VERSION,
    "resources": [{"name": "pods", "singularName": "", "namespaced": True, "kind": "PodMetrics", "verbs": ["list"]}],
}


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def pod_metrics(name: str, taken_at: float, window: int, **usage: str) -> Json:
    containers = [{"name": "worker", "usage": usage}]
    metadata = {"name": name, "labels": {"app": "app"}}
    return {"metadata": metadata, "timestamp": timestamp(taken_at), "window": f"{window}s", "containers": containers}


def serve_metrics(cluster: Cluster, samples: Callable[[str], list[Json]]) -> ThreadingHTTPServer:
    """`samples` gives the pod metrics of a namespace."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            namespace = re.search("/namespaces/([^/]+)/pods", self.path)
            reply = _RESOURCES
            if namespace:
                reply = {"kind": "PodMetricsList", "apiVersion": GROUP_VERSION, "items": samples(namespace[1])}
            body = json.dumps(reply).encode()
            self.send_response(200 if self.path.startswith(f"/apis/{GROUP_VERSION}") else 404)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    port = free_port()
    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    server.socket = cluster.authority.server_context().wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    register_api_service(cluster, GROUP_VERSION, cluster.create_namespace("metrics"), port)
    return server


def register_api_service(cluster: Cluster, group_version: str, namespace: str, port: int) -> None:
    """Has the aggregator pass that API on to a port of this machine."""
    group, version = group_version.split("/")
    service = {"type": "ExternalName", "externalName": "localhost"}
    cluster.create({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "metrics"}, "spec": service}, namespace)
    spec = {
        "group": group,
        "version": version,
        "insecureSkipTLSVerify": True,
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
        "service": {"namespace": namespace, "name": "metrics", "port": port},
    }
    metadata = {"name": f"{version}.{group}"}
    cluster.create(
        {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": metadata, "spec": spec}
    )
    until(lambda: cluster.get(f"/apis/{group_version}"), group_version)
