"""The HPA that the hpa driver keeps. The shared cluster has no metrics API, so these HPAs size nothing."""

import pytest

from support.api_proxy import ApiProxy, Refusal
from support.hpa_driver import HPA, HpaDriver
from support.manifests import behavior
from support.servers.redis import RedisServer


@pytest.fixture
def scene(bare_scene):
    return bare_scene


@pytest.fixture
def driver(scene):
    return HpaDriver(scene)


def hpa_writes(scene):
    records = [r for r in scene.requests() if r.get("objectRef", {}).get("resource") == "horizontalpodautoscalers"]
    return [r["verb"] for r in records if r["verb"] not in ("list", "watch")]


def annotate(scene, name, value):
    scene.patch({"metadata": {"annotations": {f"autoscaling.keda.sh/{name}": value}}})


def plain_hpa(name, target):
    spec = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": target}, "maxReplicas": 9}
    return {"apiVersion": HPA[0], "kind": HPA[1], "metadata": {"name": name}, "spec": spec}


def test_the_hpa_mirrors_the_object_and_is_written_once(scene, driver):
    scene.deployment(0)
    scene.fill(5000)
    annotations = {"note": "kept", "scaledobject.keda.sh/hpa-excluded-labels": "private, other"}
    created = scene.scaled_object(
        scene.list_trigger(listLength="1000"),
        scene.list_trigger("b") | {"metricType": "Value"},
        metadata={"labels": {"team": "mail", "private": "yes"}, "annotations": annotations},
        maxReplicaCount=7,
        advanced=behavior(scaleDown={"stabilizationWindowSeconds": 20}),
    )
    driver.start()
    hpa = driver.hpa()
    metadata, spec = hpa["metadata"], hpa["spec"]
    assert metadata["labels"].pop("app.kubernetes.io/version")
    assert metadata["labels"] == {
        "app.kubernetes.io/name": "keda-hpa-app",
        "app.kubernetes.io/part-of": "app",
        "app.kubernetes.io/managed-by": "keda-operator",
        "scaledobject.keda.sh/name": "app",
        "team": "mail",
    }
    assert metadata["annotations"] == annotations
    assert [(o["uid"], o["controller"]) for o in metadata["ownerReferences"]] == [(created["metadata"]["uid"], True)]
    assert (spec["minReplicas"], spec["maxReplicas"]) == (1, 7)
    assert spec["behavior"]["scaleDown"]["stabilizationWindowSeconds"] == 20
    selector = {"matchLabels": {"scaledobject.keda.sh/name": "app"}}
    scene.reaches(
        [
            ({"name": driver.metric, "selector": selector}, {"type": "AverageValue", "averageValue": "1k"}),
            ({"name": f"s1-redis-{scene.namespace}-b", "selector": selector}, {"type": "Value", "value": "5"}),
        ],
        lambda: [(m["external"]["metric"], m["external"]["target"]) for m in driver.hpa()["spec"]["metrics"]],
    )
    scene.reaches("keda-hpa-app", lambda: scene.status().get("hpaName"))
    scene.settles(1)
    scene.reaches([(0, 1)], scene.scalings)
    writes = hpa_writes(scene)
    scene.controller.stop()
    driver.start()
    scene.reaches("5000", driver.value)
    scene.stays(writes, lambda: hpa_writes(scene))
    scene.delete()
    scene.reaches({}, driver.hpas)


def test_edits_are_followed_and_damage_is_repaired(scene, driver):
    scene.deployment(1)
    scene.fill(5)
    scene.scaled_object(metadata={"labels": {"team": "mail"}})
    driver.start()
    first = driver.hpa()["metadata"]["uid"]
    scene.patch({"metadata": {"labels": {"team": None}}, "spec": {"maxReplicaCount": 8}})
    scene.reaches(8, lambda: driver.hpa()["spec"]["maxReplicas"])
    assert "team" not in driver.hpa()["metadata"]["labels"]

    path = scene.path(*HPA, "keda-hpa-app")
    scene.cluster.call("PATCH", path, {"spec": {"behavior": {"scaleUp": {"selectPolicy": "Disabled"}}}})
    scene.reaches(None, lambda: driver.hpa()["spec"].get("behavior"))
    scene.cluster.call("DELETE", path)
    assert driver.hpa()["metadata"]["uid"] != first

    scene.patch({"spec": {"advanced": {"horizontalPodAutoscalerConfig": {"name": "renamed"}}}})
    scene.reaches(["renamed"], lambda: list(driver.hpas()))
    scene.reaches("renamed", lambda: scene.status().get("hpaName"))
    assert scene.replicas() == 1


def test_a_refused_create_is_reported_and_tried_again(scene, driver):
    scene.deployment(1)
    scene.fill(5)
    scene.scaled_object()
    with ApiProxy(scene.cluster, scene.token) as proxy:
        refusal = Refusal(403, "OverQuota")
        proxy.refuse = lambda r: refusal if r.method == "POST" and r.path.endswith("autoscalers") else None
        scene.write_kubeconfig(cluster={"server": proxy.url})
        driver.start()
        scene.tells("keda-hpa-app", "OverQuota")
        proxy.refuse = lambda _: None
        driver.hpa()
        scene.shows("Ready", "True")


