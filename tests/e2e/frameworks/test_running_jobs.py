"""A scale-in spares the worker that runs a job, however long the job takes."""

import re

import pytest

from support.frameworks import FRAMEWORKS, NEW_RELEASES, App, BullMq, Celery, NewCelery, Rq, Sidekiq, scaler
from support.servers.redis import RedisServer
from support.wait import reaches, stays, until

# Twice the cooldown and the grace period together.
OUTLIVES = 4


def holds(scaling, replicas):
    __tracebackhide__ = True
    reaches(("Busy", replicas), scaling.state)
    stays(replicas, lambda: scaling.row()["current"], OUTLIVES)


@pytest.mark.parametrize("kind", FRAMEWORKS + NEW_RELEASES)
def test_a_job_outlives_the_cooldown_and_the_grace_period(open_app, start, kind):
    app = open_app(kind)
    scaling = start(app.deployment(), scaler(app.trigger(), pollingInterval=600))
    scaling.rests()
    app.add("long")
    app.starts("long")
    stays([1], scaling.counts, OUTLIVES)
    app.finish("long")
    scaling.rests()
    assert (app.jobs("started"), scaling.counts()) == (["long"], [1, 0])


@pytest.mark.parametrize("kind", FRAMEWORKS + NEW_RELEASES)
def test_an_unchanged_redis_trigger_keeps_its_count_and_spares_the_job(open_app, start, kind):
    app = open_app(kind)
    scaling = start(app.deployment(), scaler(app.list_trigger()))
    app.add("long")
    app.starts("long")
    holds(scaling, 1)
    assert scaling.reading() == 0
    app.finish("long")
    scaling.rests()
    assert (app.jobs("started"), scaling.counts()) == (["long"], [1, 0])


@pytest.fixture
def pair(broker, start):
    """Starts two replicas, which a second trigger asks for until the list `extra` is emptied."""

    def pair(app):
        broker.set_length("extra", 2)
        scaling = start(app.deployment(), scaler(app.trigger(), broker.trigger("extra", listLength="1")))
        reaches(2, lambda: len(app.workers()))
        return scaling

    return pair


@pytest.mark.parametrize("kind", FRAMEWORKS + NEW_RELEASES)
def test_from_two_to_one_the_idle_replica_goes_whether_it_is_older_or_newer(broker, open_app, pair, kind):
    app = open_app(kind)
    scaling = pair(app)
    job = app.occupy("worker-1")
    busy = {"worker-1": app.workers()["worker-1"]}
    broker.set_length("extra", 0)
    reaches(busy, app.workers)

    # The replica that now starts is the newer one.
    broker.set_length("extra", 2)
    reaches(2, lambda: len(app.workers()))
    broker.set_length("extra", 0)
    reaches(busy, app.workers)
    app.finish(job)
    assert app.jobs("started") == app.jobs("finished")
    assert scaling.counts()[:4] == [2, 1, 2, 1]


def test_a_job_of_an_unnamed_bullmq_worker_keeps_both_replicas(broker, open_app, pair):
    app = open_app(BullMq, named=False)
    scaling = pair(app)
    job = app.occupy("worker-1")
    broker.set_length("extra", 0)
    holds(scaling, 2)
    assert "does not tell in which replica" in scaling.explain()
    app.finish(job)
    scaling.rests()


def test_tasks_that_celery_has_prefetched_count_and_are_not_stranded(broker, open_app, start, count):
    app, tasks = open_app(Celery), ["a", "b", "c", "d"]
    app.add(*tasks)
    scaling = start(app.deployment(), scaler(app.list_trigger()))
    app.starts("a")
    reaches((0, 3), lambda: (broker.call("LLEN", "celery"), broker.call("HLEN", "unacked")))
    assert count(app.trigger(), app.list_trigger()) == [4, 0]
    holds(scaling, 1)
    app.finish(*tasks)
    scaling.rests()
    assert (app.jobs("started"), broker.call("HLEN", "unacked")) == (tasks, 0)


