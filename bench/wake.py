"""Waking a Service from zero through two gateways, on a real control plane with stand-ins for the node.

Each part has a cluster of its own:
  write   From a client's connect to the write to /scale, beside a bare write. One watch sees both.
  ready   From a pod's becoming Ready to the reply on a connection that was held for it.
  crowd   Many clients connect to a sleeping Service, and send a request, before its pod is ready.
  cycles  Several Services, half in each mode, sleep and wake under requests with random pauses.
  fleet   What many sleeping Services cost at rest. Watches and Leases are left out of the requests.
"""

import argparse
import contextlib
import http.client
import json
import os
import random
import resource
import socket
import statistics
import sys
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial

from cost import cpu_seconds, rss_mib
from crowd import all_become_ready
from stage import Sightings, create_idle_deployment, elapsed, new_bed, new_parser, positive
from support.manifests import Json
from support.pod_network.clients import Traffic, in_background
from support.pod_network.containers import Gateway
from support.pod_network.scene import GatewayScene, connections
from support.protocols import get
from support.servers.kubernetes import ControlPlane
from support.servers.redis import RedisServer
from support.spate import ROOT, Spate
from support.wait import PATIENCE, until

SERVICES_IN_CYCLES = 20


def main() -> None:
    parts = {"write": write, "ready": ready, "crowd": crowd, "cycles": cycles, "fleet": fleet}
    parser = new_parser(__doc__)
    parser.add_argument("--only", action="append", choices=parts, help="run this part; repeatable")
    parser.add_argument("--trials", type=positive, default=15, help="of `write` and `ready`")
    parser.add_argument("--clients", type=positive, default=1000, help="of `crowd`")
    parser.add_argument("--sleeps", type=positive, default=100, help="of `cycles`, among all its Services")
    parser.add_argument("--services", type=positive, default=1000, help="of `fleet`")
    parser.add_argument("--lag", type=float, default=0.2, help="kube-proxy's delay in seconds; the settle time is 1 s")
    parser.add_argument("--pre-stop", type=float, default=2, help="seconds that a deleted pod serves on; 0 for none")
    options = parser.parse_args()
    if not os.environ.get("SPATE_POD_NETWORK"):
        os.execv(ROOT / "scripts/pod-network", ["pod-network", sys.executable, *sys.argv])
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    figures = {}
    for name in options.only or parts:
        with gateway_stage(options) as scene:
            figures[name] = parts[name](scene, options)
    print(json.dumps(figures))


@contextlib.contextmanager
def gateway_stage(options: argparse.Namespace) -> Iterator[GatewayScene]:
    with new_bed(options) as bed:
        scene = GatewayScene(ControlPlane(bed, pod_network=True), RedisServer(bed), Spate(bed))
        scene.kube_proxy.lag, scene.pre_stop = options.lag, options.pre_stop
        with contextlib.closing(scene):
            scene.start(*options.flag, whole_cluster=True)
            yield scene


def create_idle_services(scene: GatewayScene, names: list[str]) -> None:
    """Their Deployments make no pods. Returns once each Service leads to the gateways."""
    with all_become_ready(scene, names):
        for name in names:
            create_idle_deployment(scene, name)
            scene.service(name)
            scene.scaled_object(connections(name), name=name)
    until(lambda: all(scene.routed_ips(name) == scene.gateway_ips() for name in names), "slice for every Service")


def milliseconds(name: str, seconds: list[float]) -> Json:
    return {
        f"{name}_ms": round(1000 * statistics.median(seconds), 1),
        f"{name}_worst_ms": round(1000 * max(seconds), 1),
    }


def write(scene: GatewayScene, options: argparse.Namespace) -> Json:
    trials = [f"trial-{i}" for i in range(options.trials)]
    floors = [f"floor-{i}" for i in range(options.trials)]
    for name in floors:
        create_idle_deployment(scene, name)
    create_idle_services(scene, trials)
    seen = Sightings(scene, 1)
    time.sleep(3)
    assert not seen.first, "a target woke with no connection"

    began: dict[str, float] = {}
    with contextlib.ExitStack() as held:
        for trial, floor in zip(trials, floors, strict=True):
            scale, address = f"{scene.path('apps/v1', 'Deployment', floor)}/scale", scene.pick(trial)
            time.sleep(random.uniform(0.3, 0.7))
            began[floor] = time.monotonic()
            scene.cluster.call("PATCH", scale, {"spec": {"replicas": 1}})
            time.sleep(random.uniform(0.3, 0.7))
            began[trial] = time.monotonic()
            held.enter_context(socket.create_connection(address))
        seen.wait_for(trials + floors)
    bare, woken = elapsed(floors, began, seen.first), elapsed(trials, began, seen.first)
    ratio = round(statistics.median(woken) / statistics.median(bare), 2)
    return milliseconds("bare_write", bare) | milliseconds("connect_to_write", woken) | {"times_a_bare_write": ratio}


