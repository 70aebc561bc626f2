"""A small Kubernetes client that acts as the cluster's administrator."""

import http.client
import json
import ssl
import threading
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]
ADMIN_TOKEN = "admin-token"


class ApiError(http.client.HTTPException):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


def collection(api_version: str, kind: str, namespace: str | None = None) -> str:
    root = "/api/v1" if api_version == "v1" else f"/apis/{api_version}"
    scope = f"/namespaces/{namespace}" if namespace else ""
    plural = f"{kind.lower()}s".replace("policys", "policies")
    return f"{root}{scope}/{plural}"


class KubeApi:
    def __init__(self, port: int, ca_file: str) -> None:
        self.port = port
        self._tls = ssl.create_default_context(cafile=ca_file)
        self._per_thread = threading.local()

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        try:
            status, text = self._exchange(method, path, body)
        except (OSError, http.client.HTTPException):  # The server closes idle connections.
            status, text = self._exchange(method, path, body)
        if status >= 400:
            raise ApiError(status, text.decode(errors="replace")[:600])
        return dict(json.loads(text))

    def get(self, path: str) -> Json:
        return self.call("GET", path)

    def create(self, manifest: Json, namespace: str | None = None) -> Json:
        return self.call("POST", collection(manifest["apiVersion"], manifest["kind"], namespace), manifest)

    def watch(self, path: str, since: str = "0") -> Iterator[tuple[str, Json]]:
        """Opens the watch at once. From version 0 it begins with what exists."""
        connection = self._connect(timeout=None)
        headers = {"Authorization": f"Bearer {ADMIN_TOKEN}"}
        connection.request("GET", f"{path}?watch=1&resourceVersion={since}", headers=headers)
        reply = connection.getresponse()
        if reply.status != 200:
            raise ApiError(reply.status, reply.read().decode(errors="replace"))
        return ((event["type"], event["object"]) for event in map(json.loads, reply))

    def _connect(self, timeout: float | None) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=self._tls, timeout=timeout)

    def _exchange(self, method: str, path: str, body: Json | None) -> tuple[int, bytes]:
        connection = vars(self._per_thread).pop("connection", None) or self._connect(timeout=60)
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {ADMIN_TOKEN}", "Content-Type": content_type}
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        reply = connection.getresponse()
        text = reply.read()
        self._per_thread.connection = connection
        return reply.status, text
