"""Many triggers in one scene, each with a target of its own."""

from .cloud import scale
from .manifests import Json, keda_object
from .scene import Scene


def login(scene: Scene, name: str, **parameters: str) -> Json:
    """Like `Scene.authentication`, under a name."""
    scene.secret(name, **parameters)
    references = [{"parameter": key, "name": name, "key": key} for key in parameters]
    scene.create(keda_object("TriggerAuthentication", name, {"secretTargetRef": references}))
    return {"authenticationRef": {"name": name}}


def expect(scene: Scene, cases: dict[str, tuple[Json, int | str]]) -> None:
    """Each trigger scales from 2 to its count, or else fails with its words and holds."""
    __tracebackhide__ = True
    for name, (trigger, _) in cases.items():
        scale(scene, trigger, name, replicas=2)
    for name, (_, outcome) in cases.items():

        def seen(name: str = name, outcome: int | str = outcome) -> object:
            message, count = scene.condition("Ready", name=name).get("message", ""), scene.replicas(name)
            is_met = count == outcome if isinstance(outcome, int) else outcome in message and count == 2
            return outcome if is_met else (name, count, message)

        scene.reaches(outcome, seen)
