"""Schedules, and what they have done."""

from datetime import UTC, datetime, timedelta
from typing import Any

from .manifests import Json
from .scene import Scene

SPATE = "spate.sh/v1alpha1"


def from_now(seconds: float) -> str:
    return (datetime.now(UTC) + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def schedule(name: str = "plan", kind: str | None = None, target: str = "app", **spec: Any) -> Json:
    reference = {"kind": kind or ("ScaledJob" if "jobs" in spec else "ScaledObject"), "name": target}
    return {
        "apiVersion": SPATE,
        "kind": "Schedule",
        "metadata": {"name": name},
        "spec": {"targetRef": reference} | spec,
    }


def hold(**spec: Any) -> Json:
    """One that is in force, and stays so."""
    return schedule(**{"at": from_now(-1), "duration": "1h"} | spec)


def schedule_status(scene: Scene, name: str = "plan") -> Json:
    return dict(scene.cluster.get(scene.path(SPATE, "Schedule", name)).get("status", {}))


def outcome(scene: Scene, name: str = "plan") -> tuple[str | None, str | None]:
    """The reason of its Ready condition, and the result of its last firing."""
    status = schedule_status(scene, name)
    return status.get("conditions", [{}])[0].get("reason"), status.get("lastFiring", {}).get("result")


def scheduler_requests(scene: Scene) -> list[tuple[str, str]]:
    """The verb and resource of each request of the scene's spate that has to do with the scheduler."""
    resources = [(r["verb"], r.get("objectRef", {}).get("resource")) for r in scene.requests()]
    return [entry for entry in resources if entry[1] in ("schedules", "customresourcedefinitions")]
