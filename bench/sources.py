"""Each source's reaction time with default settings: from putting items on an empty queue to the right size.

15 items at 5 a replica need 3 replicas. Each trial is its own queue and Deployment at zero. All sources run side by
side, with trials at random moments of 30 s, so that they fall anywhere in a polling cycle. The clock starts before
the first item is put; `put_s` is how much of the time the putting took.

Prometheus scrapes, and RabbitMQ collects the statistics of its HTTP API, every second here. Longer intervals of
theirs add to the time. Kafka, SQS, Azure's queues and Service Bus are the emulators and stand-ins of the tests.
"""

import contextlib
import json
import random
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from stage import Sightings, create_idle_deployment, elapsed, new_parser, positive, stage
from support.manifests import Json
from support.scene import Scene
from support.servers import azurite, rabbitmq, sqs
from support.servers.external_scaler import ExternalScaler
from support.servers.kafka import Kafka
from support.servers.metrics_api import MetricsApi
from support.servers.prometheus import Prometheus
from support.servers.service_bus import ServiceBus
from support.stand_in import StandIn

ITEMS, RIGHT_SIZE = 15, 3
SPREAD_SECONDS = 30


@dataclass
class Source:
    trigger: Callable[[str], Json]
    put: Callable[[str, int], object]  # Putting no items makes the queue.
    env: list[Json] | None = None


def start_redis(scene: Scene, _: contextlib.ExitStack) -> dict[str, Source]:
    redis = scene.redis

    def push(key: str, count: int) -> None:
        if count:
            redis.put(key, count)

    def add_for_group(stream: str, count: int) -> None:
        if count:
            redis.put_entries(stream, count)
        else:
            redis.call("XGROUP", "CREATE", stream, "workers", "0", "MKSTREAM")

    return {
        "redis-streams-lag": Source(
            partial(redis.stream_trigger, consumerGroup="workers", lagCount="5"), add_for_group
        ),
        "redis": Source(partial(redis.trigger, listLength="5"), push),
        "redis-streams": Source(partial(redis.stream_trigger, streamLength="5"), redis.put_entries),
    }


def start_rabbitmq(scene: Scene, _: contextlib.ExitStack) -> dict[str, Source]:
    server = rabbitmq.launch(scene.bed)

    def over(scheme: str) -> Source:
        client = rabbitmq.RabbitMq(**server, vhost="/")  # Threads cannot share one.
        return Source(partial(client.trigger, scheme=scheme), lambda queue, count: client.put(count, queue))

    return {"rabbitmq-amqp": over("amqp"), "rabbitmq-http": over("http")}


def start_kafka(_: Scene, stack: contextlib.ExitStack) -> dict[str, Source]:
    kafka = stack.enter_context(contextlib.closing(Kafka()))

    def put(topic: str, count: int) -> None:
        if count:
            kafka.put(count, topic)
        else:
            kafka.create_topic(topic)
            kafka.topics()  # So that the producer knows of it before the clock runs.

    return {"kafka": Source(partial(kafka.trigger, lagThreshold="5"), put)}


def start_cloud(scene: Scene, stack: contextlib.ExitStack) -> dict[str, Source]:
    moto, storage = sqs.Sqs(**sqs.launch(scene.bed)), azurite.Azurite(**azurite.launch(scene.bed))
    bus = stack.enter_context(ServiceBus(scene.cluster.authority))
    return {
        "aws-sqs-queue": Source(moto.trigger, moto.put, list(moto.ENV)),
        "azure-queue": Source(storage.trigger, storage.put, storage.env),
        "azure-servicebus": Source(bus.trigger, bus.put, bus.env),
    }


def start_metrics(scene: Scene, stack: contextlib.ExitStack) -> dict[str, Source]:
    prometheus = Prometheus(scene.bed, stack.enter_context(StandIn()))
    scaler, api = stack.enter_context(ExternalScaler()), stack.enter_context(MetricsApi())
    return {
        "prometheus": Source(prometheus.trigger, prometheus.fill),
        "external": Source(scaler.trigger, scaler.fill),
        "external-push": Source(partial(scaler.trigger, kind="external-push"), scaler.fill),
        "metrics-api": Source(api.trigger, api.fill),
    }


def main() -> None:
    parser = new_parser(__doc__)
    # Each external-push trial holds one of the gRPC server's 32 threads.
    parser.add_argument("--trials", type=positive, choices=range(1, 26), default=9, metavar="1..25", help="a source")
    options = parser.parse_args()
    with stage(options) as scene, contextlib.ExitStack() as stack:
        sources: dict[str, Source] = {}
        for start in (start_redis, start_rabbitmq, start_kafka, start_cloud, start_metrics):
            sources |= start(scene, stack)
        print(json.dumps(measure(scene, sources, options.trials), indent=2))


def measure(scene: Scene, sources: dict[str, Source], count: int) -> dict[str, dict[str, float]]:
    trials = {kind: [f"{kind}-{i}" for i in range(count)] for kind in sources}
    for kind, source in sources.items():
        for name in trials[kind]:
            source.put(name, 0)
            create_idle_deployment(scene, name, source.env)
            scene.scaled_object(source.trigger(name), name=name)
    for names in trials.values():
        for name in names:
            scene.shows("Ready", "True", name=name)
    seen = Sightings(scene, RIGHT_SIZE)
    with ThreadPoolExecutor(len(sources)) as pool:
        figures = pool.map(partial(run_trials, seen), sources.values(), trials.values())
        return dict(zip(sources, figures, strict=True))


def run_trials(seen: Sightings, source: Source, names: list[str]) -> dict[str, float]:
    moments = sorted(time.monotonic() + random.uniform(0, SPREAD_SECONDS) for _ in names)
    began: dict[str, float] = {}
    filled: dict[str, float] = {}
    for name, moment in zip(names, moments, strict=True):
        time.sleep(max(moment - time.monotonic(), 0))
        began[name] = time.monotonic()
        source.put(name, ITEMS)
        filled[name] = time.monotonic()
    seen.wait_for(names)
    reactions = elapsed(names, began, seen.right)
    return {
        "median_s": statistics.median(reactions),
        "worst_s": max(reactions),
        "put_s": statistics.median(elapsed(names, began, filled)),
    }


if __name__ == "__main__":
    main()
