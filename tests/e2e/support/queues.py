"""What a trigger tells a wait target of its queue, as the live API shows it."""

from typing import Any

from .live import Live
from .manifests import Json
from .scene import Scene

WAIT_TARGET = {"annotations": {"spate.sh/target-wait": "30s"}}


def figures(detail: Json, *names: str) -> tuple[Any, ...]:
    """The length, the items in flight and the arrivals of an object's first trigger, then the figures in `names`."""
    queue = (detail.get("triggers") or [{}])[0].get("queue") or {}
    return tuple(queue.get(name) for name in ("length", "inFlight", "arrivals", *names))


class WatchedQueue:
    """A ScaledObject with a wait target and one trigger. Calling it gives the `figures`."""

    def __init__(self, scene: Scene, trigger: Json, name: str = "waits", **container: Any) -> None:
        scene.deployment(0, name, **container)
        scene.scaled_object(trigger, name=name, metadata=WAIT_TARGET, pollingInterval=1, maxReplicaCount=1)
        self._live, self._route = Live(scene.controller), f"objects/ScaledObject/{scene.namespace}/{name}"

    def __call__(self, *names: str) -> tuple[Any, ...]:
        return figures(self._live.get(self._route), *names)
