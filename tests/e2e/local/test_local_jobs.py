"""ScaledJobs in `spate run`."""

import pytest

from support.jobs import scaled_job
from support.spate import ROOT
from support.wait import reaches, stays
from support.workers import POLITE, alive, lines, notes, prints, runs


@pytest.fixture
def shell_job(redis, queue):
    """A ScaledJob that runs a script, on a list with one item that nothing takes."""
    redis.set_length(queue, 1)
    trigger = {"type": "redis", "metadata": {"address": redis.address, "listName": queue, "listLength": "1"}}

    def make(script, note="", **options):
        command = {"command": ["bash", "-c", script.replace("$", "$$")], "env": [{"name": "NOTE", "value": note}]}
        return scaled_job(trigger, container=command, pollingInterval=600, **options)

    return make


def failures(run):
    return [(record["pod"], record["exit_code"], record["reason"]) for record in run.logs(msg="pod failed")]


def settles(expected, read):
    reaches(expected, read)
    stays(expected, read)


def test_the_example_runs_a_job_for_each_item(bed, spate_run, redis, queue):
    example = (ROOT / "examples/redis-jobs.yaml").read_text()
    example = example.replace("127.0.0.1:6379", redis.address).replace("reports", queue)
    redis.call("RPUSH", queue, "january", "february", "broken")
    run = spate_run(bed.write("jobs.yaml", example))
    settles([0, 0, 3], lambda: sorted(record["exit_code"] for record in run.logs() if "exit_code" in record))
    assert sorted(line.split()[-1] for line in lines(run)) == ["february", "january"]


@pytest.mark.parametrize(("restart", "pods"), [("Never", [0, 1, 2]), ("OnFailure", [0, 0, 0])])
def test_a_failing_job_is_retried_up_to_its_backoff_limit(start, shell_job, restart, pods):
    run = start(shell_job("exit 7", restart=restart, job={"backoffLimit": 2}))
    settles([(f"app-1-{number}", 7, "Error") for number in pods], lambda: failures(run))


def test_a_job_is_stopped_at_its_deadline(start, shell_job):
    run = start(shell_job("exec sleep 600", job={"backoffLimit": 5, "activeDeadlineSeconds": 3}))
    settles([("app-1-0", 143, "DeadlineExceeded")], lambda: failures(run))


def test_completions_run_so_many_at_a_time(bed, start, shell_job):
    script = 'echo "up $BASHPID "; until [ -e go ]; do sleep 0.1; done'
    run = start(shell_job(script, job={"completions": 5, "parallelism": 2}))
    settles(2, lambda: len(alive(run)))
    bed.write("go", "")
    settles(5, lambda: len(run.logs(msg="container succeeded", exit_code=0)))


def test_a_command_that_cannot_start_fails_its_job(start, shell_job):
    manifest = shell_job("")
    manifest["spec"]["jobTargetRef"]["template"]["spec"]["containers"][0]["command"] = ["no-such-program"]
    run = start(manifest)
    settles([("app-1-0", 128, "StartError")], lambda: failures(run))


def test_an_edit_replaces_running_jobs_and_shutdown_asks_them_to_stop(start, save, shell_job):
    run = start(shell_job(POLITE, note="old"))
    runs(run, 1)
    save(shell_job(POLITE, note="new"))
    prints(run, "app-1-0 | asked to stop")
    reaches({"app-2-0": "new"}, lambda: notes(run))
    run.stop()
    assert "app-2-0 | asked to stop" in lines(run)
    assert failures(run) == []
