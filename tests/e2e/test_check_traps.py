"""`spate check`: well-known traps, JSON, and --connect."""

import json
import socket

import pytest

from support.manifests import as_yaml, keda_object, workload

KAFKA = {"bootstrapServers": "127.0.0.1:1", "consumerGroup": "workers", "topic": "jobs"}
PROMETHEUS = {"serverAddress": "http://127.0.0.1:1", "query": "sum(jobs)", "threshold": "5"}
STRICT = PROMETHEUS | {"ignoreNullValues": "false"}
NEW_RELIC = {"account": "1", "queryKey": "key", "nrql": "SELECT latest(jobs) FROM Metric", "threshold": "5"}
LIST = {"address": "127.0.0.1:1", "listName": "jobs"}
CPU = {"type": "cpu", "metricType": "Utilization", "metadata": {"value": "60"}}
HPA_QUERY = 'kube_horizontalpodautoscaler_status_desired_replicas{horizontalpodautoscaler="keda-hpa-web"}'
RABBITMQ = {"host": "http://127.0.0.1:1/", "queueName": "jobs", "value": "5"}
METADATA = "spec.triggers[0].metadata."
ANNOTATIONS = "metadata.annotations."
WAIT, ITEM_TIME = "spate.sh/target-wait", "spate.sh/item-time"


def trigger(kind, metadata, **more):
    return {"type": kind, "metadata": metadata | more}


def scaled(*triggers, name="app", **spec):
    return keda_object("ScaledObject", name, {"scaleTargetRef": {"name": name}, "triggers": list(triggers)} | spec)


def target(**container):
    manifest = workload("app", 0, **container)
    del manifest["spec"]["replicas"]
    return manifest


def annotated(manifest, annotations=None, field="annotations"):
    return manifest | {"metadata": manifest["metadata"] | {field: annotations or {WAIT: "30s"}}}


def other(version, kind, **spec):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": "jobs"}, "spec": spec}


TOPIC = other("kafka.strimzi.io/v1beta2", "KafkaTopic", partitions=4)
DEFAULTS = other("v1", "LimitRange", limits=[{"type": "Container", "defaultRequest": {"cpu": "100m"}}])
RULE = other("monitoring.coreos.com/v1", "PrometheusRule", groups=[{"rules": [{"expr": HPA_QUERY}]}])
ON_A_LIST = scaled(trigger("redis", LIST))
FORMULA = {"scalingModifiers": {"formula": "jobs * 2", "target": "5"}}
JOB = {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "job", "image": "job"}]}}}
SCALED_JOB = keda_object("ScaledJob", "app", {"jobTargetRef": JOB, "triggers": [trigger("redis", LIST)]})

