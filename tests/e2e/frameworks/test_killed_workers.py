"""What a killed worker leaves in Redis wakes a worker that can recover it, and holds none for ever."""

import os
import signal
import time

import pytest

from support.frameworks import BullMq, Celery, NewBullMq, NewCelery, NewRq, Rq, Sidekiq, scaler
from support.reaper import is_running
from support.wait import reaches, stays, until


def strand(app, noticed=lambda: True):
    """Kills a worker in the middle of a job, which will end at once when it is next started."""
    worker = app.start_worker("killed")
    app.add("stranded")
    pid = app.starts("stranded").pid
    until(noticed, "record of the job")
    worker.kill()
    if is_running(pid):  # RQ runs a job in a process group of its own.
        os.kill(pid, signal.SIGKILL)
    reaches(False, lambda: is_running(pid))
    app.release("stranded")


def backdate(broker, key, seconds_ago):
    (member,) = broker.call("ZRANGE", key, 0, -1)
    broker.call("ZADD", key, time.time() - seconds_ago, member)


def recovers(app, scaling):
    __tracebackhide__ = True
    app.finishes("stranded")
    scaling.rests()
    assert [entry.pod for entry in app.entries("started")] == ["killed", "worker-0"]


@pytest.mark.parametrize("kind", [Celery, NewCelery])
def test_celery_recovers_a_task_after_the_visibility_timeout(broker, open_app, start, kind):
    app = open_app(kind, task_acks_late=True, broker_transport_options={"visibility_timeout": 600})
    strand(app)
    backdate(broker, "unacked_index", 601)
    recovers(app, start(app.deployment(), scaler(app.trigger(visibilityTimeout="10m"))))


@pytest.mark.parametrize("kind", [BullMq, NewBullMq])
def test_bullmq_recovers_a_job_whose_lock_has_expired(broker, open_app, start, kind):
    app = open_app(kind, stalledInterval=1000)
    strand(app)
    assert broker.call("DEL", "bull:jobs:stranded:lock") == 1
    recovers(app, start(app.deployment(), scaler(app.trigger())))


@pytest.mark.parametrize("kind", [Rq, NewRq])
def test_rq_recovers_a_job_once_a_worker_may_clean_the_registry(broker, open_app, start, kind):
    app = open_app(kind)
    strand(app)
    backdate(broker, "rq:wip:default", 1)
    # RQ 1 holds this lock for 15 minutes after a worker starts, and RQ 2 only while it cleans.
    broker.call("SET", "rq:clean_registries:default", 1, "EX", 899)
    scaling = start(app.deployment(), scaler(app.trigger(), pollingInterval=600))
    scaling.rests()
    stays([], scaling.counts, 1)
    broker.call("PEXPIRE", "rq:clean_registries:default", 500)
    recovers(app, scaling)


def test_a_killed_sidekiq_process_counts_only_until_its_record_expires(broker, open_app, start):
    def busy_processes():
        return [name for name in broker.call("SMEMBERS", "processes") if broker.call("HGET", name, "busy") == "1"]

    # Sidekiq keeps no copy of a running job, so there is nothing to recover.
    app = open_app(Sidekiq)
    strand(app, noticed=busy_processes)
    scaling = start(app.deployment(), scaler(app.trigger(), pollingInterval=600))
    reaches(1, scaling.reading)
    broker.call("PEXPIRE", *busy_processes(), 1)
    scaling.rests()
