"""Stands in for the scheduler and a kubelet: each pod gets an address, and something real that runs on it."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from ..cluster import Cluster
from ..kube_api import ApiError, Json, collection
from ..metrics_server import timestamp
from ..ports import free_port
from .watch import follow

_PROBE_PERIOD = 0.1


class Container:
    """What runs in a pod. This one does nothing, and is always ready."""

    def is_ready(self) -> bool:
        return True

    def stop(self) -> None:
        """Returns once it has ended."""


@dataclass
class Pod:
    manifest: Json
    ip: str
    container: Container | None = None
    ready: bool = False
    # By `time.monotonic`: when the write that first made it Ready was sent, and when a watch showed that write.
    ready_sent_at: float | None = None
    ready_seen_at: float | None = None
    deleted: threading.Event = field(default_factory=threading.Event)

    @property
    def name(self) -> str:
        return str(self.manifest["metadata"]["name"])

    @property
    def path(self) -> str:
        return f"{collection('v1', 'Pod', self.manifest['metadata']['namespace'])}/{self.name}"


def _addresses() -> Iterator[str]:
    while True:
        # No other worker gets the same port, so none gets the block that is named after it.
        high, low = divmod(free_port(), 256)
        yield from (f"10.{high}.{low}.{host}" for host in range(1, 255))


class Kubelet:
    """A Node for all the pods of some namespaces. `start` makes a pod's container."""

    def __init__(self, cluster: Cluster, namespaces: list[str], start: Callable[[Pod], Container]) -> None:
        self._cluster, self._start = cluster, start
        self._pods: dict[str, Pod] = {}
        self._threads: list[threading.Thread] = []
        self._errors: list[Exception] = []
        self._addresses = _addresses()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        # The EndpointSlice controller leaves out a pod whose Node does not exist.
        node = cluster.create({"apiVersion": "v1", "kind": "Node", "metadata": {"generateName": "node-"}})
        self._node = node["metadata"]["name"]
        for namespace in namespaces:
            follow(cluster, collection("v1", "Pod", namespace), self._on_change, self._closed)

    def pods(self, deleted: bool = False) -> list[Pod]:
        """Those that have a container, oldest first."""
        with self._lock:
            return [pod for pod in self._pods.values() if pod.container and (deleted or not pod.deleted.is_set())]

    def close(self) -> None:
        """Stops every container, and raises the first error that any of them gave."""
        with self._lock:
            self._closed.set()
        for pod in self._pods.values():
            pod.deleted.set()
        for thread in self._threads:
            thread.join()
        if self._errors:
            raise self._errors[0]

    def _on_change(self, change: str, manifest: Json) -> None:
        now, uid = time.monotonic(), manifest["metadata"]["uid"]
        with self._lock:
            if self._closed.is_set():
                return
            if uid not in self._pods:
                self._pods[uid] = Pod(manifest, next(self._addresses))
                self._threads.append(threading.Thread(target=self._run, args=[self._pods[uid]], daemon=True))
                self._threads[-1].start()
            pod = self._pods[uid]
        if change == "DELETED" or "deletionTimestamp" in manifest["metadata"]:
            pod.deleted.set()
        if any(c["type"] == "Ready" and c["status"] == "True" for c in manifest["status"].get("conditions", [])):
            pod.ready_seen_at = pod.ready_seen_at or now

    def _run(self, pod: Pod) -> None:
        try:
            self._write("POST", f"{pod.path}/binding", {"metadata": {"name": pod.name}, "target": {"name": self._node}})
            pod.container = container = self._start(pod)
            self._report(pod, ready=False)
            while not pod.deleted.wait(_PROBE_PERIOD):
                if container.is_ready() != pod.ready:
                    self._report(pod, not pod.ready)
            container.stop()
            if not self._closed.is_set():
                self._write("DELETE", f"{pod.path}?gracePeriodSeconds=0", None)
        except Exception as error:
            self._errors.append(error)

    def _report(self, pod: Pod, ready: bool) -> None:
        now = timestamp(time.time())
        states = {"PodScheduled": True, "ContainersReady": ready, "Ready": ready}
        running = {"ready": ready, "restartCount": 0, "imageID": "", "state": {"running": {"startedAt": now}}}
        status = {
            "phase": "Running",
            "podIP": pod.ip,
            "podIPs": [{"ip": pod.ip}],
            "conditions": [{"type": kind, "status": str(on), "lastTransitionTime": now} for kind, on in states.items()],
            "containerStatuses": [
                {"name": c["name"], "image": c["image"]} | running for c in pod.manifest["spec"]["containers"]
            ],
        }
        if ready:
            pod.ready_sent_at = pod.ready_sent_at or time.monotonic()
        self._write("PATCH", f"{pod.path}/status", {"status": status})
        pod.ready = ready

    def _write(self, method: str, path: str, body: Json | None) -> None:
        with contextlib.suppress(ApiError):  # The pod may be gone already.
            self._cluster.call(method, path, body)
