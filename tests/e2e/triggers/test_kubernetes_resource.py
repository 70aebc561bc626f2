"""The kubernetes-resource trigger."""

from support.cases import expect
from support.manifests import QUICK_DOWN


def config_map(scene, **data):
    scene.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "load"}, "data": data})


def trigger(key, kind="ConfigMap", **metadata):
    basics = {"resourceKind": kind, "resourceName": "load", "key": key, "targetValue": "5"}
    return {"type": "kubernetes-resource", "metadata": basics | metadata}


def test_a_change_is_pushed_and_only_the_own_namespace_is_read(scene):
    config_map(scene.neighbour(), jobs="50")
    scene.deployment(2)
    scene.scaled_object(trigger("jobs"), pollingInterval=3600, cooldownPeriod=1, advanced=QUICK_DOWN)
    scene.tells("does not exist")
    assert scene.replicas() == 2
    config_map(scene, jobs="0")
    scene.reaches(0)
    scene.cluster.call("PATCH", scene.path("v1", "ConfigMap", "load"), {"data": {"jobs": "15\n"}})
    scene.reaches(3, within=30)


def test_formats_and_failures_never_show_a_secrets_text(scene):
    config_map(scene, json='{"queue": {"jobs": 15.9}}', yaml="queue:\n  jobs: 20\n", size="25000m")
    scene.secret("load", jobs="15", word="hunter2", broken="a: *hunter2")
    at = {"valueLocation": "queue.jobs"}
    cases = {
        "json": (trigger("json", format="json", **at), 4),
        "whole": (trigger("json", format="json", valueType="int64", targetValue="3", **at), 5),
        "yaml": (trigger("yaml", format="yaml", **at), 4),
        "quantity": (trigger("size", valueType="quantity"), 5),
        "suffix": (trigger("size"), "set valueType to quantity"),
        "key": (trigger("absent"), "has no key"),
        "escape": (trigger("jobs", resourceName="../../other/configmaps/load"), "another namespace"),
        "secret": (trigger("jobs", "Secret"), 3),
        "word": (trigger("word", "Secret"), "is not a number"),
        "broken": (trigger("broken", "Secret", format="yaml", **at), "has no number at"),
    }
    expect(scene, cases)
    assert "hunter2" not in f"{scene.controller.process.stderr()} {scene.events()}"
