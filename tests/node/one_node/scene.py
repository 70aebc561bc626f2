"""A test's namespace on the one-node cluster, where the release's spate acts."""

import json
from typing import Any

from one_node import network
from one_node.guest import SLOW, is_ready
from support.cluster import Cluster
from support.kube_api import Json
from support.scene import Read, Scene
from support.servers.redis import Redis
from support.spate import Spate


class NodeScene(Scene):
    def __init__(self, cluster: Cluster, redis: Redis, spate: Spate, image: str) -> None:
        super().__init__(cluster, redis, spate)
        self.image = image

    def redis_client(self, *script: str) -> Json:
        """A container that runs a script of pods/, with its standard input and output connected to Redis."""
        return {"image": self.image, "command": ["nc", network.HOST, str(self.redis.port), "-e", *script]}

    def ask(self, *arguments: str) -> str:
        """The output of a spate command, which must find the release by itself."""
        result = self.spate.call(*arguments, f"--kubeconfig={self.kubeconfig}")
        assert result.returncode == 0, result.stderr
        return result.stdout

    def live_states(self) -> dict[str, str]:
        """By name, as the leading pod tells them. Empty if `spate status` cannot reach it."""
        listed = json.loads(self.ask("status", "--output=json"))
        return {row["name"]: row["state"] for row in listed["items"] if listed["live"]}

    def pods_of(self, name: str = "app") -> dict[str, Json]:
        """By name, including those that are starting or stopping."""
        pods = self.items("v1", "Pod")
        return {pod["metadata"]["name"]: pod for pod in pods if pod["metadata"]["labels"].get("app") == name}

    def ready_pods(self, name: str = "app") -> int:
        return sum(map(is_ready, self.pods_of(name).values()))

    def reaches(self, expected: Any, read: Read | None = None, within: float = SLOW) -> None:
        __tracebackhide__ = True
        super().reaches(expected, read, within)
