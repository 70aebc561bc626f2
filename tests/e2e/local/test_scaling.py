"""A Redis list sizes a pool of processes."""

import os
import signal

import pytest

from support.live import Live
from support.manifests import behavior
from support.ports import free_port
from support.wait import reaches, stays, until
from support.workers import POLITE, STUBBORN, alive, lines, prints, queue_scaler, reloads, runs, shell_workload, starts


def test_from_zero_to_a_hundred_and_back(start, redis, queue):
    run = start(shell_workload(replicas=0), queue_scaler(redis.address, queue))
    redis.set_length(queue, 100)
    runs(run, 100)
    redis.set_length(queue, 0)
    runs(run, 0)
    assert len(starts(run)) == 100
    reaches(100, lambda: sum(line.endswith("asked to stop") for line in lines(run)))


@pytest.mark.parametrize("cooldown", [0, 300])
def test_an_idle_queue_starts_nothing(save, spate_run, redis, queue, cooldown):
    scaler = queue_scaler(redis.address, queue, cooldownPeriod=cooldown)
    run = spate_run(save(shell_workload(replicas=3), scaler), "--log-level=debug")
    reaches({"worker": "Idle"}, Live(run).states)
    stays([], lambda: run.logs(msg="process started"), seconds=6)


def test_a_count_that_is_already_right_is_started(start, redis, queue):
    redis.set_length(queue, 2)
    runs(start(shell_workload(replicas=2), queue_scaler(redis.address, queue)), 2)


def test_a_dead_source_holds_the_workloads_own_count(start, queue):
    run = start(shell_workload(replicas=2), queue_scaler(f"127.0.0.1:{free_port()}", queue))
    workers = runs(run, 2)
    stays(workers, lambda: alive(run))


def test_scale_in_takes_those_that_are_not_running_and_then_the_newest(start, redis, queue):
    env = [{"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]
    redis.set_length(queue, 4)
    manifest = shell_workload(f"[ $POD = worker-1 ] && exit 1; {POLITE}", replicas=0, env=env)
    run = start(manifest, queue_scaler(redis.address, queue))
    workers = runs(run, 3)
    until(lambda: run.logs(msg="process ended", restart_in="4 s"), "long backoff")
    redis.set_length(queue, 2)
    reaches({name: workers[name] for name in ("worker-0", "worker-2")}, lambda: alive(run))


def test_a_worker_that_ignores_sigterm_is_killed_after_its_grace_period(start, redis, queue):
    redis.set_length(queue, 1)
    run = start(shell_workload(STUBBORN, replicas=0, grace=2), queue_scaler(redis.address, queue))
    runs(run, 1)
    redis.set_length(queue, 0)
    prints(run, "worker-0 | asked to stop")
    runs(run, 0)
    until(lambda: run.logs(msg="killed a process at the end of its grace period", replica="worker-0"), "warning")


def test_scale_out_does_not_wait_for_a_worker_that_is_stopping(start, redis, queue):
    redis.set_length(queue, 1)
    run = start(shell_workload(STUBBORN, replicas=0), queue_scaler(redis.address, queue))
    runs(run, 1)
    redis.set_length(queue, 0)
    prints(run, "worker-0 | asked to stop")
    redis.set_length(queue, 1)
    assert set(runs(run, 2)) == {"worker-0", "worker-1"}
    run.crash()


def test_a_removed_scaled_objects_replicas_get_its_scale_down_window(start, save, redis, queue):
    redis.set_length(queue, 4)
    window = behavior(scaleDown={"stabilizationWindowSeconds": 6})
    run = start(shell_workload(), queue_scaler(redis.address, queue, advanced=window))
    workers = runs(run, 4)
    save(shell_workload())
    reloads(run)
    stays(workers, lambda: alive(run), seconds=2)
    reaches({"worker-0": workers["worker-0"]}, lambda: alive(run))


def test_an_edit_of_replicas_ends_that_window(start, save, redis, queue):
    redis.set_length(queue, 4)
    run = start(shell_workload(), queue_scaler(redis.address, queue, advanced={}))
    workers = runs(run, 4)
    for count, image in enumerate(["worker", "edited"], 1):
        save(shell_workload(image=image))
        reloads(run, count)
        stays(workers, lambda: alive(run), seconds=1)
    save(shell_workload(replicas=2))
    runs(run, 2)


def test_a_renamed_scaled_object_gives_its_workers_a_cooldown(start, save, redis, queue):
    redis.set_length(queue, 3)
    scaler = queue_scaler(redis.address, queue, cooldownPeriod=300, advanced={})
    run = start(shell_workload(), scaler)
    workers = runs(run, 3)
    redis.set_length(queue, 0)
    save(shell_workload(), scaler | {"metadata": {"name": "renamed"}})
    reloads(run)
    stays(workers, lambda: alive(run))


def test_a_stateful_sets_numbers_have_no_gap(start, redis, queue):
    env = [{"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]
    script = f"[ $POD = worker-0 ] && exit 1; {STUBBORN}"
    scaler = queue_scaler(redis.address, queue, scaleTargetRef={"kind": "StatefulSet", "name": "worker"})
    redis.set_length(queue, 3)
    run = start(shell_workload(script, replicas=0, env=env, kind="StatefulSet"), scaler)
    workers = runs(run, 2)
    until(lambda: run.logs(msg="process ended", restart_in="2 s"), "long backoff")
    redis.set_length(queue, 2)
    prints(run, "worker-2 | asked to stop")
    redis.set_length(queue, 3)
    until(lambda: run.logs(msg="scaled", to=3, **{"from": 2}), "scale-out")
    stays(workers, lambda: alive(run), seconds=1)
    os.kill(workers["worker-2"], signal.SIGKILL)
    reaches(["worker-1", "worker-2", "worker-2"], lambda: sorted(name for name, _, _ in starts(run)))
    run.crash()
