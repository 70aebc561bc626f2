"""Characters that reorder or hide text never pass from a file into a terminal."""

import copy
import json
import re

import pytest

from support.manifests import keda_object, workload
from support.ports import free_port
from support.wait import until

ODD = "a\u202eb\u2066\u2028\x9b\x1b[2Jc"
HIDDEN = re.compile("[\u202e\u2066\u2028\x9b\x1b]")
TRIGGER = {
    "type": "redis",
    "name": "queue",
    "metricType": "AverageValue",
    "metadata": {"address": "redis.test:6379", "listName": "jobs", "listLength": "5", "passwordFromEnv": "PASSWORD"},
    "authenticationRef": {"name": "login", "kind": "TriggerAuthentication"},
}
SCALED = {
    "scaleTargetRef": {"name": "app", "kind": "Deployment", "apiVersion": "apps/v1", "envSourceContainerName": "app"},
    "advanced": {"scalingModifiers": {"formula": "queue", "target": "1"}},
    "triggers": [TRIGGER],
}
SCHEDULE = {"targetRef": {"kind": "ScaledObject", "name": "app"}, "cron": "0 8 * * *", "timeZone": "UTC"}
MANIFESTS = [
    workload("app", 0, command=["true"], env=[{"name": "PASSWORD", "value": "x"}]),
    keda_object("ScaledObject", "app", SCALED),
    keda_object("TriggerAuthentication", "login", {"secretTargetRef": [{"parameter": "p", "name": "s", "key": "k"}]}),
    {"apiVersion": "spate.sh/v1alpha1", "kind": "Schedule", "metadata": {"name": "morning"}, "spec": SCHEDULE},
]


def spoiled(value):
    """Each copy of the value in which one text or one key has ODD at its end."""
    if isinstance(value, str):
        yield value + ODD
    elif isinstance(value, list):
        for at, item in enumerate(value):
            yield from ([*value[:at], other, *value[at + 1 :]] for other in spoiled(item))
    elif isinstance(value, dict):
        yield value | {ODD: ODD}
        for key, member in value.items():
            yield from (value | {key: other} for other in spoiled(member))


def documents(manifests):
    return "".join(f"---\n{json.dumps(manifest)}\n" for manifest in manifests)


def leaks(text):
    return [line for line in text.split("\n") if HIDDEN.search(line)]


@pytest.mark.parametrize("command", [["check"], ["check", "-ojson"], ["migrate"]], ids=" ".join)
def test_no_field_of_a_manifest_passes_them_on(bed, spate, command):
    files = []
    for at, variant in enumerate(spoiled(MANIFESTS)):
        apart = copy.deepcopy(variant)
        for manifest in apart:
            manifest["metadata"]["namespace"] = f"n{at}"
        files.append(bed.write(f"{at}{ODD}.yaml", documents(apart)))
    result = spate.call(*command, *files)
    assert "\\u202e" in result.stdout + result.stderr
    assert leaks(result.stdout + result.stderr) == []


def test_no_argument_passes_them_on(bed, spate):
    file = bed.write("app.yaml", documents(MANIFESTS[:2]))
    trace = bed.write("trace.csv", f"time,items\n0,1\n60,{ODD}\n")
    add = ["schedule", "add", "--dry-run", "--floor=1", "--for=1h"]
    for arguments in (
        [ODD],
        ["triggers", ODD],
        ["check", ODD],
        ["simulate", ODD],
        ["simulate", file, f"--load={ODD}"],
        ["simulate", file, f"--set={ODD}={ODD}"],
        ["simulate", file, f"--load={trace}"],
        ["status", f"--kubeconfig={ODD}"],
        ["status", f"--output={ODD}"],
        [*add, ODD, "--target=so/app", "--cron=0 8 * * *"],
        [*add, "morning", f"--target=so/{ODD}", f"--cron={ODD}"],
    ):
        result = spate.call(*arguments)
        assert "\\u202e" in result.stdout + result.stderr, arguments
        assert leaks(result.stdout + result.stderr) == [], arguments


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_neither_the_log_nor_explain_passes_them_on(bed, spate, spate_run, log_format):
    trigger = {"type": "redis", "metadata": {"address": f"127.0.0.1:{free_port()}", "listName": ODD}}
    scaled = keda_object("ScaledObject", "app", {"scaleTargetRef": {"name": "app"}, "triggers": [trigger]})
    run = spate_run(bed.write("app.yaml", documents([MANIFESTS[0], scaled])), f"--log-format={log_format}")
    until(lambda: "connection refused" in run.process.stderr(), "failed read")
    explained = [spate.call("explain", "app", *output).stdout for output in ([], ["-ojson"], ["-oyaml"])]
    for text in [run.process.stderr(), *explained]:
        assert "\\u202e" in text
        assert leaks(text) == []