# The field that is warned of, objects with the trap, and sets of objects that come close but are sound.
TRAPS = {
    "listed partitions": (
        "spec.maxReplicaCount",
        [scaled(trigger("kafka", KAFKA, partitionLimitation="1,4-6"), maxReplicaCount=5)],
        [scaled(trigger("kafka", KAFKA, partitionLimitation="1,4-7"), maxReplicaCount=5)],
    ),
    "a topic's partitions": (
        "spec.maxReplicaCount",
        [scaled(trigger("kafka", KAFKA, allowIdleConsumers="true")), TOPIC],
        [scaled(trigger("kafka", KAFKA)), TOPIC],
    ),
    "requests": (
        "spec.triggers[0]",
        [scaled(CPU), target(resources={"requests": {"memory": "1Gi"}})],
        [scaled(CPU), target(resources={"limits": {"cpu": "1"}})],
        [scaled(CPU), target(), DEFAULTS],
        [scaled(CPU | {"metricType": "AverageValue"}), target()],
        [scaled(CPU)],
    ),
    "null values": (
        METADATA + "ignoreNullValues",
        [scaled(trigger("prometheus", PROMETHEUS, ignoreNullValues="true"))],
        [scaled(trigger("prometheus", PROMETHEUS))],
        [scaled(trigger("prometheus", STRICT))],
        [scaled(trigger("prometheus", PROMETHEUS, query="sum(jobs) or vector(0)", ignoreNullValues="true"))],
    ),
    "no data at New Relic": (
        METADATA + "noDataError",
        [scaled(trigger("new-relic", NEW_RELIC, noDataError="false"))],
        [scaled(trigger("new-relic", NEW_RELIC))],
    ),
    "replicas": (
        "spec.replicas",
        [workload("app", 1), scaled(trigger("redis", LIST))],
        [workload("other", 1), target(), scaled(trigger("redis", LIST))],
    ),
    "query on an HPA": (METADATA + "query", [scaled(trigger("prometheus", STRICT, query=HPA_QUERY))]),
    "rule on an HPA": ("spec", [RULE]),
    "slow polls": (
        "spec.pollingInterval",
        [scaled(trigger("kafka", KAFKA), trigger("kafka", KAFKA), pollingInterval=30)],
        [scaled(trigger("kafka", KAFKA), pollingInterval=1)],
        [scaled(trigger("redis", LIST), pollingInterval=30)],
        [scaled(trigger("prometheus", STRICT), pollingInterval=30, minReplicaCount=1)],
    ),
    "placeholder": (
        METADATA + "listName",
        [scaled(trigger("redis", LIST, listName="${QUEUE}"))],
        [scaled(trigger("redis", LIST, listName="{jobs}:$1"))],
    ),
    "activation": (
        METADATA + "activationListLength",
        [scaled(trigger("redis", LIST, activationListLength="1"))],
        [scaled(trigger("redis", LIST, activationListLength="1"), minReplicaCount=1)],
    ),
    "misplaced": (METADATA + "metricType", [scaled(trigger("redis", LIST, metricType="Value"))]),
    "a wait target with no queue": (
        ANNOTATIONS + WAIT,
        [annotated(scaled(trigger("prometheus", STRICT)))],
        [annotated(scaled(trigger("prometheus", STRICT), trigger("redis", LIST)))],
    ),
    "a wait target on a rate": (
        ANNOTATIONS + WAIT,
        [annotated(scaled(trigger("rabbitmq", RABBITMQ, mode="MessageRate")))],
        [annotated(scaled(trigger("rabbitmq", RABBITMQ, mode="QueueLength")))],
    ),
    "a wait target with a formula": (
        ANNOTATIONS + WAIT,
        [annotated(scaled(trigger("redis", LIST) | {"name": "jobs"}, advanced=FORMULA))],
    ),
    "a wait target at KEDA's pace": (
        ANNOTATIONS + WAIT,
        [annotated(ON_A_LIST, {WAIT: "30s", "spate.sh/pace": "keda"})],
        [annotated(ON_A_LIST, {WAIT: "30s", "spate.sh/pace": "fast"})],
    ),
    "a wait target on a ScaledJob, even a wrong one": (ANNOTATIONS + WAIT, [annotated(SCALED_JOB, {WAIT: "soon"})]),
    "a wait target on the workload": (
        ANNOTATIONS + WAIT,
        [annotated(target()), ON_A_LIST],
        [annotated(target()), annotated(ON_A_LIST)],
    ),
    "a wait target as a label": ("metadata.labels." + WAIT, [annotated(ON_A_LIST, field="labels")]),
    "an item time alone": (
        ANNOTATIONS + ITEM_TIME,
        [annotated(ON_A_LIST, {ITEM_TIME: "2s"})],
        [annotated(ON_A_LIST, {ITEM_TIME: "2s", WAIT: "30s"})],
    ),
    "polls that use up the wait": (
        "spec.pollingInterval",
        [annotated(scaled(trigger("kafka", KAFKA), pollingInterval=20))],
        [annotated(scaled(trigger("kafka", KAFKA), pollingInterval=1))],
        [annotated(scaled(trigger("redis", LIST), pollingInterval=20))],
    ),
}


@pytest.fixture
def check(spate, bed):
    def call(objects, *flags):
        bed.write("app.yaml", as_yaml(*objects))
        result = spate.call("check", "app.yaml", "-o", "json", *flags)
        return json.loads(result.stdout) | {"exit": result.returncode}

    return call


def found(report):
    return [(problem["severity"], problem["field"]) for problem in report["problems"]]


def values(report):
    return [(reading["metrics"][0]["value"], reading["active"]) for reading in report["readings"]]


@pytest.mark.parametrize("name", TRAPS)
def test_a_trap_is_a_warning_and_its_neighbours_are_not(check, name):
    field, trapped, *sound = TRAPS[name]
    report = check(trapped)
    assert (report["exit"], found(report)) == (0, [("warning", field)])
    for objects in sound:
        assert found(check(objects)) == []


def test_a_misspelt_annotation_gets_the_right_name(check):
    typed = ["spate.sh/targetWait", "spate.sh/target_wait", "spate.sh/wait-target", "spate.io/target-wait"]
    report = check([annotated(ON_A_LIST, dict.fromkeys([*typed, "example.com/pace"], "30s"))])
    assert sorted(found(report)) == sorted(("warning", ANNOTATIONS + key) for key in typed)
    assert all("target-wait" in problem["fix"] for problem in report["problems"])


