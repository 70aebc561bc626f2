"""Time to the right size after a tenfold step in load, where new pods have no CPU metrics for five minutes.

A plain HPA, the `cpu` trigger and the `pod-metrics` trigger run side by side on one real control plane. Each target
starts with 2 pods and then needs 20; it has arrived once it is within the HPA's tolerance of that. Pods are real HTTP
servers that are Ready at once and share the load equally. A pod asks for one core, can use no more, and aims at half.
The metrics API gives a minute's average once a minute, drops a tenth of the samples, and has none for a new pod
during its first five minutes. A run takes about twenty minutes.
"""

import json
import random
import threading
import time
from collections import defaultdict

from stage import new_parser, positive, stage
from support.kube_api import Json, collection
from support.metrics_server import pod_metrics, serve_metrics
from support.pod_servers import PodServers
from support.scene import Scene

FIRST_SIZE, RIGHT_SIZE, TOLERANCE = 2, 20, 1.1
REQUESTS_PER_CORE, TARGET_CORES = 100, 0.5
SAMPLE_SECONDS, BLIND_SECONDS, DROPPED = 60, 300, 0.1


class Target:
    """A Deployment, its pods' servers, and what the metrics API says of them."""

    def __init__(self, scene: Scene, seed: int) -> None:
        self.scene, self.servers = scene, PodServers(scene.cluster, scene.namespace)
        self.samples: list[Json] = []
        self.sizes: list[tuple[float, int]] = []
        self._drops = random.Random(seed)
        self._core_seconds: dict[str, float] = defaultdict(float)
        self._cores = 0.0
        self.set_need(FIRST_SIZE)
        scene.deployment(FIRST_SIZE, resources={"requests": {"cpu": "1"}, "limits": {"cpu": "1"}})
        scene.reaches(FIRST_SIZE, lambda: len(self.servers.pods))
        self._first_pods = set(self.servers.pods)
        threading.Thread(target=self._watch_size, daemon=True).start()

    def set_need(self, replicas: int) -> None:
        self._cores = replicas * TARGET_CORES
        self.servers.set_load(self._cores * REQUESTS_PER_CORE)

    def work_for_a_second(self) -> None:
        names = list(self.servers.pods)
        for name in names:
            self._core_seconds[name] += min(self._cores / len(names), 1)

    def take_samples(self) -> None:
        pods = list(self.servers.pods.values())
        known = [p for p in pods if p.name in self._first_pods or time.monotonic() - p.born > BLIND_SECONDS]
        self.samples = [
            pod_metrics(
                pod.name, time.time(), SAMPLE_SECONDS, cpu=f"{self._core_seconds[pod.name] / SAMPLE_SECONDS:.3f}"
            )
            for pod in known
            if self._drops.random() >= DROPPED
        ]
        self._core_seconds.clear()

    def arrived_at(self) -> float | None:
        return next((when for when, size in self.sizes if size * TOLERANCE >= RIGHT_SIZE), None)

    def _watch_size(self) -> None:
        for _, deployment in self.scene.cluster.watch(collection("apps/v1", "Deployment", self.scene.namespace)):
            if not self.sizes or self.sizes[-1][1] != deployment["spec"]["replicas"]:
                self.sizes.append((time.monotonic(), deployment["spec"]["replicas"]))


def autoscale(targets: dict[str, Target]) -> None:
    bounds = {"minReplicas": FIRST_SIZE, "maxReplicas": 100}
    percent = round(100 * TARGET_CORES)
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "app"}
    spec = bounds | {"scaleTargetRef": reference, "targetCPUUtilizationPercentage": percent}
    hpa = {"apiVersion": "autoscaling/v1", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "app"}, "spec": spec}
    targets["hpa"].scene.create(hpa)
    cpu = {"type": "cpu", "metricType": "Utilization", "metadata": {"value": str(percent)}}
    targets["cpu"].scene.scaled_object(cpu, minReplicaCount=FIRST_SIZE)
    scraped = targets["pod-metrics"]
    rate = {"metric": "requests_total", "mode": "rate", "port": str(scraped.servers.port)}
    metadata = rate | {"targetValue": str(TARGET_CORES * REQUESTS_PER_CORE)}
    scraped.scene.scaled_object({"type": "pod-metrics", "metadata": metadata}, minReplicaCount=FIRST_SIZE)


def measure(first: Scene, seed: int, minutes: int) -> Json:
    targets = {name: Target(first.neighbour(), seed) for name in ("hpa", "cpu", "pod-metrics")}
    by_namespace = {target.scene.namespace: target for target in targets.values()}
    serve_metrics(first.cluster, lambda namespace: by_namespace[namespace].samples)
    autoscale(targets)
    began, stepped_at = time.monotonic(), 0.0
    step_second = SAMPLE_SECONDS + random.Random(seed).randrange(SAMPLE_SECONDS)
    for second in range(1, step_second + 60 * minutes):
        time.sleep(max(began + second - time.monotonic(), 0))
        for target in targets.values():
            target.work_for_a_second()
            if second % SAMPLE_SECONDS == 0:
                target.take_samples()
        if second == step_second:
            stepped_at = time.monotonic()
            for target in targets.values():
                target.set_need(RIGHT_SIZE)
        if all(target.arrived_at() for target in targets.values()):
            break

    def figures(target: Target) -> Json:
        arrived = target.arrived_at()
        return {
            "right_size_s": arrived and round(arrived - stepped_at, 1),
            "peak": max(size for _, size in target.sizes),
            "sizes": [(round(when - stepped_at, 1), size) for when, size in target.sizes[1:]],
        }

    return {name: figures(target) for name, target in targets.items()}


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--seed", type=int, default=1, help="sets the dropped samples, and when the step comes")
    parser.add_argument("--minutes", type=positive, default=25, help="give up this long after the step")
    options = parser.parse_args()
    with stage(options) as scene:
        print(json.dumps(measure(scene, options.seed, options.minutes)))


if __name__ == "__main__":
    main()
