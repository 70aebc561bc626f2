"""A scale-in spares Celery's busy workers on RabbitMQ, and any consumer with an unacknowledged message."""

import contextlib
import sys

import pytest

from support.frameworks import TOMORROW, Celery, NewCelery, scaler
from support.manifests import workload
from support.servers.rabbitmq import PASSWORD
from support.wait import reaches, stays, until
from support.workers import shell_workload

# Twice the cooldown and the grace period together.
OUTLIVES = 4
CELERY_RIGHTS = {
    "configure": r"\.reply\.celery\.pidbox$",
    "write": r"^celery\.pidbox$",
    "read": r"\.reply\.celery\.pidbox$",
}
NO_RIGHTS = {"configure": "^$", "write": "^$", "read": "^$"}

# Acknowledges nothing, and is known only by its connection.
CONSUMER = """
import os, sys, pika
channel = pika.BlockingConnection(pika.URLParameters(sys.argv[1])).channel()
channel.basic_consume("jobs", lambda *_: open(sys.argv[2], "a").write(os.environ["POD"]))
channel.start_consuming()
"""


@pytest.fixture
def celery(bed, rabbitmq):
    with contextlib.ExitStack() as apps:
        yield lambda kind=Celery, **options: apps.enter_context(kind(bed, rabbitmq.url(), **options))


def url_with(rabbitmq, rights, scheme="amqp"):
    user = rabbitmq.add_user(PASSWORD)
    rabbitmq.api("PUT", "permissions", rabbitmq.vhost, user, body=rights)
    return rabbitmq.url(scheme, f"{user}:{PASSWORD}@")


def two_replicas(rabbitmq):
    """A trigger that asks for two replicas until the queue `extra` is purged."""
    rabbitmq.put(2, "extra")
    return rabbitmq.trigger("extra", value="1")


def consumers(rabbitmq, queue):
    with rabbitmq.channel() as channel:
        return channel.queue_declare(queue, passive=True).method.consumer_count


@pytest.mark.parametrize(
    ("kind", "trigger_type", "flags"),
    [(Celery, "celery", []), (NewCelery, "rabbitmq", []), (NewCelery, "celery", ["--hostname=celery@$(POD)"])],
)
def test_a_long_task_survives_and_the_idle_replica_goes(rabbitmq, celery, start, kind, trigger_type, flags):
    app, url = celery(kind, flags=flags), url_with(rabbitmq, CELERY_RIGHTS)
    trigger = app.trigger(brokerUrl=url) if trigger_type == "celery" else rabbitmq.trigger("celery", host=url)
    scaling = start(app.deployment(), scaler(trigger, two_replicas(rabbitmq)))
    reaches(2, lambda: len(app.workers()))
    job = app.occupy("worker-1")
    busy = {"worker-1": app.workers()["worker-1"]}
    rabbitmq.channel().queue_purge("extra")
    reaches(busy, app.workers)
    stays([2, 1], scaling.counts, OUTLIVES)
    assert scaling.row()["triggers"][0]["metrics"][0]["value"] == (1 if trigger_type == "celery" else 0)
    app.finish(job)
    scaling.rests()
    assert app.jobs("started") == app.jobs("finished")


def test_a_solo_worker_that_is_too_busy_to_answer_is_spared_but_another_programs_consumer_is_not(
    rabbitmq, celery, start
):
    app = celery(queue="mail", flags=["--pool=solo"])
    app.add("long")
    rabbitmq.put(0, "foreign")
    rabbitmq.channel().basic_consume("foreign", print)
    scaling = start(app.deployment(), scaler(rabbitmq.trigger("mail"), rabbitmq.trigger("foreign")))
    app.starts("long")
    reaches(("Busy", 1), scaling.state)
    stays([1], scaling.counts, OUTLIVES)
    app.finish("long")
    scaling.rests()
    assert (app.jobs("started"), consumers(rabbitmq, "foreign")) == (["long"], 1)


