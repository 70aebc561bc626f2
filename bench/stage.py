"""What the benchmarks share: their options, a cluster with spate on it, and a watch that times replicas."""

import argparse
import contextlib
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from support.bed import Bed
from support.kube_api import Json, collection
from support.manifests import workload
from support.run import Run
from support.scene import Scene
from support.servers.kubernetes import ControlPlane
from support.servers.redis import RedisServer
from support.spate import ROOT, Spate
from support.wait import NOT_YET, until


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def new_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--spate", type=Path, default=ROOT / "build/spate", metavar="BINARY")
    parser.add_argument("--flag", action="append", default=[], help="an extra flag for spate, as --flag=--pace=keda")
    return parser


@contextlib.contextmanager
def new_bed(options: argparse.Namespace) -> Iterator[Bed]:
    """A scratch folder whose processes end with it. They run the spate that the options name."""
    os.environ["SPATE"] = str(options.spate.resolve())
    with contextlib.ExitStack() as stack:
        run = Run.begin()
        stack.callback(run.leave)
        yield stack.enter_context(contextlib.closing(run.new_bed("bench")))


@contextlib.contextmanager
def stage(options: argparse.Namespace) -> Iterator[Scene]:
    """A control plane and a Redis of their own, and `spate controller` for the whole cluster.

    spate trusts the cluster's authority, so a stand-in can serve HTTPS with a certificate from it.
    """
    with new_bed(options) as bed:
        scene = Scene(ControlPlane(bed), RedisServer(bed), Spate(bed))
        trusted = bed.write("trusted/ca.crt", scene.cluster.authority.cert.read_text()).parent
        scene.start_spate(f"--ca-dir={trusted}", *options.flag, whole_cluster=True)
        yield scene


def create_idle_deployment(scene: Scene, name: str, env: list[Json] | None = None) -> None:
    """It is paused, and so makes no pods, which would load the machine and blur the next trial."""
    deployment = workload(name, 0, env=env)
    deployment["spec"]["paused"] = True
    scene.create(deployment)


class Sightings:
    """When a watch first showed each of the scene's Deployments above zero, and at the right size."""

    def __init__(self, scene: Scene, right_size: int) -> None:
        self.first: dict[str, float] = {}
        self.right: dict[str, float] = {}
        self._right_size = right_size
        changes = scene.cluster.watch(collection("apps/v1", "Deployment", scene.namespace))
        threading.Thread(target=self._observe, args=[changes], daemon=True).start()

    def wait_for(self, names: list[str]) -> None:
        until(lambda: set(names) <= self.right.keys(), f"{self._right_size} replicas in every trial", within=240)

    def _observe(self, changes: Iterator[tuple[str, Json]]) -> None:
        with contextlib.suppress(*NOT_YET):  # The watch breaks off when the cluster stops.
            for _, deployment in changes:
                now, name, replicas = time.monotonic(), deployment["metadata"]["name"], deployment["spec"]["replicas"]
                if replicas > 0:
                    self.first.setdefault(name, now)
                if replicas == self._right_size:
                    self.right.setdefault(name, now)


def elapsed(names: list[str], began: dict[str, float], ended: dict[str, float]) -> list[float]:
    return [round(ended[name] - began[name], 4) for name in names]
