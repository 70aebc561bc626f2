"""Whether scaling in harms jobs: real workers of each framework take 500 jobs of mixed length under `spate run`.

The cooldown and the grace period are 2 s, the scale-down window is 1 s, and the longest jobs take 10 s. Jobs arrive in
bursts, each followed by a trickle and a lull. A run takes about two minutes, for each framework in each mode:

  own     the framework's own trigger type
  redis   the `redis` trigger, as a user of KEDA would write it
  off     the same with `spate.sh/max-hold: 0s`, which turns the protection off

A job that never finished is `stranded` if Redis still shows it as running, `waiting` if it is still in the queue, and
otherwise `lost`. The exit code is 1 unless every protected run finishes each job once and ends at zero replicas.

The frameworks are Debian's, and BullMQ 5. The newer releases run only if they are named.
"""

import argparse
import contextlib
import json
import os
import random
import sys
import time
from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime

from stage import new_parser
from support.bed import Bed
from support.frameworks import App, BullMq, Celery, NewBullMq, NewCelery, NewRq, Rq, Sidekiq, scaler
from support.manifests import Json, as_yaml, behavior
from support.run import Run
from support.servers.redis import Redis, RedisServer
from support.spate import Instance, Spate

JOBS, WAVES, WAVE_SECONDS, TRICKLE_SECONDS = 500, 6, 18, 8
GRACE, MAX_REPLICAS = 2, 5
# After the last arrival, a run ends once it has rested at zero replicas, or when the tail has lasted too long.
REST_SECONDS, LONGEST_TAIL = 3, 90
MODES = ["own", "redis", "off"]


@dataclass(frozen=True)
class Framework:
    app: type[App]
    # Gives a worker two jobs at a time, which RQ cannot do.
    options: Json
    # The command that counts the jobs that Redis shows as running. Sidekiq keeps none of a killed process's.
    count_running: tuple[str, str] | None


FRAMEWORKS = {
    "celery": Framework(Celery, {"flags": ["--concurrency=2"]}, ("HLEN", "unacked")),
    "sidekiq": Framework(Sidekiq, {"flags": ["--concurrency=2"]}, None),
    "bullmq": Framework(BullMq, {"concurrency": 2}, ("LLEN", "bull:jobs:active")),
    "rq": Framework(Rq, {}, ("ZCARD", "rq:wip:default")),
}
NEW_RELEASES = {
    "celery-5.6": replace(FRAMEWORKS["celery"], app=NewCelery),
    "bullmq-6": replace(FRAMEWORKS["bullmq"], app=NewBullMq),
    "rq-2": replace(FRAMEWORKS["rq"], app=NewRq),
}


@dataclass(frozen=True, order=True)
class Job:
    arrives: float
    seconds: float


def plan_jobs(rng: random.Random) -> list[Job]:
    jobs = []
    for number in range(JOBS):
        in_burst = rng.random() < 0.8
        arrives = number % WAVES * WAVE_SECONDS + (0 if in_burst else rng.uniform(0, TRICKLE_SECONDS))
        (lengths,) = rng.choices([(0.02, 0.2), (1, 3), (6, 10)], weights=[93, 4, 3])
        jobs.append(Job(arrives, rng.uniform(*lengths)))
    return sorted(jobs)


def manifests(app: App, mode: str) -> str:
    trigger = app.trigger() if mode == "own" else app.list_trigger()
    window = behavior(scaleDown={"stabilizationWindowSeconds": 1})
    limits: Json = {"cooldownPeriod": GRACE, "maxReplicaCount": MAX_REPLICAS, "advanced": window}
    return as_yaml(app.deployment(grace=GRACE), scaler(trigger, max_hold="0s" if mode == "off" else None, **limits))


def scalings(spate: Instance) -> list[tuple[float, int]]:
    """The time of each change of the replica count, and the new count."""
    return [(datetime.fromisoformat(line["time"]).timestamp(), line["to"]) for line in spate.logs(msg="scaled")]


def play(app: App, jobs: list[Job]) -> None:
    began = time.monotonic()
    for number, job in enumerate(jobs):
        time.sleep(max(0, began + job.arrives - time.monotonic()))
        app.add(f"job-{number}", seconds=job.seconds)


def wait_for_rest(spate: Instance) -> None:
    began = time.time()
    while time.time() < began + LONGEST_TAIL:
        changed_at, replicas = [(began, 0), *scalings(spate)][-1]
        if replicas == 0 and time.time() > max(changed_at, began) + REST_SECONDS:
            return
        time.sleep(0.5)


def job_figures(framework: Framework, app: App, redis: Redis) -> Json:
    finished = len(set(app.jobs("finished")))
    stranded = redis.call(*framework.count_running) if framework.count_running else 0
    waiting = redis.call("LLEN", app.list_name)
    return {
        "finished": finished,
        "lost": max(JOBS - finished - stranded - waiting, 0),
        "run_twice": sum(starts > 1 for starts in Counter(app.jobs("started")).values()),
        "stranded": stranded,
        "waiting": waiting,
    }


def replica_figures(spate: Instance) -> Json:
    changes = scalings(spate)
    steps = list(zip(changes, [*changes[1:], (time.time(), changes[-1][1])], strict=True))
    return {
        "replicas_at_end": changes[-1][1],
        "scale_ins": sum(after < before for (_, before), (_, after) in steps),
        "replica_s": round(sum(replicas * (end - start) for (start, replicas), (end, _) in steps)),
    }


def measure(bed: Bed, framework: Framework, mode: str, options: argparse.Namespace) -> Json:
    redis = RedisServer(bed)
    with framework.app(bed, f"redis://{redis.address}", **framework.options) as app:
        spate = Spate(bed).run(bed.write("app.yaml", manifests(app, mode)), *options.flag)
        play(app, plan_jobs(random.Random(options.seed)))
        wait_for_rest(spate)
        figures = job_figures(framework, app, redis) | replica_figures(spate)
        spate.stop()
        return figures


def is_clean(figures: Json) -> bool:
    return figures["finished"] == JOBS and not any(figures[k] for k in ("run_twice", "stranded", "replicas_at_end"))


def main() -> int:
    parser = new_parser(__doc__)
    known = FRAMEWORKS | NEW_RELEASES
    parser.add_argument("--framework", action="append", choices=known, help="repeatable; the first four by default")
    parser.add_argument("--mode", action="append", choices=MODES, help="repeatable; all by default")
    parser.add_argument("--seed", type=int, default=1, help="sets the jobs' lengths and arrivals")
    options = parser.parse_args()
    os.environ["SPATE"] = str(options.spate.resolve())
    run, harmed = Run.begin(), False
    try:
        for name in options.framework or FRAMEWORKS:
            for mode in options.mode or MODES:
                with contextlib.closing(run.new_bed(f"{name}-{mode}")) as bed:
                    figures = measure(bed, known[name], mode, options)
                print(json.dumps({"framework": name, "mode": mode} | figures), flush=True)
                harmed |= mode != "off" and not is_clean(figures)
    finally:
        run.leave()
    return int(harmed)


if __name__ == "__main__":
    sys.exit(main())
