"""ScaledJobs, and what a node would say of their pods."""

from typing import Any

from .live import Live
from .manifests import Json, keda_object, pod_template
from .node import PENDING_LABEL, set_pod_phase
from .scene import Scene


def scaled_job(
    trigger: Json,
    name: str = "app",
    pending: bool = False,
    container: Json | None = None,
    job: Json | None = None,
    restart: str = "Never",
    metadata: Json | None = None,
    **spec: Any,
) -> Json:
    template = pod_template({PENDING_LABEL: "true"} if pending else {}, **(container or {}))
    template["spec"]["restartPolicy"] = restart
    target = {"backoffLimit": 0, "template": template} | (job or {})
    return keda_object("ScaledJob", name, {"jobTargetRef": target, "triggers": [trigger]} | spec, **(metadata or {}))


def health_of(live: Live, namespace: str = "default") -> tuple[str | None, int, list[str]]:
    """The state of the ScaledJob `app`, how many of its Jobs are failing, and the listed failures."""
    view = live.get(f"objects/ScaledJob/{namespace}/app")
    health = view.get("health") or {"failing": 0, "failures": []}
    return view.get("state"), health["failing"], [failure["text"] for failure in health["failures"]]


class Jobs:
    """The ScaledJob `app` of a scene, at one Job for each item of its list."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene

    def create(self, **options: Any) -> Json:
        return self.scene.create(scaled_job(self.scene.list_trigger(listLength="1"), **options))

    def all(self) -> list[Json]:
        return self.scene.items("batch/v1", "Job")

    def count(self) -> int:
        return len(self.all())

    def names(self) -> set[str]:
        return {job["metadata"]["name"] for job in self.all()}

    def start(self, count: int, **options: Any) -> list[Json]:
        """Gets that many pods, empties the list so that no more follow, and returns them."""
        self.scene.fill(count)
        self.create(**options)
        self.scene.reaches(count, lambda: self.scene.pods("Pending" if options.get("pending") else "Running"))
        self.scene.shows("Active", "True", "ScaledJob")
        self.scene.fill(0)
        self.scene.shows("Active", "False", "ScaledJob")
        return self.scene.items("v1", "Pod")

    def finish(self, pod: Json, exit_code: int = 0) -> None:
        set_pod_phase(self.scene.cluster, pod, "Failed" if exit_code else "Succeeded", exit_code)

    def set_container(self, pod: Json, phase: str | None = None, **status: Any) -> None:
        container = {"name": "worker", "ready": False, "restartCount": 0, "image": "worker", "imageID": ""} | status
        path = self.scene.path("v1", "Pod", pod["metadata"]["name"])
        change: Json = {"containerStatuses": [container]}
        if phase:
            change["phase"] = phase
        self.scene.cluster.call("PATCH", f"{path}/status", {"status": change})

    def allow_no_pods(self) -> None:
        spec = {"hard": {"pods": "0"}}
        self.scene.create({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "app"}, "spec": spec})
        # This control plane runs no quota controller.
        full = {"status": spec | {"used": {"pods": "0"}}}
        self.scene.cluster.call("PATCH", self.scene.path("v1", "ResourceQuota") + "/status", full)

    def warnings(self, *words: str) -> int:
        """The ScaledJob's warning events that hold all these words."""
        events = [event for event in self.scene.events("ScaledJob") if event["type"] == "Warning"]
        return sum(all(word in event["message"] for word in words) for event in events)
