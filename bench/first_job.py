#!/usr/bin/python3
"""Time from a push on an empty Redis list to the first Job, on a real API server.

Each trial is its own idle ScaledJob, and trials start at random moments. `floor` is one bare create of the same Job,
seen through the same watch: no autoscaler can be faster.
"""

import argparse
import json
import os
import random
import statistics
import sys
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/e2e"))

from support.jobs import scaled_job
from support.kube_api import collection
from support.run import Run
from support.scene import Scene
from support.servers.kubernetes import ControlPlane
from support.servers.redis import RedisServer
from support.spate import ROOT, Spate
from support.wait import until

# Suspended Jobs make no pods, which would load the machine and blur the next trial.
SUSPENDED = {"suspend": True}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--spate", type=Path, default=ROOT / "build/spate", metavar="BINARY")
    parser.add_argument("--trials", type=int, default=15)
    parser.add_argument("--items", type=int, default=1, help="pushed at once in each trial, at one Job an item")
    options = parser.parse_args()
    os.environ["SPATE"] = str(options.spate.resolve())
    run = Run.begin()
    try:
        bed = run.new_bed("first-job")
        scene = Scene(ControlPlane(bed), RedisServer(bed), Spate(bed))
        scene.start_spate()
        print(json.dumps(measure(scene, options.trials, options.items)))
        bed.close()
    finally:
        run.leave()


def watch_jobs(scene: Scene) -> dict[str, list[float]]:
    """When each Job appears, by the name of its ScaledJob, or by its own."""
    seen: dict[str, list[float]] = {}
    changes = scene.cluster.watch(collection("batch/v1", "Job", scene.namespace))

    def observe() -> None:
        for change, job in changes:
            now, metadata = time.monotonic(), job["metadata"]
            if change == "ADDED":
                seen.setdefault(metadata["labels"].get("scaledjob.keda.sh/name", metadata["name"]), []).append(now)

    threading.Thread(target=observe, daemon=True).start()
    return seen


def measure(scene: Scene, count: int, items: int) -> dict[str, float]:
    trials = [f"trial-{i}" for i in range(count)]
    floors = [f"floor-{i}" for i in range(count)]
    for name in trials:
        manifest = scaled_job(scene.list_trigger(name, listLength="1"), name, job=SUSPENDED, maxReplicaCount=items)
        scene.create(manifest)
    for name in trials:
        scene.shows("Ready", "True", "ScaledJob", name)
    bare = {"apiVersion": "batch/v1", "kind": "Job", "spec": manifest["spec"]["jobTargetRef"]}
    seen = watch_jobs(scene)
    began: dict[str, float] = {}

    def wait_for(name: str, jobs: int) -> None:
        until(lambda: len(seen.get(name, [])) == jobs, f"{jobs} Jobs of {name}")

    for trial, floor in zip(trials, floors, strict=True):
        time.sleep(random.uniform(1, 3))
        began[floor] = time.monotonic()
        scene.create(bare | {"metadata": {"name": floor}})
        wait_for(floor, 1)
        time.sleep(random.uniform(1, 3))
        began[trial] = time.monotonic()
        scene.redis.call("RPUSH", scene.key(trial), *["x"] * items)
        wait_for(trial, items)

    def seconds(names: list[str], index: int) -> list[float]:
        return [round(seen[name][index] - began[name], 4) for name in names]

    floor_s, first_job_s = statistics.median(seconds(floors, 0)), statistics.median(seconds(trials, 0))
    return {
        "floor_s": round(floor_s, 4),
        "first_job_s": round(first_job_s, 4),
        "first_job_worst_s": max(seconds(trials, 0)),
        "times_floor": round(first_job_s / floor_s, 2),
        "all_jobs_s": round(statistics.median(seconds(trials, -1)), 4),
    }


if __name__ == "__main__":
    main()
