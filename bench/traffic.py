"""What users feel: how long items wait and what the replicas cost, with workers that drain the queue.

Each pattern runs twice, with default settings: on a Redis list, which pushes and leaves out work in progress, and on
a stand-in for SQS, which must be polled and includes it. A run takes 11 minutes.
"""

import json
import random
from collections import deque
from dataclasses import dataclass
from functools import partial

from stage import new_parser, stage
from support.manifests import Json
from support.scene import Scene
from support.servers.sqs import Sqs
from support.stand_in import Reply, Request, StandIn
from workers import Publish, Service, deploy, list_length, play

RUN_SECONDS, MAX_REPLICAS = 640, 40


@dataclass(frozen=True)
class Pattern:
    arrivals: list[float]
    item_seconds: float = 2
    per_replica: int = 5


def patterns(rng: random.Random) -> dict[str, Pattern]:
    return {
        "burst": Pattern([0] * 200),
        "blip": Pattern([*range(0, 240, 2), *[120] * 200], item_seconds=0.01),
        "waves": Pattern([start for start in (0, 60, 120, 180) for _ in range(100)]),
        "steady": Pattern([rng.uniform(0, 240) for _ in range(960)]),
        "ramp": Pattern([240 * rng.random() ** 0.5 for _ in range(1200)]),
        "long": Pattern([0] * 20, item_seconds=120, per_replica=1),
    }


class QueueCounts(StandIn):
    """Answers GetQueueAttributes with whatever it was last told, which moto could not keep up with."""

    def __init__(self) -> None:
        self.counts: dict[str, tuple[int, int]] = {}
        super().__init__()

    def publish(self, queue: str, waiting: int, in_hand: int) -> None:
        self.counts[queue] = waiting, in_hand

    def answer(self, request: Request) -> Reply:
        waiting, in_hand = self.counts.get(json.loads(request.body)["QueueUrl"].rpartition("/")[2], (0, 0))
        counts = {"": waiting, "NotVisible": in_hand, "Delayed": 0}
        return Reply(json.dumps({"Attributes": {f"ApproximateNumberOfMessages{k}": str(n) for k, n in counts.items()}}))


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument(
        "--seed", type=int, default=1, help="sets the arrivals, and where in a polling cycle they begin"
    )
    options = parser.parse_args()
    with stage(options) as scene, QueueCounts() as sqs:
        services = deploy_all(scene, sqs, random.Random(options.seed))
        play(scene, services, RUN_SECONDS)
        rows: list[Json] = [{"workload": name} | service.figures() for name, service in services.items()]
        total: Json = {"workload": "all", "mean_wait_s": round(sum(row["mean_wait_s"] for row in rows) / len(rows), 2)}
        total |= {key: sum(row[key] for row in rows) for key in ("replica_s", "interrupted", "unfinished")}
        print(*map(json.dumps, [*rows, total]), sep="\n")


def deploy_all(scene: Scene, sqs: QueueCounts, rng: random.Random) -> dict[str, Service]:
    services = {}
    for title, pattern in patterns(rng).items():
        pushed, polled, target = f"{title}-list", f"{title}-sqs", str(pattern.per_replica)
        queues: list[tuple[str, Json, Publish]] = [
            (pushed, scene.list_trigger(pushed, listLength=target), list_length(scene, pushed)),
            (polled, Sqs(sqs.port).trigger(polled, queueLength=target), partial(sqs.publish, polled)),
        ]
        for name, trigger, publish in queues:
            begin = rng.uniform(10, 40)
            services[name] = Service(pattern.item_seconds, deque(sorted(begin + t for t in pattern.arrivals)), publish)
            deploy(scene, name, list(Sqs.ENV))
            scene.scaled_object(trigger, name=name, maxReplicaCount=MAX_REPLICAS)
    return services


if __name__ == "__main__":
    main()
