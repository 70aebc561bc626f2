"""Many polled objects on one server: the load on it, and the reaction time before and while a tenth of them hang.

`http` is a URL for each object on one HTTP/1.1 server, and `page` is one URL that holds all their values. In both, the
hung objects ask the same server for URLs that it never answers. `kafka` is a topic and a group for each object on
librdkafka's mock cluster, and the hung objects name a broker that accepts connections and says nothing.
"""

import contextlib
import json
import random
import socket
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

from cost import connections_to, cpu_seconds, rss_mib
from crowd import populate_idle
from stage import Sightings, elapsed, new_parser, positive, stage
from support.kafka_front import KafkaFront
from support.manifests import Json
from support.scene import Scene
from support.servers.kafka import Kafka
from support.servers.metrics_api import MetricsApi
from support.stand_in import Reply, Request

ITEMS, RIGHT_SIZE = 15, 3
SECONDS = 30


@dataclass
class Server:
    port: int
    trigger: Callable[[str], Json]
    hung_trigger: Callable[[str], Json]
    fill: Callable[[str], object]
    requests: Callable[[], int]


class PartlyHung(MetricsApi):
    def answer(self, request: Request) -> Reply:
        if request.path.startswith("/hung"):
            time.sleep(10)  # Longer than spate waits.
        return super().answer(request)


def start_http(stack: contextlib.ExitStack, names: list[str]) -> Server:
    api = stack.enter_context(PartlyHung())
    for name in names:
        api.fill(name, 0)
    return Server(
        api.port, api.trigger, lambda n: api.trigger(f"hung/{n}"), lambda n: api.fill(n, ITEMS), api.requests.__len__
    )


def start_page(stack: contextlib.ExitStack, names: list[str]) -> Server:
    api, sizes = stack.enter_context(PartlyHung()), dict.fromkeys(names, 0)

    def fill(name: str, count: int = ITEMS) -> None:
        sizes[name] = count
        api.pages["/all"] = Reply(json.dumps(sizes))

    def trigger(name: str) -> Json:
        return api.trigger("all", valueLocation=name)

    fill(names[0], 0)
    return Server(api.port, trigger, lambda name: api.trigger(f"hung/{name}"), fill, api.requests.__len__)


def start_kafka(stack: contextlib.ExitStack, names: list[str]) -> Server:
    kafka = stack.enter_context(contextlib.closing(Kafka()))
    front = stack.enter_context(KafkaFront(kafka))
    silent = stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=4096))
    for name in names:
        kafka.create_topic(name, partitions=1)
    kafka.topics()

    def trigger(name: str, port: int = front.port) -> Json:
        return kafka.trigger(
            name, bootstrapServers=f"127.0.0.1:{port}", consumerGroup=name, lagThreshold="5", allowIdleConsumers="true"
        )

    return Server(
        front.port,
        trigger,
        lambda name: trigger(name, silent.getsockname()[1]),
        lambda name: kafka.put(ITEMS, name),
        front.requests.total,
    )


def main() -> None:
    starters = {"http": start_http, "page": start_page, "kafka": start_kafka}
    parser = new_parser(__doc__)
    parser.add_argument("source", choices=starters)
    parser.add_argument("--objects", type=positive, default=1000)
    options = parser.parse_args()
    names = [f"q{i}" for i in range(options.objects)]
    tenth = max(len(names) // 10, 1)
    with stage(options) as scene, contextlib.ExitStack() as stack:
        server = starters[options.source](stack, names)
        populate_idle(scene, {name: server.trigger(name) for name in names})
        seen = Sightings(scene, RIGHT_SIZE)
        random.shuffle(names)
        figures = {"healthy": measure(scene, server, seen, names[:tenth])}
        for name in names[:tenth]:
            scene.patch({"spec": {"triggers": [server.hung_trigger(name)]}}, name=name)
        figures["a_tenth_hung"] = measure(scene, server, seen, names[-tenth:])
        print(json.dumps(figures))


def measure(scene: Scene, server: Server, seen: Sightings, trials: list[str]) -> dict[str, float]:
    time.sleep(SECONDS / 2)
    pid, start = scene.controller.process.pid, time.monotonic()
    cpu, requests, connections = cpu_seconds(pid), server.requests(), 0
    began = {}
    for name, moment in zip(trials, sorted(random.uniform(0, SECONDS) for _ in trials), strict=True):
        connections = max(connections, connections_to(server.port, pid))
        time.sleep(max(start + moment - time.monotonic(), 0))
        began[name] = time.monotonic()
        server.fill(name)
    seen.wait_for(trials)
    seconds, reactions = time.monotonic() - start, elapsed(trials, began, seen.right)
    return {
        "requests_per_s": round((server.requests() - requests) / seconds),
        "most_connections": connections,
        "core_percent": round(100 * (cpu_seconds(pid) - cpu) / seconds, 1),
        "rss_mib": rss_mib(pid),
        "mean_reaction_s": round(statistics.mean(reactions), 2),
        "worst_reaction_s": round(max(reactions), 2),
    }


if __name__ == "__main__":
    main()
