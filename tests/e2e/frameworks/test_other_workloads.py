"""A framework's trigger on a ScaledJob, the consumers of a Redis stream, and a list that is no framework's."""

from support.frameworks import TOMORROW, Rq, scaler
from support.jobs import scaled_job
from support.wait import reaches, stays
from support.workers import alive, runs, shell_workload


def test_a_scaled_job_gets_one_job_for_each_of_the_frameworks(open_app, start):
    app = open_app(Rq, flags=["--burst"])
    app.add("a", "b")
    app.add("tomorrow", delay=TOMORROW)
    # A Job that started early would find nothing to do.
    app.add("within-the-usual-wake-ahead", delay=29)
    app.release("within-the-usual-wake-ahead")
    scaling = start(scaled_job(app.trigger(queueLength="1"), container=app.container(), pollingInterval=1))
    assert {app.starts("a").pod, app.starts("b").pod} == {"app-1-0", "app-2-0"}
    stays([2], lambda: [record["count"] for record in scaling.run.logs(msg="created Jobs")])
    app.finish("a", "b")
    reaches(2, lambda: len(scaling.run.logs(msg="container succeeded")))


def test_a_consumer_with_a_pending_entry_is_spared(broker, start):
    broker.call("XGROUP", "CREATE", "events", "workers", 0, "MKSTREAM")
    entries = broker.put_entries("events", 2)
    trigger = broker.stream_trigger("events", consumerGroup="workers", lagCount="1")
    scaling = start(shell_workload(replicas=0), scaler(trigger, pollingInterval=1))
    replicas = runs(scaling.run, 2)
    broker.call("XREADGROUP", "GROUP", "workers", "worker-1", "STREAMS", "events", ">")
    busy = {"worker-1": replicas["worker-1"]}
    reaches(busy, lambda: alive(scaling.run))
    reaches(("Busy", 1), scaling.state)
    stays(busy, lambda: alive(scaling.run))
    broker.call("XACK", "events", "workers", *entries)
    scaling.rests()


def test_an_entry_that_was_pending_before_the_replica_started_holds_nothing(broker, start):
    broker.call("XGROUP", "CREATE", "events", "workers", 0, "MKSTREAM")
    (entry,) = broker.put_entries("events", 1)
    broker.call("XREADGROUP", "GROUP", "workers", "worker-0", "STREAMS", "events", ">")
    broker.call("XCLAIM", "events", "workers", "worker-0", 0, entry, "IDLE", 600_000)
    broker.put_entries("events", 1)
    trigger = broker.stream_trigger("events", consumerGroup="workers", lagCount="1")
    scaling = start(shell_workload(replicas=0), scaler(trigger, pollingInterval=1))
    runs(scaling.run, 1)
    broker.call("XREADGROUP", "GROUP", "workers", "worker-0", "NOACK", "STREAMS", "events", ">")
    scaling.rests()


def test_a_list_that_only_looks_like_bullmqs_scales_in(broker, start):
    broker.call("SET", "app:jobs:meta", "another program's")
    broker.set_length("app:jobs:wait", 1)
    scaling = start(shell_workload(replicas=0), scaler(broker.trigger("app:jobs:wait")))
    runs(scaling.run, 1)
    broker.set_length("app:jobs:wait", 0)
    scaling.rests()
