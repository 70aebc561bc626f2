"""Workers that crash, cannot start, drain or are killed, under `spate run`."""

import pytest

from support.manifests import as_yaml, workload
from support.wait import reaches, stays, until
from support.workers import ANNOUNCE, IDLE, POLITE, STUBBORN, queue_scaler, runs, shell_workload


@pytest.fixture
def app(start, worker, redis):
    """Starts `spate run` on a workload called `worker`, with one item in its queue."""

    def app(manifest):
        redis.set_length(worker.key("worker"), 1)
        run = start([manifest, queue_scaler(redis.address, worker.key("worker"))])
        run.detail = lambda: run.live.get("objects/ScaledObject/default/worker")
        run.state = lambda: run.live.states().get("worker")
        run.empty_queue = lambda: redis.set_length(worker.key("worker"), 0)
        return run

    return app


@pytest.mark.parametrize(
    ("script", "cause", "advice"),
    [
        ("sleep 0.5; exit 3", "exit code 3", "See what worker-0 printed"),
        ("kill -USR1 $BASHPID", "exit code 138: SIGUSR1", "See what worker-0 printed"),
        ("true", "exit code 0: Completed", "use a ScaledJob"),
    ],
)
def test_a_crash_loop_is_shown_with_its_cause_and_restarts(app, spate, script, cause, advice):
    run = app(shell_workload(script, replicas=0))
    reaches("Failing", run.state)
    stays("Failing", run.state, seconds=2)
    until(lambda: run.detail()["health"]["failures"][0]["restarts"] >= 2, "second restart")
    told = spate.call("explain", "worker").stdout
    assert f"Failing: 1 replica is failing: {cause}, after " in told
    assert advice in told
    assert "events" not in told and "kubectl" not in told
    run.empty_queue()
    reaches(("Failing", "Idle"), lambda: (run.state(), run.detail()["sizing"]))


def test_a_missing_command_is_shown_until_it_is_there(app, bed):
    script = bed.write("work.sh", "#!/no/such/shell\n")
    script.chmod(0o755)
    run = app(workload("worker", 0, command=[str(script)]))
    reaches("Failing", run.state)
    assert run.detail()["note"].startswith("1 replica cannot start (StartError: ")
    script.write_text("#!/bin/sh\nexec sleep 600\n")
    reaches(("Steady", None), lambda: (run.state(), run.detail()["health"]))


def test_a_worker_drains_and_then_the_object_is_idle(app, bed):
    done = bed.dir / "done"
    finishing = f"trap 'until [ -e {done} ]; do sleep 0.1; done; exit' TERM; {ANNOUNCE}; {IDLE}"
    run = app(shell_workload(finishing, replicas=0))
    runs(run, 1)
    run.empty_queue()
    reaches("Draining", run.state)
    detail = run.detail()
    assert (detail["current"], detail["trouble"], detail["note"]) == (0, False, "1 draining")
    assert "is still running. The grace period ends in " in detail["explanation"]["summary"]
    done.touch()
    reaches(("Idle", None), lambda: (run.state(), run.detail()["health"]))


def test_a_worker_that_outlasts_its_grace_period_is_shown_as_killed(app, spate):
    run = app(shell_workload(STUBBORN, replicas=0, grace=1))
    runs(run, 1)
    run.empty_queue()
    reaches("Killed", run.state)
    told = spate.call("explain", "worker").stdout
    assert "Killed: 1 replica was killed in the last 10 min" in told
    assert "worker-0 (container worker) was killed" in told
    assert "terminationGracePeriodSeconds" in told
    assert run.detail()["decisions"][-1]["state"] == "Killed"


def test_a_template_that_was_rolled_back_is_a_refused_edit(bed, spate, worker, redis):
    def write(script):
        scaler = queue_scaler(redis.address, worker.key("worker"), minReplicaCount=1)
        return bed.write("app.yaml", as_yaml(shell_workload(script), scaler))

    run = spate.run(write(POLITE))
    runs(run, 1)
    write("exit 3")
    until(lambda: "EditRefused: " in spate.call("explain", "worker").stdout, "refused edit")
    assert "the edited pod template keeps crashing" in spate.call("explain", "worker").stdout
    write(POLITE)
    until(lambda: "AtMinimum: " in spate.call("explain", "worker").stdout, "accepted edit")
