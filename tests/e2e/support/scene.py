"""What a cluster test works with: a namespace of its own, and short ways to act and to expect."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import wait
from .bed import Environment
from .cluster import Cluster
from .kube_api import Json, collection
from .manifests import KEDA, keda_object, workload
from .servers.redis import Redis
from .spate import Instance, Spate

Read = Callable[[], Any]


class Scene:
    """Unless a name is given, every object is called `app`."""

    controller: Instance

    def __init__(self, cluster: Cluster, redis: Redis, spate: Spate, namespace: str | None = None) -> None:
        self.cluster, self.redis, self.spate, self.bed = cluster, redis, spate, spate.bed
        self.namespace = cluster.create_namespace(name=namespace)
        self.target = self.path("apps/v1", "Deployment")
        # An account of its own tells this spate's requests from the others' in the audit log.
        self.token = cluster.create_account(self.namespace, "spate")
        self.kubeconfig = self.write_kubeconfig()

    def write_kubeconfig(self, user: Json | None = None, cluster: Json | None = None) -> Path:
        """Replaces the kubeconfig that `start_spate` uses. Its namespace, and so spate's own, is the scene's."""
        text = self.cluster.kubeconfig(user or {"token": self.token}, self.namespace, cluster)
        return self.bed.write(f"{self.namespace}.kubeconfig", text)

    def start_spate(
        self, *flags: str, env: Environment | None = None, whole_cluster: bool = False, wait: bool = True
    ) -> Instance:
        scope = [] if whole_cluster else [f"--namespace={self.namespace}"]
        arguments = ["controller", f"--kubeconfig={self.kubeconfig}", *scope, *flags]
        self.controller = self.spate.start(*arguments, listen=True, env=env)
        if wait:
            self.controller.wait_until_ready()
        return self.controller

    def neighbour(self, namespace: str | None = None) -> "Scene":
        """Another namespace on the same cluster."""
        return Scene(self.cluster, self.redis, self.spate, namespace)

    # Acting

    def create(self, manifest: Json) -> Json:
        return self.cluster.create(manifest, self.namespace)

    def secret(self, name: str, **data: str) -> None:
        self.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data})

    def authentication(self, **parameters: str) -> Json:
        """Makes a Secret and a TriggerAuthentication for its keys, and returns the fields that a trigger needs."""
        self.secret("auth", **parameters)
        references = [{"parameter": name, "name": "auth", "key": name} for name in parameters]
        self.create(keda_object("TriggerAuthentication", "auth", {"secretTargetRef": references}))
        return {"authenticationRef": {"name": "auth"}}

    def deployment(self, replicas: int = 0, name: str = "app", **options: Any) -> None:
        self.create(workload(name, replicas, **options))

    def key(self, name: str = "q") -> str:
        return f"{self.namespace}:{name}"

    def list_trigger(self, key: str = "q", **metadata: str | None) -> Json:
        """A Redis trigger at 5 items a replica. None leaves a parameter out."""
        merged = {"address": self.redis.address, "listName": self.key(key), "listLength": "5"} | metadata
        return {"type": "redis", "metadata": {name: value for name, value in merged.items() if value is not None}}

    def fill(self, length: int, key: str = "q", redis: Redis | None = None) -> None:
        (redis or self.redis).set_length(self.key(key), length)

    def scaled_object(self, *triggers: Json, name: str = "app", metadata: Json | None = None, **spec: Any) -> Json:
        defaults = {"scaleTargetRef": {"name": name}, "triggers": list(triggers) or [self.list_trigger()]}
        return self.create(keda_object("ScaledObject", name, defaults | spec, **(metadata or {})))

    def patch(self, change: Json, kind: str = "ScaledObject", name: str = "app") -> None:
        self.cluster.call("PATCH", self.path(KEDA, kind, name), change)

    def delete(self, kind: str = "ScaledObject", name: str = "app") -> None:
        self.cluster.call("DELETE", self.path(KEDA, kind, name))

    def set_replicas(self, replicas: int, manager: str = "a-person") -> None:
        self.cluster.call("PATCH", f"{self.target}?fieldManager={manager}", {"spec": {"replicas": replicas}})

    # Observing

    def path(self, api_version: str, kind: str, name: str = "app") -> str:
        return f"{collection(api_version, kind, self.namespace)}/{name}"

    def items(self, api_version: str, kind: str) -> list[Json]:
        return list(self.cluster.get(collection(api_version, kind, self.namespace))["items"])

    def replicas(self, name: str | None = None) -> int:
        """Of `target`, or of the named Deployment."""
        target = self.path("apps/v1", "Deployment", name) if name else self.target
        return int(self.cluster.get(f"{target}/scale")["spec"].get("replicas", 0))

    def pods(self, phase: str) -> int:
        return sum(pod["status"]["phase"] == phase for pod in self.items("v1", "Pod"))

    def status(self, kind: str = "ScaledObject", name: str = "app") -> Json:
        return dict(self.cluster.get(self.path(KEDA, kind, name)).get("status", {}))

    def condition(self, condition: str, kind: str = "ScaledObject", name: str = "app") -> Json:
        return next((c for c in self.status(kind, name).get("conditions", []) if c["type"] == condition), {})

    def events(self, kind: str = "ScaledObject") -> list[Json]:
        return [event for event in self.items("v1", "Event") if event["involvedObject"]["kind"] == kind]

    def requests(self) -> list[Json]:
        """The audit records of all that this scene's spate has asked of the API server."""
        return self.cluster.requests_by(self.namespace, "spate")

    def scalings(self, name: str = "app") -> list[tuple[int, int]]:
        """Each change of replicas that the current spate has logged, as (from, to)."""
        records = self.controller.logs(msg="scaled", object=f"{self.namespace}.{name}")
        return [(int(record["from"]), int(record["to"])) for record in records]

    # Expecting. What is read is the target's replica count, unless `read` is given.

    def reaches(self, expected: Any, read: Read | None = None, within: float = wait.PATIENCE) -> None:
        __tracebackhide__ = True
        wait.reaches(expected, read or self.replicas, within)

    def stays(self, expected: Any, read: Read | None = None, seconds: float = 3) -> None:
        __tracebackhide__ = True
        wait.stays(expected, read or self.replicas, seconds)

    def settles(self, expected: Any, read: Read | None = None) -> None:
        __tracebackhide__ = True
        self.reaches(expected, read)
        self.stays(expected, read)

    def shows(self, condition: str, status: str, kind: str = "ScaledObject", name: str = "app") -> None:
        __tracebackhide__ = True

        def read() -> Any:
            seen = self.condition(condition, kind, name)
            return f"{condition}={status}" if seen.get("status") == status else seen

        self.reaches(f"{condition}={status}", read)

    def tells(self, *words: str, kind: str = "ScaledObject", name: str = "app") -> None:
        """The Ready condition's message comes to hold all these words."""
        __tracebackhide__ = True

        def read() -> Any:
            message = self.condition("Ready", kind, name).get("message", "")
            return words if all(word in message for word in words) else message

        self.reaches(words, read)
