"""Stands in for kube-proxy."""

import queue
import random
import threading
import time

from ..kube_api import Json, KubeApi, collection
from .watch import follow

SLICE = "discovery.k8s.io/v1", "EndpointSlice"
SERVICE_LABEL = "kubernetes.io/service-name"
Address = tuple[str, int]


class KubeProxy:
    """Picks where a new connection to a Service goes, by the slices as they were `lag` seconds ago.

    The client then connects there itself. As with kube-proxy's rules, the endpoint sees the client's own address.
    """

    def __init__(self, api: KubeApi, namespace: str, lag: float) -> None:
        self.lag = lag
        self._slices: dict[str, dict[str, Json]] = {}  # By the Service's name, and then by their own.
        self._changes: queue.SimpleQueue[tuple[float, str, Json] | None] = queue.SimpleQueue()
        self._closed = threading.Event()
        follow(api, collection(*SLICE, namespace), self._on_change, self._closed)
        threading.Thread(target=self._apply_changes, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._changes.put(None)

    def endpoints(self, service: str, port: str) -> set[Address]:
        """The ready endpoints of the Service's port with that name. With none, those that serve as they terminate."""
        ready, terminating = set(), set()
        for slice_ in self._slices.get(service, {}).values():
            numbers = [p["port"] for p in slice_.get("ports") or [] if p.get("name", "") == port]
            for endpoint in slice_.get("endpoints") or []:
                conditions = endpoint.get("conditions", {})
                addresses = {(endpoint["addresses"][0], number) for number in numbers}
                if conditions.get("ready", True):
                    ready |= addresses
                elif conditions.get("serving") and conditions.get("terminating"):
                    terminating |= addresses
        return ready or terminating

    def has_applied(self, slice_: Json) -> bool:
        """Whether it goes by this very version of the slice."""
        metadata = slice_["metadata"]
        applied = self._slices.get(metadata.get("labels", {}).get(SERVICE_LABEL), {}).get(metadata["name"])
        return applied is not None and applied["metadata"]["resourceVersion"] == metadata["resourceVersion"]

    def pick(self, service: str, port: str) -> Address:
        if endpoints := self.endpoints(service, port):
            return random.choice(list(endpoints))
        raise ConnectionRefusedError(f"Service {service} has no endpoint for its port {port!r}")

    def _on_change(self, change: str, slice_: Json) -> None:
        self._changes.put((time.monotonic() + self.lag, change, slice_))

    def _apply_changes(self) -> None:
        for due, change, slice_ in iter(self._changes.get, None):
            time.sleep(max(0, due - time.monotonic()))
            name, service = slice_["metadata"]["name"], slice_["metadata"].get("labels", {}).get(SERVICE_LABEL, "")
            # Readers on other threads keep the old dictionary.
            others = {other: value for other, value in self._slices.get(service, {}).items() if other != name}
            self._slices[service] = others if change == "DELETED" else others | {name: slice_}
