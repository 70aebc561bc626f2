"""Jobs that are not in the plain list: scheduled, retried, prioritised, or in a paused queue."""

import pytest

from support.frameworks import (
    FRAMEWORKS,
    NEW_RELEASES,
    TOMORROW,
    BullMq,
    Celery,
    NewBullMq,
    Rq,
    scaler,
)
from support.wait import reaches, stays, until


@pytest.mark.parametrize("kind", FRAMEWORKS + NEW_RELEASES)
def test_a_scheduled_job_runs_from_zero_and_tomorrows_holds_nothing(open_app, start, kind):
    app = open_app(kind)
    scaling = start(app.deployment(), scaler(app.trigger(wakeAhead="2s"), pollingInterval=600))
    app.add("tomorrow", delay=TOMORROW)
    scaling.rests()
    app.add("soon", delay=4, seconds=0)
    app.finishes("soon")
    scaling.rests()
    stays([1, 0], scaling.counts)
    assert app.jobs("started") == ["soon"]


@pytest.mark.parametrize("kind", FRAMEWORKS)
def test_a_retry_runs_from_zero(broker, open_app, start, kind):
    app = open_app(kind)
    worker = app.start_worker("earlier")
    app.add("flaky", retry_in=6, seconds=0)
    until(lambda: app.jobs("failed"), "first attempt")
    if kind is Celery:  # Its worker takes the retry at once, and could drop it if that came after the signal.
        reaches(1, lambda: broker.call("HLEN", "unacked"))
    worker.popen.terminate()
    reaches(False, worker.is_running)
    scaling = start(app.deployment(), scaler(app.trigger(wakeAhead="1s"), pollingInterval=600))
    app.finishes("flaky")
    scaling.rests()


@pytest.mark.parametrize("kind", [Celery, BullMq])
def test_a_prioritised_job_runs_from_zero(open_app, start, kind):
    app = open_app(kind)
    scaling = start(app.deployment(), scaler(app.trigger(), pollingInterval=600))
    scaling.rests()
    app.add("urgent", priority=6, seconds=0)
    app.finishes("urgent")
    scaling.rests()


def test_a_far_eta_that_a_celery_worker_holds_counts_nothing(broker, open_app, count):
    app = open_app(Celery)
    app.start_worker("holder")
    app.add("tomorrow", delay=TOMORROW)
    app.add("soon", delay=600)
    reaches(2, lambda: broker.call("HLEN", "unacked"))
    assert count(app.trigger(), app.trigger(wakeAhead="15m")) == [0, 1]


@pytest.mark.parametrize("kind", FRAMEWORKS + NEW_RELEASES)
def test_the_count_has_every_priority_and_what_is_due_but_nothing_of_other_queues(open_app, count, kind):
    app = open_app(kind)
    app.add("a", "b")
    for priority in (3, 6, 9):
        app.add(f"priority-{priority}", priority=priority)
    app.add("soon", delay=25)
    app.add("later", delay=600)
    app.add("tomorrow", delay=TOMORROW)
    app.add("other", queue="mail")
    app.add("other-soon", queue="mail", delay=25)
    both = app.trigger(queues=f"{app.queue}, mail")
    assert count(app.trigger(), app.trigger(wakeAhead="15m"), both, app.trigger(queues="unused")) == [6, 7, 8, 0]


@pytest.mark.parametrize("kind", [BullMq, NewBullMq, Rq])
def test_a_paused_queue_counts_only_what_runs(broker, open_app, start, kind):
    app = open_app(kind)
    app.add("running")
    scaling = start(app.deployment(), scaler(app.trigger(), pollingInterval=600))
    app.starts("running")
    app.add("waiting", seconds=0)
    app.add("due", delay=1, seconds=0)
    reaches(3, scaling.reading)
    app.order("pause")
    reaches(1, scaling.reading)
    app.finish("running")
    scaling.rests()
    assert app.jobs("started") == ["running"]
    if kind is Rq:
        # A worker that finds the scheduler's lock taken tries again only after minutes, so the old one must be gone.
        until(lambda: not (scaling.row()["health"] or {}).get("draining"), "exit of the first worker")
        broker.call("DEL", "rq:scheduler-lock:default")
    app.order("resume")
    app.finishes("waiting", "due")
    scaling.rests()
