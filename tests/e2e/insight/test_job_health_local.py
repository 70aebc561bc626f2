"""The state of a ScaledJob under `spate run` whose Jobs fail or are deleted."""

import pytest

from support.jobs import health_of, scaled_job
from support.manifests import as_yaml
from support.wait import reaches
from support.workers import STUBBORN, runs


@pytest.fixture
def shell_job(bed, redis):
    """A ScaledJob that runs a script for each item of the list `bed.dir.name`."""

    def make(script, **options):
        trigger = redis.trigger(bed.dir.name)
        trigger["metadata"]["listLength"] = "1"
        command = {"command": ["bash", "-c", script.replace("$", "$$")]}
        return scaled_job(trigger, container=command, pollingInterval=600, **options)

    return make


def test_an_empty_queue_after_failed_jobs_needs_attention(bed, spate, start, redis, shell_job):
    redis.set_length(bed.dir.name, 7)
    run = start([shell_job("exit 3", failedJobsHistoryLimit=0)])
    reaches(("Failing", 7, ["exit code 3: Error"] * 5), lambda: health_of(run.live))
    redis.set_length(bed.dir.name, 0)
    reaches("Idle", lambda: run.live.get("objects/ScaledJob/default/app")["sizing"])
    assert "Failing" in spate.call("status").stdout
    told = spate.call("explain", "app").stdout
    assert "Failing: 7 Jobs failed in the last 10 min: exit code 3: Error." in told
    assert "kubectl" not in told


@pytest.mark.parametrize(
    ("script", "options", "cause"),
    [
        ("kill -KILL $$", {}, "exit code 137: signal SIGKILL"),
        ("exit 3", {"restart": "OnFailure", "job": {"backoffLimit": 2}}, "exit code 3: Error, after 2 restarts"),
        ("exit 3", {"job": {"backoffLimit": 99}}, "exit code 3: Error"),
        (
            "exec sleep 600",
            {"job": {"activeDeadlineSeconds": 1}},
            "exit code 143: DeadlineExceeded: the Job ran for longer than activeDeadlineSeconds",
        ),
    ],
    ids=["signal", "restarts", "retries", "deadline"],
)
def test_a_job_counts_once_with_its_cause(bed, start, redis, shell_job, script, options, cause):
    redis.set_length(bed.dir.name, 1)
    run = start([shell_job(script, **options)])
    reaches(("Failing", 1, [cause]), lambda: health_of(run.live))


def test_a_job_that_a_rollout_deletes_drains_and_is_killed(bed, start, redis, shell_job):
    def version(number):
        manifest = shell_job(STUBBORN, rollout={"strategy": "immediate"}, job={"backoffLimit": number})
        manifest["spec"]["jobTargetRef"]["template"]["spec"]["terminationGracePeriodSeconds"] = 3
        return manifest

    redis.set_length(bed.dir.name, 1)
    run = start([version(0)])
    runs(run, 1)
    redis.set_length(bed.dir.name, 0)
    [path] = run.live.get("info")["files"]
    bed.write(path, as_yaml(version(1)))
    reaches(("Draining", 0, []), lambda: health_of(run.live))
    reaches(("Killed", 0, ["exit code 137: signal SIGKILL"]), lambda: health_of(run.live))