def ready(scene: GatewayScene, options: argparse.Namespace) -> Json:
    names = [f"trial-{i}" for i in range(options.trials)]
    scene.unready.update(names)
    for name in names:
        scene.app(name)
        scene.scaled_object(connections(name), name=name)

    def answered_at(name: str) -> float:
        scene.ask(name)
        return time.monotonic()

    since_seen, since_sent = [], []
    for name in names:
        scene.sleeps(name)
        reply = in_background(partial(answered_at, name))
        (pod,) = until(partial(scene.app_pods, name), "pod")
        time.sleep(0.5)
        scene.unready.remove(name)
        answered = reply.result()
        since_seen.append(answered - until(partial(getattr, pod, "ready_seen_at"), "Ready in the watch"))
        since_sent.append(answered - (pod.ready_sent_at or 0))
    # The second figure includes the time that the API server takes to store the kubelet's write.
    return milliseconds("watch_shows_ready_to_reply", since_seen) | milliseconds("kubelet_sends_to_reply", since_sent)


def crowd(scene: GatewayScene, options: argparse.Namespace) -> Json:
    scene.unready.add("app")
    scene.app()
    scene.scaled_object(connections(), maxReplicaCount=1)
    scene.sleeps()
    failures: Counter[str] = Counter()
    waiting = []
    for _ in range(options.clients):
        client = http.client.HTTPConnection(*scene.pick(), timeout=PATIENCE)
        try:
            client.request("GET", "/")
            waiting.append(client)
        except OSError as error:
            failures[repr(error)] += 1
    (pod,) = until(scene.app_pods, "pod")
    scene.unready.clear()
    answered = 0
    for client in waiting:
        try:
            answered += client.getresponse().read().decode().startswith(pod.name)
        except (OSError, http.client.HTTPException) as error:
            failures[repr(error)] += 1
        client.close()
    took = round(time.monotonic() - (pod.ready_sent_at or 0), 2)
    return {"answered": answered, "failed": options.clients - answered, "causes": failures, "ready_to_last_s": took}


def cycles(scene: GatewayScene, options: argparse.Namespace) -> Json:
    modes = {f"app-{i}": ("wake", "count")[i % 2] for i in range(SERVICES_IN_CYCLES)}
    for name, mode in modes.items():
        scene.app(name)
        scene.scaled_object(connections(name, mode=mode), name=name, cooldownPeriod=1)
    for name in modes:
        scene.sleeps(name)

    def pause() -> float:
        """Short runs of requests. A long pause may end at any step of the way down, or after it."""
        return random.expovariate(20) if random.random() < 0.8 else random.uniform(0, 6)

    def request(name: str) -> None:
        ip, port = scene.pick(name)
        try:
            get(ip, port)
        except (OSError, http.client.HTTPException) as error:
            way = "through a gateway" if ip in scene.gateway_ips() else "straight to a pod"
            raise ConnectionError(f"{way}: {error}") from error

    def sleeps_that_ended() -> int:
        return sum(scene.history.counts(name)[1:-1].count(0) for name in modes)

    with contextlib.ExitStack() as running:
        traffic = {name: running.enter_context(Traffic(partial(request, name), pause)) for name in modes}
        within = PATIENCE + 10 * options.sleeps
        until(lambda: bool(sleeps_that_ended() >= options.sleeps), f"{options.sleeps} sleeps", within)
    causes = Counter(f"{modes[name]}: {failure}" for name in modes for failure in traffic[name].failures)
    return {
        "services": len(modes),
        "sleeps_and_wakes": sleeps_that_ended(),
        "pre_stop_s": options.pre_stop,
        "answered": sum(client.answered for client in traffic.values()),
        "failed": causes.total(),
        "causes": causes,
    }


def fleet(scene: GatewayScene, options: argparse.Namespace) -> Json:
    settle, seconds = 15, 20
    controller = scene.controller.process.pid
    gateways = [p.container.instance.process.pid for p in scene.gateways() if isinstance(p.container, Gateway)]
    empty, began = rss_mib(controller), time.monotonic()
    create_idle_services(scene, [f"app-{i}" for i in range(options.services)])
    all_asleep = time.monotonic() - began

    def requests() -> int:
        made = scene.home.requests() + scene.cluster.requests_by(scene.home.namespace, "gateway")
        return sum(r["verb"] != "watch" and r.get("objectRef", {}).get("resource") != "leases" for r in made)

    time.sleep(settle)
    earlier, cpu = requests(), cpu_seconds(controller)
    time.sleep(seconds)
    return {
        "services": options.services,
        "all_asleep_s": round(all_asleep, 1),
        "api_requests_to_set_up": earlier,
        "controller_cpu_s_per_min": round((cpu_seconds(controller) - cpu) * 60 / seconds, 3),
        "api_requests_per_min": round((requests() - earlier) * 60 / seconds),
        "controller_empty_rss_mib": empty,
        "controller_rss_mib": rss_mib(controller),
        "gateway_rss_mib": max(map(rss_mib, gateways)),
    }


if __name__ == "__main__":
    main()