@pytest.mark.parametrize("kind", [Celery, NewCelery])
def test_a_solo_celery_worker_that_is_too_busy_to_answer_is_spared(open_app, start, kind):
    app = open_app(kind, flags=["--pool=solo"])
    scaling = start(app.deployment(), scaler(app.trigger()))
    app.add("long")
    app.starts("long")
    stays([1], scaling.counts, 2 * OUTLIVES)
    app.finish("long")
    scaling.rests()
    assert app.jobs("started") == ["long"]


def test_a_solo_celery_worker_on_a_queue_of_its_own_is_spared_under_a_redis_trigger(open_app, start):
    app = open_app(Celery, queue="video", flags=["--pool=solo"], task_default_queue="celery", task_queues=["video"])
    scaling = start(app.deployment(), scaler(app.list_trigger()))
    app.add("long")
    app.starts("long")
    holds(scaling, 1)
    app.finish("long")
    scaling.rests()


@pytest.mark.parametrize("trigger", [App.trigger, App.list_trigger])
def test_a_celery_task_is_spared_while_redis_restarts_and_forgets_everything(bed, broker, open_app, start, trigger):
    app = open_app(Celery)
    scaling = start(app.deployment(), scaler(trigger(app)))
    app.add("long")
    app.starts("long")
    stays([1], scaling.counts)
    broker.process.kill()
    # The worker waits longer with each failed attempt, so spate is back before it.
    stays([1], scaling.counts)
    restarted = RedisServer(bed, port=broker.port)
    until(lambda: restarted.call("PUBSUB", "NUMPAT"), "return of the worker")
    stays([1], scaling.counts)
    app.finish("long")
    scaling.rests()


@pytest.mark.parametrize("kind", [Celery, Sidekiq, Rq])
def test_a_worker_is_spared_for_a_job_from_a_queue_that_no_trigger_names(open_app, start, kind):
    app = open_app(kind, other_queues=["mail"])
    scaling = start(app.deployment(), scaler(app.trigger()))
    app.add("first")
    app.starts("first")
    app.add("letter", queue="mail")
    app.finish("first")
    app.starts("letter")
    holds(scaling, 1)
    app.finish("letter")
    scaling.rests()


@pytest.mark.parametrize("kind", [Celery, Rq])
@pytest.mark.parametrize("trigger", [App.trigger, App.list_trigger])
def test_a_job_that_arrives_just_after_a_scale_in_is_not_lost_to_the_leaving_worker(
    broker, open_app, start, kind, trigger
):
    # These workers leave their blocking pop open for up to a second after SIGTERM, and drop what it returns.
    app = open_app(kind)
    scaling = start(app.deployment(grace=5), scaler(trigger(app)))
    app.add("first", seconds=0)
    app.finishes("first")
    until(lambda: "cmdstat_client|unblock" in broker.call("INFO", "commandstats"), "end of the pop")
    app.add("late", seconds=0)
    app.finishes("late")
    scaling.rests()
    assert app.jobs("started") == ["first", "late"]


def test_explain_shows_the_hold_and_its_bound(open_app, start):
    app = open_app(Rq)
    scaling = start(app.deployment(), scaler(app.list_trigger()))
    app.add("long")
    app.starts("long")
    bound = r"Busy: worker-0 is at work.* In (23 h 5\d min|24 h|1 d)[^.]* the hold ends.*spate.sh/max-hold"
    until(lambda: re.search(bound, scaling.explain()), "bound of a day")


@pytest.mark.parametrize(("max_hold", "was_held"), [("3s", True), ("0s", False)])
def test_max_hold_ends_a_hold(open_app, start, max_hold, was_held):
    app = open_app(Rq)
    scaling = start(app.deployment(), scaler(app.list_trigger(), max_hold=max_hold))
    app.add("endless")
    app.starts("endless")
    scaling.rests()
    reaches({}, app.workers)
    assert app.jobs("finished") == []
    assert ("held it for as long as they may" in scaling.run.logs(msg="scaled", to=0)[0]["reason"]) == was_held
