"""`spate migrate`."""

import json

import pytest
import yaml

from support.manifests import as_yaml, pod_template

OLD = """\
# Mails orders.
apiVersion: keda.k8s.io/v1alpha1
kind: ScaledObject
metadata:
  name: mailer
  resourceVersion: "7"
spec:
  scaleTargetRef:
    deploymentName: mailer
    minReplicaCount: 2
  maxReplicaCount: 10  # The database's limit.
  triggers:
    - type: redis
      metadata: {address: REDIS, listName: "007", listLength: 5}
"""
SERVICE = """\
# Untouched.
apiVersion: v1
kind:   Service  # Spaced so.
metadata: {name: mailer}
spec: {ports: [{port: 80}]}
"""
OLD_TARGET = {"apiVersion": "extensions/v1beta1", "kind": "Deployment", "name": "web"}
SLOW_DOWN = {
    "scaleDown": {"stabilizationWindowSeconds": 60, "policies": [{"type": "Pods", "value": 1, "periodSeconds": 9}]}
}
ALPHA = {
    "autoscaling.alpha.kubernetes.io/metrics": json.dumps(
        [{"type": "Resource", "resource": {"name": "memory", "targetAverageValue": "1Gi"}}]
    ),
    "autoscaling.alpha.kubernetes.io/behavior": '{"ScaleUp":null,"ScaleDown":{"StabilizationWindowSeconds":60,'
    '"Policies":[{"Type":"Pods","Value":1,"PeriodSeconds":9}]}}',
}


def hpa(version, annotations=None, name="web", **spec):
    spec = {"scaleTargetRef": OLD_TARGET | {"name": name}, "maxReplicas": 9} | spec
    metadata = {"name": name, "annotations": annotations or {}}
    return {
        "apiVersion": f"autoscaling/{version}",
        "kind": "HorizontalPodAutoscaler",
        "metadata": metadata,
        "spec": spec,
    }


def resource(name, kind, value, **more):
    return {"type": name, "metricType": kind, "metadata": {"value": value} | more}


SIDECAR = {"name": "cpu", "container": "proxy", "target": {"type": "AverageValue", "averageValue": "250m"}}
HPAS = {
    "v1": (hpa("v1", targetCPUUtilizationPercentage=50), [resource("cpu", "Utilization", "50")], None),
    "default": (hpa("v2"), [resource("cpu", "Utilization", "80")], None),
    "annotations": (
        hpa("v1", ALPHA, targetCPUUtilizationPercentage=50),
        [resource("memory", "AverageValue", "1Gi"), resource("cpu", "Utilization", "50")],
        SLOW_DOWN,
    ),
    "v2beta1": (
        hpa("v2beta1", metrics=[{"type": "Resource", "resource": {"name": "memory", "targetAverageUtilization": 70}}]),
        [resource("memory", "Utilization", "70")],
        None,
    ),
    "v2": (
        hpa("v2", metrics=[{"type": "ContainerResource", "containerResource": SIDECAR}], behavior=SLOW_DOWN),
        [resource("cpu", "AverageValue", "250m", containerName="proxy")],
        SLOW_DOWN,
    ),
}


@pytest.fixture
def migrate(spate, bed):
    def call(*documents, encode=str.encode):
        text = "---\n".join(each if isinstance(each, str) else as_yaml(each) for each in documents)
        (bed.dir / "old.yaml").write_bytes(encode(text))
        return spate.call("migrate", "old.yaml")

    return call


def objects(result):
    return [each for each in yaml.safe_load_all(result.stdout) if each]


def test_an_old_object_is_converted_others_keep_their_text_and_losses_are_named(migrate):
    result = migrate(OLD, SERVICE)
    assert result.returncode == 0
    assert objects(result)[0] == {
        "apiVersion": "keda.sh/v1alpha1",
        "kind": "ScaledObject",
        "metadata": {"name": "mailer"},
        "spec": {
            "scaleTargetRef": {"name": "mailer"},
            "maxReplicaCount": 10,
            "triggers": [
                {"type": "redis", "metadata": {"addressFromEnv": "REDIS", "listName": "007", "listLength": "5"}}
            ],
        },
    }
    assert result.stdout.startswith("---\n# Mails orders.\n")
    assert result.stdout.endswith("---\n" + SERVICE)
    for loss in ("old.yaml:10: note", "minReplicaCount", "metadata.resourceVersion", "old.yaml:11: note: comments"):
        assert loss in result.stderr
    assert migrate(result.stdout).stdout == result.stdout


