"""Errors in the files of `spate run`, as `spate status`, `spate explain` and the live API show them."""

import pytest

from support.jobs import scaled_job
from support.live import Live
from support.manifests import as_yaml, keda_object
from support.wait import reaches
from support.workers import alive, runs, settings, shell_workload

SECRET = "hunter2-hunter2"


@pytest.fixture
def good(worker, redis):
    """A ScaledObject `mailer` with a TriggerAuthentication, a ScaledJob `report`, and a workload that is not scaled."""
    workload, scaler = worker("mailer", maxReplicaCount=5)
    scaler["spec"]["triggers"][0]["authenticationRef"] = {"name": "login"}
    login = keda_object("TriggerAuthentication", "login", {"secretTargetRef": []})
    job = scaled_job(redis.trigger(worker.key("report")), name="report", container={"command": ["true"]})
    return as_yaml(shell_workload(name="other"), workload, scaler, login, job, settings(SECRET))


FAULTS = {
    "ScaledObject": ("mailer", "maxReplicaCount: 5", "maxReplicaCount: many"),
    "Deployment": ("mailer", "replicas: 0", "replicas: many"),
    "TriggerAuthentication": ("mailer", "secretTargetRef: []", "secretTargetRef: many"),
    "ScaledJob": ("report", "backoffLimit: 0", "backoffLimit: many"),
}
WELL = {"mailer": "Idle", "report": "Idle"}


def line_of(text, words):
    return text[: text.index(words)].count("\n") + 1


@pytest.mark.parametrize("kind", FAULTS)
def test_an_object_is_invalid_then_mended_and_then_has_an_edit_refused(bed, spate, spate_run, good, kind):
    name, right, wrong = FAULTS[kind]
    bad = good.replace(right, wrong)
    path = bed.write("app.yaml", bad)
    run = spate_run(path.name)
    live = Live(run)
    workers = runs(run, 1)
    assert live.get("info")["files"] == [str(path)]
    for state in ("Invalid", "EditRefused"):
        reaches(WELL | {name: state}, live.states)
        place = f"app.yaml:{line_of(bad, wrong)}: "
        status = spate.call("status", name).stdout
        assert state in status and place in status
        summary = spate.call("explain", name).stdout.splitlines()[1]
        assert summary.startswith(state) and place in summary and "(fix: " in summary
        assert alive(run) == workers

        bed.write("app.yaml", good)
        reaches(WELL, live.states)
        assert spate.call("status").stderr == ""
        bed.write("app.yaml", bad)


def test_a_syntax_error_and_a_lost_file_are_told_without_the_secret_beside_them(bed, spate, spate_run, good):
    path = bed.write("app.yaml", good)
    live = Live(spate_run(path.name))
    reaches(WELL, live.states)
    bed.write("app.yaml", good.replace(SECRET, f'"{SECRET}'))
    reaches([None], lambda: [mistake["object"] for mistake in live.get("info")["mistakes"]])
    for arguments in (["status", "-ojson"], ["explain", "mailer"]):
        result = spate.call(*arguments)
        assert "Error in app.yaml:" in result.stderr and SECRET not in result.stdout + result.stderr

    path.unlink()
    reaches(dict.fromkeys(WELL, "EditRefused"), live.states)
    assert "Error in app.yaml: cannot be read: No such file" in spate.call("status").stderr
    assert live.get("objects/ScaledJob/default/report")["decisions"][-1]["state"] == "EditRefused"
    bed.write("app.yaml", good)
    reaches((WELL, []), lambda: (live.states(), live.get("info")["mistakes"]))


def test_an_invalid_object_leaves_the_workload_to_the_valid_one(start, worker, redis):
    workload, scaler = worker("mailer")
    redis.set_length(worker.key("mailer"), 2)
    run = start([workload, scaler, scaler | {"metadata": {"name": "again"}}])
    reaches({"again": "Invalid", "mailer": "Steady"}, run.live.states)
    runs(run, 2)
