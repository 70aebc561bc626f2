"""Breaks things under two replicas, and reports how soon scaling resumes and whether any count dipped.

After each fault the queue grows by one replica's worth. The clock starts when the leader is signalled, or when the
server is back. No window or cooldown hides a dip.
"""

import contextlib
import json
import signal
import threading
import time

from stage import new_parser, stage
from support.kube_api import collection
from support.manifests import QUICK_DOWN
from support.scene import Scene
from support.servers.kubernetes import ControlPlane
from support.servers.redis import RedisServer
from support.wait import NOT_YET


class Drill:
    def __init__(self, scene: Scene, flags: list[str]) -> None:
        self.scene, self.flags = scene, flags
        self.wanted = 2
        self.counts: list[int] = []

    def run(self) -> dict[str, float]:
        self.scene.deployment(0)
        self.scene.scaled_object(cooldownPeriod=1, advanced=QUICK_DOWN)
        threading.Thread(target=self.observe, daemon=True).start()
        self.grow(time.monotonic())
        return {
            "leader_killed_s": self.grow(self.replace_leader(signal.SIGKILL)),
            "leader_stopped_s": self.grow(self.replace_leader(signal.SIGTERM)),
            "redis_restarted_s": self.grow(self.restart_redis()),
            "api_server_restarted_s": self.grow(self.restart_api_server()),
            "dips": sum(after < before for before, after in zip(self.counts, self.counts[1:], strict=False)),
        }

    def grow(self, began: float) -> float:
        self.wanted += 1
        self.scene.fill(5 * self.wanted)
        self.scene.reaches(self.wanted)
        return round(time.monotonic() - began, 2)

    def observe(self) -> None:
        while True:
            with contextlib.suppress(ValueError, *NOT_YET):
                for _, deployment in self.scene.cluster.watch(collection("apps/v1", "Deployment")):
                    self.counts.append(deployment["spec"]["replicas"])
            time.sleep(0.2)

    def replace_leader(self, how: signal.Signals) -> float:
        leader = self.scene.controller
        self.scene.start_spate(*self.flags, whole_cluster=True)
        time.sleep(10)
        began = time.monotonic()
        leader.process.signal(how)
        leader.wait()
        return began

    def restart_redis(self) -> float:
        redis = self.scene.redis
        assert isinstance(redis, RedisServer)
        redis.call("SAVE")
        redis.process.kill()
        time.sleep(20)
        self.scene.redis = RedisServer(self.scene.bed, port=redis.port)
        return time.monotonic()

    def restart_api_server(self) -> float:
        cluster = self.scene.cluster
        assert isinstance(cluster, ControlPlane)
        cluster.api_server.kill()
        cluster.start_api_server()
        return time.monotonic()


def main() -> None:
    options = new_parser(__doc__).parse_args()
    options.flag.append("--leader-elect")
    with stage(options) as scene:
        print(json.dumps(Drill(scene, options.flag).run()))


if __name__ == "__main__":
    main()
