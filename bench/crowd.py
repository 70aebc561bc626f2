"""A fleet of ordinary ScaledObjects: default settings, a Redis list each, half with one replica and half at zero."""

import contextlib
import threading
import time
from collections.abc import Iterable, Iterator

from stage import create_idle_deployment
from support.kube_api import Json, collection
from support.manifests import KEDA, keda_object, workload
from support.scene import Scene
from support.wait import until

PER_NAMESPACE = 1000  # Kubernetes' own controllers slow down with the square of a namespace's size.
PATIENCE = 1800


def populate(scene: Scene, count: int) -> dict[str, float]:
    """Creates the fleet, and gives the seconds from the first ScaledObject until all are created, and until Ready."""
    cluster = scene.cluster
    namespaces = [cluster.create_namespace("crowd") for _ in range(0, count, PER_NAMESPACE)]
    homes = {f"worker-{i}": namespaces[i // PER_NAMESPACE] for i in range(count)}
    for i, (name, namespace) in enumerate(homes.items()):
        cluster.create(workload(name, i % 2), namespace)
        scene.fill(i % 2, name)
    for namespace in namespaces:
        wait_for_deployments(scene, namespace)

    began = time.monotonic()
    with all_become_ready(scene, homes):
        for name, namespace in homes.items():
            spec = {"scaleTargetRef": {"name": name}, "triggers": [scene.list_trigger(name)]}
            cluster.create(keda_object("ScaledObject", name, spec), namespace)
        created = time.monotonic()
    return {"all_created_s": round(created - began, 1), "all_ready_s": round(time.monotonic() - began, 1)}


def populate_idle(scene: Scene, triggers: dict[str, Json]) -> None:
    """For each name, a Deployment that makes no pods and its ScaledObject, in the scene's own namespace."""
    with all_become_ready(scene, triggers):
        for name, trigger in triggers.items():
            create_idle_deployment(scene, name)
            scene.scaled_object(trigger, name=name)


@contextlib.contextmanager
def all_become_ready(scene: Scene, names: Iterable[str]) -> Iterator[None]:
    waiting = set(names)
    threading.Thread(target=strike_off_ready, args=[scene, waiting], daemon=True).start()
    yield
    until(lambda: not waiting, "Ready condition on every object", within=PATIENCE)


def wait_for_deployments(scene: Scene, namespace: str) -> None:
    """Until Kubernetes' own controllers have caught up, they take a share of the machine."""
    path = f"{collection('apps/v1', 'Deployment', namespace)}?resourceVersion=0"

    def is_settled(deployment: Json) -> bool:
        status = deployment["status"]
        return "observedGeneration" in status and status.get("readyReplicas", 0) == deployment["spec"]["replicas"]

    until(lambda: all(map(is_settled, scene.cluster.get(path)["items"])), f"ready pods in {namespace}", within=PATIENCE)


def strike_off_ready(scene: Scene, waiting: set[str]) -> None:
    while waiting:  # The server ends a watch that falls behind.
        for _, seen in scene.cluster.watch(collection(KEDA, "ScaledObject")):
            if any(
                c["type"] == "Ready" and c["status"] == "True" for c in seen.get("status", {}).get("conditions", [])
            ):
                waiting.discard(seen["metadata"]["name"])
            if not waiting:
                return