def test_a_solo_worker_is_still_spared_once_the_broker_has_cut_it_off(rabbitmq, celery, start):
    app = celery(flags=["--pool=solo"])
    app.add("long")
    scaling = start(app.deployment(), scaler(rabbitmq.trigger("celery"), maxReplicaCount=1))
    app.starts("long")
    reaches(0, lambda: consumers(rabbitmq, "celery"))
    # The broker may put the task back, and that message would hold the worker by itself.
    rabbitmq.channel().queue_purge("celery")
    stays([1], scaling.counts, OUTLIVES)
    app.finish("long")
    scaling.rests()


def test_tasks_for_tomorrow_hold_no_worker_and_one_for_soon_runs(rabbitmq, celery, start):
    app = celery()
    scaling = start(app.deployment(), scaler(app.trigger(wakeAhead="1s"), maxReplicaCount=1))
    scaling.rests()
    # So many that the worker's list of them fills several frames.
    app.add(*(f"tomorrow-{number}" for number in range(40)), delay=TOMORROW)
    until(app.workers, "worker")
    scaling.rests()
    reaches(40, lambda: rabbitmq.channel().queue_declare("celery", passive=True).method.message_count)
    stays(("Idle", 0), scaling.state, OUTLIVES)
    app.add("soon", delay=12, seconds=0)
    app.finishes("soon")
    scaling.rests()
    stays(("Idle", 0), scaling.state)
    assert app.jobs("started") == ["soon"]


def test_without_rights_a_rabbitmq_trigger_says_so_only_where_there_is_celery(rabbitmq, celery, start):
    app, url = celery(), url_with(rabbitmq, NO_RIGHTS)
    rabbitmq.channel().queue_declare("celery", durable=True)
    other = shell_workload(name="other", replicas=1), scaler(rabbitmq.trigger("celery", host=url), name="other")
    scaling = start(app.deployment(), scaler(rabbitmq.trigger("celery", host=url)), *other)
    scaling.rests()
    reaches("Idle", lambda: scaling.live.get("objects/ScaledObject/default/other")["sizing"])
    assert scaling.run.logs(msg="cannot see which workers are busy") == []
    app.add("endless")
    app.starts("endless")
    scaling.rests()
    (warning,) = scaling.run.logs(msg="cannot see which workers are busy", object="default.worker")
    assert "ACCESS_REFUSED - access to queue '*.reply.celery.pidbox'" in warning["cause"]


@pytest.mark.parametrize("sight", ["one queue", "pattern", "no channels"])
def test_the_management_api_shows_which_consumer_has_a_message(bed, rabbitmq, start, sight):
    rabbitmq.put(0)
    taken = bed.write("taken", "")
    pod_name = {"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}
    command = [sys.executable, "-c", CONSUMER, rabbitmq.url(), str(taken)]
    options = {
        "one queue": {},
        "pattern": {"queueName": "^jo", "useRegex": "true"},
        "no channels": {"host": url_with(rabbitmq, NO_RIGHTS, "http")},
    }
    trigger = rabbitmq.trigger(scheme="http", excludeUnacknowledged="true", **options[sight])
    scaling = start(workload("worker", 0, command=command, env=[pod_name]), scaler(trigger, two_replicas(rabbitmq)))
    reaches(2, lambda: consumers(rabbitmq, "jobs"))
    rabbitmq.put(1)
    pod = until(taken.read_text, "delivery")

    def unacknowledged():
        channels = rabbitmq.api("GET", "vhosts", rabbitmq.vhost, "channels")
        queue = rabbitmq.api("GET", "queues", rabbitmq.vhost, "jobs")
        return queue.get("messages_unacknowledged"), sum(one.get("messages_unacknowledged", 0) for one in channels)

    reaches((1, 1), unacknowledged)
    rabbitmq.channel().queue_purge("extra")
    kept = 2 if sight == "no channels" else 1
    reaches(("Busy", kept), scaling.state)
    stays(("Busy", kept), scaling.state, OUTLIVES)
    assert (taken.read_text(), consumers(rabbitmq, "jobs")) == (pod, kept)
    rabbitmq.channel().queue_delete("jobs")
    rabbitmq.put(0)
    scaling.rests()
