"""Plays the pods and workers of some Deployments: a pod is Ready after a delay, and then takes one item at a time."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from support.kube_api import ApiError, Json, collection
from support.manifests import workload
from support.node import PENDING_LABEL, set_pod_phase
from support.scene import Scene
from support.wait import NOT_YET

START_SECONDS = 5

Publish = Callable[[int, int], object]


@dataclass
class Service:
    """A queue and its workers. `publish` shows a trigger how many items wait, and how many are in hand."""

    item_seconds: float
    arrivals: deque[float]
    publish: Publish
    waiting: deque[float] = field(default_factory=deque)
    ready: set[str] = field(default_factory=set)
    busy: dict[str, tuple[float, float]] = field(default_factory=dict)  # When a pod's item arrived, and will be done.
    pods: set[str] = field(default_factory=set)
    waits: list[float] = field(default_factory=list)
    replica_seconds: float = 0
    interrupted: int = 0
    course: list[tuple[float, int, int]] = field(default_factory=list)  # Time, pods, and items waiting.

    def advance(self, before: float, now: float) -> None:
        self.replica_seconds += len(self.pods) * (now - before)
        while self.arrivals and self.arrivals[0] <= now:
            self.waiting.append(self.arrivals.popleft())
        ready = self.ready.copy()
        for pod in self.busy.keys() - ready:
            self.waiting.appendleft(self.busy.pop(pod)[0])
            self.interrupted += 1
        for pod in ready:
            self._work(pod, now)
        self.publish(len(self.waiting), len(self.busy))
        if not self.course or self.course[-1][1:] != (len(self.pods), len(self.waiting)):
            self.course.append((now, len(self.pods), len(self.waiting)))

    def _work(self, pod: str, now: float) -> None:
        free_at = self.busy[pod][1] if pod in self.busy else now
        while free_at <= now:
            if pod in self.busy:
                arrived, done = self.busy.pop(pod)
                self.waits.append(done - self.item_seconds - arrived)
            if not self.waiting:
                return
            arrived = self.waiting.popleft()
            free_at = max(free_at, arrived) + self.item_seconds
            self.busy[pod] = arrived, free_at

    def figures(self) -> Json:
        waits = sorted(self.waits) or [0.0]
        return {
            "mean_wait_s": round(sum(waits) / len(waits), 2),
            "p95_wait_s": round(waits[int(0.95 * len(waits))], 2),
            "replica_s": round(self.replica_seconds),
            "interrupted": self.interrupted,
            "unfinished": len(self.waiting) + len(self.busy),
        }


def list_length(scene: Scene, key: str) -> Publish:
    """A `publish` for a Redis list, which leaves out what is in hand."""
    return lambda waiting, _in_hand: scene.fill(waiting, key)


def deploy(scene: Scene, name: str, env: list[Json] | None = None) -> None:
    scene.create(workload(name, 0, pod_labels={PENDING_LABEL: "true"}, env=env))


def play(scene: Scene, services: dict[str, Service], seconds: float) -> None:
    """`services` are by the names of their Deployments."""
    threading.Thread(target=_play_node, args=[scene, services], daemon=True).start()
    began, before = time.monotonic(), 0.0
    while before < seconds:
        time.sleep(0.02)
        now = time.monotonic() - began
        for service in services.values():
            service.advance(before, now)
        before = now


def _play_node(scene: Scene, services: dict[str, Service]) -> None:
    def start(pod: Json) -> None:
        with contextlib.suppress(ApiError):  # It may have been taken back.
            set_pod_phase(scene.cluster, pod, "Running")

    with contextlib.suppress(*NOT_YET):  # The watch breaks off when the cluster stops.
        for change, pod in scene.cluster.watch(collection("v1", "Pod")):
            name, service = pod["metadata"]["name"], services[pod["metadata"]["labels"]["app"]]
            if change == "DELETED" or "deletionTimestamp" in pod["metadata"]:
                service.pods.discard(name)
                service.ready.discard(name)
            elif change == "ADDED":
                service.pods.add(name)
                threading.Timer(START_SECONDS, start, [pod]).start()
            elif pod["status"]["phase"] == "Running":
                service.ready.add(name)
