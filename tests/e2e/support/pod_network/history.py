"""What happened to a namespace's replica counts and to spate's slices, in the order of the API server's writes."""

import threading
from itertools import groupby, pairwise

from ..kube_api import Json, KubeApi, collection
from .kube_proxy import SLICE
from .watch import follow


def slice_name(service: str) -> str:
    return f"{service}-spate-ipv4"


def ready_addresses(slice_: Json | None) -> set[str]:
    endpoints = (slice_ or {}).get("endpoints") or []
    return {e["addresses"][0] for e in endpoints if e.get("conditions", {}).get("ready", True)}


class History:
    """A Service is taken to have the name of its Deployment."""

    def __init__(self, api: KubeApi, namespace: str) -> None:
        # By name. Each entry begins with a resourceVersion, which one etcd counts up across all kinds.
        self._counts: dict[str, list[tuple[int, int]]] = {}
        self._slices: dict[str, list[tuple[int, Json | None]]] = {}
        self._closed = threading.Event()
        follow(api, collection("apps/v1", "Deployment", namespace), self._on_deployment, self._closed)
        follow(api, collection(*SLICE, namespace), self._on_slice, self._closed)

    def close(self) -> None:
        self._closed.set()

    def counts(self, name: str = "app") -> list[int]:
        """Each replica count that the Deployment has had."""
        return [count for count, _ in groupby(count for _, count in self._counts.get(name, []))]

    def slice_deletions(self, name: str = "app") -> int:
        return sum(slice_ is None for _, slice_ in self._slices.get(slice_name(name), []))

    def slices_at_sleeps(self, name: str = "app") -> list[set[str]]:
        """For each write of a count of zero, the addresses that spate's slice had at that moment."""
        slices = self._slices.get(slice_name(name), [])
        sleeps = [at for (_, before), (at, count) in pairwise(self._counts.get(name, [])) if before > 0 and count == 0]
        return [ready_addresses(next((s for at, s in reversed(slices) if at < sleep), None)) for sleep in sleeps]

    def _on_deployment(self, _: str, deployment: Json) -> None:
        entry = int(deployment["metadata"]["resourceVersion"]), deployment["spec"]["replicas"]
        self._counts.setdefault(deployment["metadata"]["name"], []).append(entry)

    def _on_slice(self, change: str, slice_: Json) -> None:
        entry = int(slice_["metadata"]["resourceVersion"]), None if change == "DELETED" else slice_
        self._slices.setdefault(slice_["metadata"]["name"], []).append(entry)
