"""Real Celery, Sidekiq, BullMQ and RQ apps, whose programs are in `job_apps/`.

    with Celery(bed, "redis://127.0.0.1:6379") as app:
        spate.run(bed.write("app.yaml", as_yaml(app.deployment(), scaler(app.trigger()))))
        app.add("report")
        app.starts("report")
        app.finish("report")

Workers append what they do to a journal file, so the record depends on no broker. A job ends when the test releases
it, by making a file. Jobs are added by a producer process, which takes orders as lines of JSON on its input.
"""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

from .bed import Bed, Process, environment
from .manifests import QUICK_DOWN, Json, keda_object, workload
from .reaper import is_running
from .wait import until

PROGRAMS = Path(__file__).with_name("job_apps")
NEW_PYTHON = "conda/celery-5.6-rq-2/bin/python"
TOMORROW = 24 * 3600


def installed(folder: str) -> Path:
    """Where `scripts/install` put a package."""
    return Path(os.environ["SPATE_CACHE"]) / folder


def node_path(bullmq: int) -> str:
    return ":".join(str(installed(f"npm/{name}/lib/node_modules")) for name in (f"bullmq-{bullmq}", "ioredis-6"))


def scaler(*triggers: Json, name: str = "worker", max_hold: str | None = None, **spec: Any) -> Json:
    """A ScaledObject that would remove a replica within a second of its trigger's last job."""
    basics = {"scaleTargetRef": {"name": name}, "cooldownPeriod": 1, "maxReplicaCount": 2, "advanced": QUICK_DOWN}
    metadata = {"annotations": {"spate.sh/max-hold": max_hold}} if max_hold else {}
    return keda_object("ScaledObject", name, basics | {"triggers": list(triggers)} | spec, **metadata)


class Entry(NamedTuple):
    """A line of the journal. `event` is a worker's "ready", or a job's "started", "finished" or "failed"."""

    event: str
    job: str
    pod: str
    pid: int
    time: float


