"""Memory and open files before and after a long spell of creating, editing and deleting objects, with sources failing.

A steady fleet stays throughout. Beside it, ScaledObjects, ScaledJobs and their Secrets come and go, never twice under
one name, on sources that work, refuse, hang and return errors. The first figures are taken after a short spell of the
same, as code is paged in and shared clients are made when they are first used; `cold` is from before even that.
"""

import json
import random
import time
from dataclasses import dataclass, field

from cost import open_files, rss_mib
from crowd import populate_idle
from stage import create_idle_deployment, new_parser, positive, stage
from support.jobs import scaled_job
from support.manifests import Json, keda_object
from support.ports import free_port
from support.scene import Scene
from support.servers.metrics_api import MetricsApi
from support.servers.redis import RedisServer
from support.stand_in import Reply

MOST_ALIVE = 100
STEPS_PER_SECOND = 5
WARM_UP_SECONDS = 20
REST_SECONDS = 150  # Idle connections are closed within this.


@dataclass
class Churn:
    scene: Scene
    api: MetricsApi
    redis: RedisServer
    rng: random.Random
    dead_port: int = field(default_factory=free_port)
    alive: dict[str, str] = field(default_factory=dict)  # Each name's kind.
    steps: int = 0

    def run(self, seconds: float) -> None:
        ends = time.monotonic() + seconds
        while time.monotonic() < ends:
            self.steps += 1
            action = self.rng.choices([self.create, self.edit, self.delete, self.disturb], [4, 3, 3, 1])[0]
            if action == self.create and len(self.alive) == MOST_ALIVE:
                action = self.delete
            (action if self.alive else self.create)()
            time.sleep(1 / STEPS_PER_SECOND)
        while self.alive:
            self.delete()

    def trigger(self, name: str) -> Json:
        self.redis.set_length(name, self.rng.randrange(20))
        self.api.fill(name, self.rng.randrange(20))
        choices = [
            self.redis.trigger(name),
            self.redis.trigger(name) | {"authenticationRef": {"name": name}},  # A password that it does not have.
            self.redis.trigger(name, address=f"127.0.0.1:{self.dead_port}"),
            self.redis.trigger(name, listLength="many"),
            self.api.trigger(name),
            self.api.trigger(f"missing/{name}"),
        ]
        return self.rng.choice(choices)

    def create(self) -> None:
        name = f"churn-{self.steps}"
        self.scene.secret(name, password=name)
        reference = {"parameter": "password", "name": name, "key": "password"}
        self.scene.create(keda_object("TriggerAuthentication", name, {"secretTargetRef": [reference]}))
        self.alive[name] = "ScaledJob" if self.rng.random() < 0.1 else "ScaledObject"
        if self.alive[name] == "ScaledJob":
            self.scene.create(scaled_job(self.trigger(name), name, job={"suspend": True}, maxReplicaCount=2))
        else:
            create_idle_deployment(self.scene, name)
            self.scene.scaled_object(self.trigger(name), name=name)

    def edit(self) -> None:
        name = self.rng.choice(list(self.alive))
        self.scene.patch({"spec": {"triggers": [self.trigger(name)]}}, self.alive[name], name)

    def delete(self) -> None:
        name = self.rng.choice(list(self.alive))
        kind = self.alive.pop(name)
        self.scene.delete(kind, name)
        self.scene.delete("TriggerAuthentication", name)
        self.scene.cluster.call("DELETE", self.scene.path("v1", "Secret", name))
        if kind == "ScaledObject":
            self.scene.cluster.call("DELETE", self.scene.path("apps/v1", "Deployment", name))

    def disturb(self) -> None:
        self.api.fault = self.rng.choice([None, None, "silent", Reply("overloaded", 503)])
        self.api.requests.clear()
        self.redis.call("CLIENT", "KILL", "TYPE", "normal")


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--minutes", type=positive, default=20)
    parser.add_argument("--objects", type=positive, default=200, help="in the steady fleet")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with stage(options) as scene, MetricsApi() as api:
        populate_idle(scene, {f"steady-{i}": scene.list_trigger(f"steady-{i}") for i in range(options.objects)})
        churn = Churn(scene, api, RedisServer(scene.bed), random.Random(options.seed))
        figures: Json = {"cold": usage(scene, WARM_UP_SECONDS)}
        churn.run(WARM_UP_SECONDS)
        figures["before"] = usage(scene, REST_SECONDS)
        churn.run(60 * options.minutes)
        print(json.dumps(figures | {"after": usage(scene, REST_SECONDS), "steps": churn.steps}))


def usage(scene: Scene, rest: float) -> dict[str, float]:
    time.sleep(rest)
    pid = scene.controller.process.pid
    return {"rss_mib": rss_mib(pid), "open_files": len(open_files(pid))}


if __name__ == "__main__":
    main()