def test_cpu_is_left_to_the_hpa(scene, driver):
    scene.deployment(2, resources={"requests": {"cpu": "200m"}})
    metadata = {"type": "Utilization", "value": "60", "containerName": "worker"}
    scene.scaled_object({"type": "cpu", "metadata": metadata}, minReplicaCount=1)
    driver.start()
    source = {"name": "cpu", "container": "worker", "target": {"type": "Utilization", "averageUtilization": 60}}
    assert driver.hpa()["spec"]["metrics"] == [{"type": "ContainerResource", "containerResource": source}]
    scene.shows("Ready", "True")
    scene.shows("Active", "True")
    scene.reaches("FailedGetContainerResourceMetric", lambda: scene.condition("HPAActive").get("reason"))
    assert not [r for r in scene.requests() if "metrics.k8s.io" in r["requestURI"]]


def test_pauses(scene, driver):
    scene.deployment(2)
    scene.fill(10)
    scene.scaled_object(maxReplicaCount=3)
    driver.start()

    def policies():
        return {way: rules["selectPolicy"] for way, rules in driver.hpa()["spec"].get("behavior", {}).items()}

    annotate(scene, "paused-scale-in", "true")
    scene.reaches({"scaleUp": "Max", "scaleDown": "Disabled"}, policies)
    annotate(scene, "paused-scale-in", None)
    annotate(scene, "paused-scale-out", "true")
    scene.reaches({"scaleUp": "Disabled", "scaleDown": "Max"}, policies)
    annotate(scene, "paused-scale-out", None)
    annotate(scene, "paused-replicas", "5")
    scene.reaches(5)
    assert driver.hpas() == {}
    scene.reaches(None, lambda: scene.status().get("hpaName"))
    annotate(scene, "paused-replicas", None)
    scene.reaches(3)  # The HPA needs no metrics to apply its bounds.
    scene.reaches([(2, 5)], scene.scalings)


def test_an_idle_count_above_zero_holds(scene, driver):
    scene.deployment(3)
    scene.scaled_object(idleReplicaCount=1, minReplicaCount=3)
    driver.start()
    scene.settles(1)
    assert driver.hpas() == {}
    scene.fill(1)
    scene.reaches(3)
    assert driver.hpa()["spec"]["minReplicas"] == 3


def test_the_original_count_is_restored_outside_the_hpas_bounds(scene, driver):
    scene.deployment(1)
    scene.scaled_object(minReplicaCount=3, advanced={"restoreToOriginalReplicaCount": True})
    driver.start()
    driver.hpa()
    scene.reaches(3)
    scene.delete()
    scene.reaches(1)
    assert driver.hpas() == {}


def test_other_peoples_hpas_are_reported_and_left_alone(scene, driver):
    scene.deployment(2)
    scene.fill(10)
    squatter = scene.create(plain_hpa("keda-hpa-app", "elsewhere"))
    scene.scaled_object()
    driver.start()
    scene.tells("keda-hpa-app", "not this object's")
    assert driver.hpa()["spec"] == squatter["spec"]
    scene.cluster.call("DELETE", scene.path(*HPA, "keda-hpa-app"))
    assert driver.hpa()["spec"]["scaleTargetRef"]["name"] == "app"
    scene.create(plain_hpa("theirs", "app"))
    scene.tells("theirs")
    scene.reaches(["theirs"], lambda: list(driver.hpas()))


def test_an_hpa_is_taken_over_on_request(scene, driver):
    scene.deployment(2)
    scene.fill(10)
    uid = scene.create(plain_hpa("theirs", "app"))["metadata"]["uid"]
    scene.scaled_object(
        metadata={"annotations": {"scaledobject.keda.sh/transfer-hpa-ownership": "true"}},
        advanced={"horizontalPodAutoscalerConfig": {"name": "theirs"}},
    )
    driver.start()
    scene.reaches(["External"], lambda: [metric["type"] for metric in driver.hpa("theirs")["spec"]["metrics"]])
    assert driver.hpa("theirs")["metadata"]["uid"] == uid


def test_a_restart_while_blind_keeps_the_hpa_and_aims_fallback_at_its_target(scene, driver):
    redis = RedisServer(scene.bed)
    scene.deployment(2)
    scene.fill(10, redis=redis)
    fallback = {"failureThreshold": 0, "replicas": 3}
    scene.scaled_object(scene.list_trigger(address=redis.address), fallback=fallback)
    driver.start()
    scene.reaches(driver.metric, lambda: driver.hpa()["spec"]["metrics"][0]["external"]["metric"]["name"])
    scene.controller.stop()
    redis.process.kill()
    spec = driver.hpa()["spec"]
    driver.start()
    scene.reaches("15", driver.value)
    scene.stays(spec, lambda: driver.hpa()["spec"])
