"""Time from a push on an empty Redis list to the first Job, on a real API server.

Each trial is its own idle ScaledJob, and trials start at random moments. `floor` is one bare create of the same Job,
seen through the same watch: no autoscaler can be faster. Then two bursts of 500 Jobs follow. During one, a push makes
a ScaledObject write to /scale, and during the other a bare write is made.
"""

import contextlib
import json
import random
import statistics
import threading
import time
from collections.abc import Callable, Iterator

from stage import Sightings, create_idle_deployment, elapsed, new_parser, positive, stage
from support.jobs import scaled_job
from support.kube_api import Json, collection
from support.scene import Scene
from support.wait import NOT_YET, until

BURST = 500
WRITES_IN_A_BURST = 9
# Suspended Jobs make no pods, which would load the machine and blur the next trial.
SUSPENDED = {"suspend": True}


class JobSightings:
    """When each Job appears, by the name of its ScaledJob, or by its own."""

    def __init__(self, scene: Scene) -> None:
        self.times: dict[str, list[float]] = {}
        changes = scene.cluster.watch(collection("batch/v1", "Job", scene.namespace))
        threading.Thread(target=self._observe, args=[changes], daemon=True).start()

    def wait_for(self, name: str, jobs: int) -> float:
        """When that many had been seen."""
        until(lambda: len(self.times.get(name, [])) >= jobs, f"{jobs} Jobs of {name}", within=120)
        return self.times[name][jobs - 1]

    def _observe(self, changes: Iterator[tuple[str, Json]]) -> None:
        with contextlib.suppress(*NOT_YET):  # The watch breaks off when the cluster stops.
            for change, job in changes:
                now, metadata = time.monotonic(), job["metadata"]
                if change == "ADDED":
                    owner = metadata["labels"].get("scaledjob.keda.sh/name", metadata["name"])
                    self.times.setdefault(owner, []).append(now)


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--trials", type=positive, default=9)
    options = parser.parse_args()
    with stage(options) as scene:
        jobs = JobSightings(scene)
        print(json.dumps(measure_first_job(scene, jobs, options.trials) | measure_bursts(scene, jobs)))


def create_idle_scaled_jobs(scene: Scene, names: list[str]) -> Json:
    """Returns the spec of their Jobs."""
    for name in names:
        manifest = scaled_job(scene.list_trigger(name, listLength="1"), name, job=SUSPENDED, maxReplicaCount=BURST)
        scene.create(manifest)
    for name in names:
        scene.shows("Ready", "True", "ScaledJob", name)
    return dict(manifest["spec"]["jobTargetRef"])


def measure_first_job(scene: Scene, jobs: JobSightings, count: int) -> dict[str, float]:
    trials = [f"trial-{i}" for i in range(count)]
    floors = [f"floor-{i}" for i in range(count)]
    bare = {"apiVersion": "batch/v1", "kind": "Job", "spec": create_idle_scaled_jobs(scene, trials)}
    began: dict[str, float] = {}
    for trial, floor in zip(trials, floors, strict=True):
        time.sleep(random.uniform(0.2, 0.4))
        began[floor] = time.monotonic()
        scene.create(bare | {"metadata": {"name": floor}})
        time.sleep(random.uniform(0.2, 1.2))
        began[trial] = time.monotonic()
        scene.redis.put(scene.key(trial), 1)
    seen = {name: jobs.wait_for(name, 1) for name in began}
    floor_s, first_job_s = (statistics.median(elapsed(names, began, seen)) for names in (floors, trials))
    return {
        "floor_s": round(floor_s, 4),
        "first_job_s": round(first_job_s, 4),
        "first_job_worst_s": max(elapsed(trials, began, seen)),
        "times_floor": round(first_job_s / floor_s, 2),
    }


def measure_bursts(scene: Scene, jobs: JobSightings) -> dict[str, float]:
    """Each kind of write is made several times during one burst, and the median is given."""
    scaled, bare = ([f"{kind}-{i}" for i in range(WRITES_IN_A_BURST)] for kind in ("scaled", "bare"))
    for name in scaled + bare:
        create_idle_deployment(scene, name)
    for name in scaled:
        scene.scaled_object(scene.list_trigger(name), name=name)
        scene.shows("Ready", "True", "ScaledObject", name)
    create_idle_scaled_jobs(scene, ["burst-scaled", "burst-bare"])
    replicas = Sightings(scene, 1)

    def during_burst(burst: str, names: list[str], write: Callable[[str], object]) -> tuple[float, float]:
        """The seconds until a write is seen, and until the last Job is."""
        time.sleep(5)
        pushed = time.monotonic()
        scene.redis.put(scene.key(burst), BURST)
        jobs.wait_for(burst, 1)
        began = {}
        for name in names:
            time.sleep(0.1)
            began[name] = time.monotonic()
            write(name)
        replicas.wait_for(names)
        ended = jobs.wait_for(burst, BURST)
        if ended < max(began.values()):
            raise RuntimeError("the burst was over before the last write began")
        return statistics.median(elapsed(names, began, replicas.first)), round(ended - pushed, 4)

    def write_directly(name: str) -> None:
        scene.cluster.call("PATCH", f"{scene.path('apps/v1', 'Deployment', name)}/scale", {"spec": {"replicas": 1}})

    write_s, all_jobs_s = during_burst("burst-scaled", scaled, lambda name: scene.redis.put(scene.key(name), 1))
    bare_s, _ = during_burst("burst-bare", bare, write_directly)
    return {"all_jobs_s": all_jobs_s, "scale_write_during_burst_s": write_s, "bare_write_during_burst_s": bare_s}


if __name__ == "__main__":
    main()