@pytest.mark.parametrize(
    "encode", [lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), lambda text: text.encode("utf-16")]
)
def test_a_file_from_windows_gives_the_same_objects(migrate, encode):
    assert objects(migrate(SERVICE, OLD, encode=encode)) == objects(migrate(SERVICE, OLD))


@pytest.mark.parametrize("name", HPAS)
def test_an_hpa_becomes_a_scaled_object(migrate, name):
    old, triggers, behavior = HPAS[name]
    [new] = objects(migrate(old))
    assert new["metadata"] == {"name": "web", "annotations": {"scaledobject.keda.sh/transfer-hpa-ownership": "true"}}
    assert new["spec"] == {
        "scaleTargetRef": OLD_TARGET | {"apiVersion": "apps/v1"},
        "minReplicaCount": 1,
        "maxReplicaCount": 9,
        "advanced": {"horizontalPodAutoscalerConfig": {"name": "web"} | ({"behavior": behavior} if behavior else {})},
        "triggers": triggers,
    }


def test_an_hpa_on_other_metrics_stays_whole_even_in_a_list(migrate):
    mixed = hpa(
        "v2", name="api", metrics=[{"type": "ContainerResource", "containerResource": SIDECAR}, {"type": "Pods"}]
    )
    result = migrate({"apiVersion": "v1", "kind": "List", "items": [mixed, hpa("v1")]})
    assert (result.returncode, objects(result)[0], objects(result)[1]["kind"]) == (0, mixed, "ScaledObject")
    assert 'default/api: is left as it is: it has a metric of type "Pods"' in result.stderr


def test_what_cannot_be_converted_fails_the_command(migrate):
    references = [{"parameter": "authMode", "name": "kafka", "key": "mode"}]
    old = yaml.safe_load(OLD) | {"kind": "TriggerAuthentication", "spec": {"secretTargetRef": references}}
    result = migrate(old, hpa("v1", minReplicas=20))
    assert (result.returncode, len(objects(result))) == (1, 2)
    assert "kafka no longer reads authMode" in result.stderr
    assert "20 is above maxReplicaCount" in result.stderr
    broken = migrate(OLD, "a: [\n")
    assert (broken.returncode, broken.stdout) == (1, "")


def test_the_output_passes_check_and_takes_a_live_hpa_over(migrate, spate, bed, scene):
    template = pod_template({"app": "web"}, resources={"requests": {"cpu": "1"}})
    deployment = {"apiVersion": "extensions/v1beta1", "kind": "Deployment", "metadata": {"name": "web"}}
    job = yaml.safe_load(OLD) | {"metadata": {"name": "batch"}}
    pod = pod_template({}, env=[{"name": "REDIS", "value": scene.redis.address}])
    job["spec"] |= {"scaleType": "job", "jobTargetRef": {"template": pod}}
    references = [{"parameter": "password", "name": "redis", "key": "password"}]
    authentication = yaml.safe_load(OLD) | {"kind": "TriggerAuthentication", "spec": {"secretTargetRef": references}}
    others = [old | {"metadata": old["metadata"] | {"name": f"h-{name}"}} for name, (old, _, _) in HPAS.items()]
    for each in others:
        each["spec"] = each["spec"] | {"scaleTargetRef": OLD_TARGET | {"name": each["metadata"]["name"]}}
    scene.create(hpa("v1", scaleTargetRef=OLD_TARGET | {"apiVersion": "apps/v1"}))
    documents = [OLD, SERVICE, job, authentication, deployment | {"spec": {"template": template}}, *others]
    result = migrate(*documents, hpa("v1", minReplicas=3))
    assert result.returncode == 0, result.stderr

    assert spate.call("check", "--strict", bed.write("new.yaml", result.stdout)).returncode == 0
    scene.cluster.kubectl("apply", "-n", scene.namespace, "--validate=strict", "-f", "-", stdin=result.stdout)

    def get(*what):
        return scene.cluster.kubectl("get", "-n", scene.namespace, *what)

    scene.reaches(
        ("", "3"), lambda: (get("hpa", "-o", "name"), get("deploy", "web", "-o", "jsonpath={.spec.replicas}"))
    )