class App:
    """A framework's producer and workers, on the broker at `url`. A worker runs one job at a time, by default.

    `settings` are the framework's own: Celery's configuration, Sidekiq's Redis options, or a BullMQ or RQ Worker's
    options. `flags` go on a worker's command line. Workers serve `queue`, and `other_queues` too.
    """

    type: str
    default_queue: str
    list_format: str

    def __init__(
        self,
        bed: Bed,
        url: str,
        queue: str | None = None,
        other_queues: Sequence[str] = (),
        flags: Sequence[str] = (),
        **settings: Any,
    ) -> None:
        self.bed, self.url, self.flags = bed, url, list(flags)
        self.queue = queue or self.default_queue
        self.queues = [self.queue, *other_queues]
        self.list_name = self.list_format.format(self.queue)
        self._journal = bed.write(f"{type(self).__name__}-{self.queue}.journal", "")
        app = {"url": url, "queue": self.queue, "journal": str(self._journal), "settings": settings}
        self.env = {"APP": json.dumps(app)} | self._search_path()
        self._producer: subprocess.Popen[str] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._producer:
            self._producer.kill()
            self._producer.communicate()

    # Manifests

    def trigger(self, **metadata: str) -> Json:
        """Of the framework's own type."""
        return {"type": self.type, "metadata": self._broker() | {"queues": self.queue} | metadata}

    def list_trigger(self, **metadata: str) -> Json:
        """As a user of KEDA would write it."""
        return {"type": "redis", "metadata": self._broker() | {"listName": self.list_name} | metadata}

    def container(self) -> Json:
        pod_name = {"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}
        env = [{"name": name, "value": value} for name, value in self.env.items()]
        return {"command": self._worker_command(), "env": [pod_name, *env]}

    def deployment(self, replicas: int = 0, name: str = "worker", grace: int = 1) -> Json:
        manifest = workload(name, replicas, **self.container())
        manifest["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = grace
        return manifest

    # Acting

    def add(
        self,
        *names: str,
        queue: str | None = None,
        seconds: float | None = None,
        delay: float = 0,
        priority: int = 0,
        retry_in: int = 0,
    ) -> None:
        """Each job runs until it is released, or for `seconds`. With `retry_in`, its first attempt fails."""
        job = {"queue": queue or self.queue, "seconds": seconds, "delay": delay, "priority": priority}
        for name in names:
            self.order("add", name=name, retry_in=retry_in, **job)

    def order(self, action: str, **arguments: Any) -> None:
        """Has the producer do something, and waits until it is done. BullMQ and RQ also know "pause" and "resume"."""
        if not self._producer:
            pipe, env = subprocess.PIPE, environment(self.env)
            self._producer = subprocess.Popen(self._program(), stdin=pipe, stdout=pipe, env=env, text=True)
        assert self._producer.stdin and self._producer.stdout
        print(json.dumps([action, arguments]), file=self._producer.stdin, flush=True)
        assert "done\n" in iter(self._producer.stdout.readline, ""), f"the producer exited on {action} {arguments}"

    def release(self, *jobs: str) -> None:
        for job in jobs:
            Path(f"{self._journal}.{job}").touch()

    def finish(self, *jobs: str) -> None:
        self.release(*jobs)
        self.finishes(*jobs)

    def occupy(self, pod: str) -> str:
        """Returns a job that runs in that pod. Idle workers take turns, so it adds jobs until one lands there."""
        for _ in range(30):
            job = f"job-{len(self.entries('started'))}"
            self.add(job)
            if self.starts(job).pod == pod:
                return job
            self.finish(job)
        raise AssertionError(f"{pod} takes no job")

    def start_worker(self, pod: str) -> Process:
        """A worker that spate does not run, and that names itself as it would in a pod of this name."""
        process = self.bed.start(self.type, *self._worker_command(pod), env=self.env | {"POD": pod})
        process.wait_until(lambda: pod in self.workers(), "readiness")
        return process

    # Observing

    def entries(self, event: str) -> list[Entry]:
        lines = [line.split() for line in self._journal.read_text().split("\n")[:-1]]
        return [Entry(kind, job, pod, int(pid), float(time)) for kind, job, pod, pid, time in lines if kind == event]

    def jobs(self, event: str) -> list[str]:
        return [entry.job for entry in self.entries(event)]

    def workers(self) -> dict[str, int]:
        """The process id of each worker that became ready and still runs, by its pod's name."""
        return {entry.pod: entry.pid for entry in self.entries("ready") if is_running(entry.pid)}

    def starts(self, job: str) -> Entry:
        __tracebackhide__ = True
        return until(lambda: [entry for entry in self.entries("started") if entry.job == job], f"start of {job}")[0]

    def finishes(self, *jobs: str) -> None:
        __tracebackhide__ = True
        until(lambda: set(jobs) <= set(self.jobs("finished")), f"end of {', '.join(jobs)}")

    # What differs between frameworks

    def _broker(self) -> dict[str, str]:
        return {"address": urlsplit(self.url).netloc}

    def _search_path(self) -> dict[str, str]:
        return {"PYTHONPATH": str(PROGRAMS)}

    def _program(self) -> list[str]:
        raise NotImplementedError

    def _worker_command(self, pod: str | None = None) -> list[str]:
        return [*self._program(), "work", *self.queues, *self.flags]


class Celery(App):
    """Debian's. Under `spate run` all workers share the default node name, as they do for a user."""

    type, default_queue, list_format = "celery", "celery", "{}"

    def _python(self) -> str:
        return sys.executable

    def _broker(self) -> dict[str, str]:
        return super()._broker() if self.url.startswith("redis:") else {"brokerUrl": self.url}

    def _program(self) -> list[str]:
        return [self._python(), "-m", "celery_app"]

    def _worker_command(self, pod: str | None = None) -> list[str]:
        flags = [f"--queues={','.join(self.queues)}", "--concurrency=1", *self.flags]
        name = [f"--hostname=celery@{pod}"] if pod else []
        return [self._python(), "-m", "celery", "--app=celery_app", "worker", *flags, *name]


class NewCelery(Celery):
    def _python(self) -> str:
        return str(installed(NEW_PYTHON))


class Sidekiq(App):
    type, default_queue, list_format = "sidekiq", "default", "queue:{}"

    def _search_path(self) -> dict[str, str]:
        return {}

    def _program(self) -> list[str]:
        return ["ruby", str(PROGRAMS / "sidekiq_app.rb")]

    def _worker_command(self, pod: str | None = None) -> list[str]:
        flags = ["--concurrency=1", *(f"--queue={queue}" for queue in self.queues), *self.flags]
        # Sidekiq takes DYNO for the name of its host.
        name = ["env", f"DYNO={pod}"] if pod else []
        return [*name, "sidekiq", f"--require={PROGRAMS / 'sidekiq_app.rb'}", *flags]


class BullMq(App):
    """Two settings are the app's own: `named=False` leaves out the Worker's name, and `cluster=True`."""

    type, default_queue, list_format = "bullmq", "jobs", "bull:{}:wait"
    version = 5

    def _search_path(self) -> dict[str, str]:
        return {"NODE_PATH": node_path(self.version)}

    def _program(self) -> list[str]:
        return ["node", str(PROGRAMS / "bullmq_app.js")]


class NewBullMq(BullMq):
    version = 6


class Rq(App):
    """Debian's. Every job may be tried twice, which is what lets RQ recover a killed worker's."""

    type, default_queue, list_format = "rq", "default", "rq:queue:{}"

    def _program(self) -> list[str]:
        return [sys.executable, "-m", "rq_app"]


class NewRq(Rq):
    def _program(self) -> list[str]:
        return [str(installed(NEW_PYTHON)), "-m", "rq_app"]


FRAMEWORKS: list[type[App]] = [Celery, Sidekiq, BullMq, Rq]
NEW_RELEASES: list[type[App]] = [NewCelery, NewBullMq, NewRq]