def test_json_has_every_part_and_strict_fails_on_a_warning(check):
    assert check([scaled(trigger("redis", LIST), maxReplicasCount=3)], "--strict") == {
        "objects": 1,
        "files": 1,
        "errors": 0,
        "warnings": 1,
        "problems": [
            {
                "file": "app.yaml",
                "line": 13,
                "object": "ScaledObject default/app",
                "field": "spec.maxReplicasCount",
                "severity": "warning",
                "cause": "unknown field, which has no effect",
                "fix": 'did you mean "maxReplicaCount"?',
            }
        ],
        "readings": [],
        "exit": 1,
    }


def test_connect_reads_what_it_can_and_names_what_it_cannot(check, spate, redis):
    redis.set_length("check-connect", 31)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        objects = [
            scaled(redis.trigger("check-connect"), CPU),
            scaled(trigger("redis", LIST), name="refused"),
            scaled(trigger("redis", LIST, address=f"127.0.0.1:{silent.getsockname()[1]}"), name="silent"),
            scaled(trigger("redis", LIST) | {"authenticationRef": {"name": "elsewhere"}}, name="partial"),
            scaled(trigger("redis", LIST, listLength="0"), name="faulty"),
        ]
        assert found(check(objects)) == [("error", METADATA + "listLength")]
        silent.setblocking(False)
        with pytest.raises(BlockingIOError):
            silent.accept()
        report = check(objects, "--connect", "--timeout=8")
    assert (report["exit"], values(report)) == (1, [(31, True)])
    assert [(p["object"].split("/")[1], p["severity"], p["cause"][:12]) for p in report["problems"]] == [
        ("app", "warning", "was not read"),
        ("refused", "error", "cannot be re"),
        ("silent", "error", "cannot be re"),
        ("partial", "warning", "was not read"),
        ("faulty", "error", "must be abov"),
    ]
    check(objects[:1])
    assert "redis-check-connect is 31 at a target of 5; active" in spate.call("check", "app.yaml", "--connect").stdout


def test_connect_counts_partitions_and_sees_an_empty_query(check, kafka, prometheus):
    kafka.create_topic("three", partitions=3)
    kafka.put(12, "three")
    objects = [scaled(kafka.trigger("three"), maxReplicaCount=9), scaled(prometheus.trigger("none"), name="empty")]
    report = check(objects, "--connect", "--timeout=60")
    assert (report["exit"], values(report)) == (0, [(12, True), (0, False)])
    causes = " ".join(problem["cause"] for problem in report["problems"])
    assert "has 3 partitions" in causes
    assert "gives no data now" in causes


def test_connect_takes_what_is_missing_from_a_cluster_and_shows_no_secret(check, bare_scene):
    scene = bare_scene
    scene.fill(7)
    scene.deployment(2)
    reference = scene.authentication(address=scene.redis.address)
    pods = trigger("kubernetes-workload", {"podSelector": "app=none", "value": "1"})
    flags = ("--connect", "--timeout=60", f"--kubeconfig={scene.kubeconfig}")
    report = check([scaled(scene.list_trigger(address=None) | reference, pods)], *flags)
    assert (found(report), values(report)) == ([], [(7, True), (0, False)])

    scene.secret("wrong", username="nobody", password="hunter2-hunter2")
    parameters = [{"parameter": key, "name": "wrong", "key": key} for key in ("username", "password")]
    objects = [
        scaled(scene.list_trigger() | {"authenticationRef": {"name": name}}, name=name) for name in ("wrong", "absent")
    ]
    report = check([*objects, keda_object("TriggerAuthentication", "wrong", {"secretTargetRef": parameters})], *flags)
    assert found(report) == [("error", "spec.triggers[0]")] * 2
    assert "hunter2" not in json.dumps(report)


def test_a_cluster_out_of_reach_is_one_line(spate, bed):
    config = {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
        "clusters": [{"name": "c", "cluster": {"server": "https://127.0.0.1:1"}}],
        "users": [{"name": "u", "user": {"token": "t"}}],
    }
    files = bed.write("app.yaml", as_yaml(scaled(CPU))), bed.write("config", as_yaml(config))
    result = spate.call("check", files[0], "--connect", "--kubeconfig", files[1])
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)
    assert "cannot reach the cluster" in result.stderr
