"""`spate check` on the connections trigger, and on the kinds of KEDA's family that spate ignores."""

import json

import pytest

from support.jobs import scaled_job
from support.manifests import as_yaml, keda_object, workload

TRIGGER = "spec.triggers[0]"
SERVICE_NAME = f"{TRIGGER}.metadata.serviceName"
PORTS = [{"name": "http", "port": 80, "targetPort": 8080}, {"name": "dns", "port": 53, "protocol": "UDP"}]
POD_METRICS = {"type": "pod-metrics", "metadata": {"metric": "requests", "mode": "rate", "targetValue": "5"}}
CPU = {"type": "cpu", "metricType": "Utilization", "metadata": {"value": "60"}}
PRE_STOP = {"lifecycle": {"preStop": {"sleep": {"seconds": 5}}}}


def connections(**metadata):
    return {"type": "connections", "metadata": {"serviceName": "shop"} | metadata}


def scaled(*triggers, name="app", namespace="default", **spec):
    spec = {"scaleTargetRef": {"name": name}, "triggers": list(triggers) or [connections()]} | spec
    return keda_object("ScaledObject", name, spec, **({"namespace": namespace} if namespace != "default" else {}))


def service(name="shop", **spec):
    spec = {"selector": {"app": "app"}, "ports": PORTS} | spec
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}


def target(**container):
    manifest = workload("app", 0, **container)
    del manifest["spec"]["replicas"]
    return manifest


# The one finding, objects that have it, and sets of objects that come close but are sound.
RULES = {
    "a ScaledJob": (("error", f"{TRIGGER}.type", "ScaledJob"), [scaled_job(connections())]),
    "headless": (
        ("error", SERVICE_NAME, "headless"),
        [scaled(), service(clusterIP="None")],
        [scaled(), service("other", clusterIP="None")],
        [scaled(namespace="other"), service(clusterIP="None")],
    ),
    "an external name": (("error", SERVICE_NAME, "ExternalName"), [scaled(), service(type="ExternalName", ports=[])]),
    "local traffic": (
        ("error", SERVICE_NAME, "internalTrafficPolicy"),
        [scaled(), service(internalTrafficPolicy="Local")],
        [scaled(), service(internalTrafficPolicy="Cluster")],
    ),
    "only UDP": (("error", SERVICE_NAME, "no TCP port"), [scaled(), service(ports=PORTS[1:])]),
    "a target port": (
        ("error", f"{TRIGGER}.metadata.ports", '"8080"'),
        [scaled(connections(ports="http,8080")), service()],
        [scaled(connections(ports="http, 80")), service()],
    ),
    "another selector": (
        ("warning", SERVICE_NAME, "app=web"),
        [scaled(), service(selector={"app": "web"}), target(**PRE_STOP)],
        [scaled(), service(selector={"app": "app", "apps.kubernetes.io/pod-index": "0"}), target(**PRE_STOP)],
        [scaled(), service(selector={"app": "web"})],
    ),
    "two objects": (
        ("error", SERVICE_NAME, "ScaledObject default/app"),
        [scaled(), scaled(name="rival")],
        [scaled(), scaled(name="rival", namespace="other")],
    ),
    "two triggers": (
        ("error", "spec.triggers[1].metadata.serviceName", TRIGGER),
        [scaled(connections(ports="80"), connections(ports="443"))],
        [scaled(connections(), connections(serviceName="admin"))],
    ),
    "nothing measures traffic": (
        ("warning", f"{TRIGGER}.metadata.mode", "busy target"),
        [scaled(connections(mode="wake"), CPU)],
        [scaled(connections(mode="wake"), POD_METRICS)],
        [scaled(connections(mode="wake"), minReplicaCount=1)],
        [scaled(connections(mode="wake")), service(selector=None)],
    ),
    "no preStop hook": (
        ("warning", TRIGGER, "preStop"),
        [scaled(), target()],
        [scaled(), target(**PRE_STOP)],
        [scaled(), target(command=["serve"])],
        [scaled(minReplicaCount=1), target()],
    ),
}


@pytest.fixture
def check(spate, bed):
    def call(objects, *flags):
        result = spate.call("check", bed.write("app.yaml", as_yaml(*objects)), "-o", "json", *flags)
        return [(each["severity"], each["field"], each["cause"]) for each in json.loads(result.stdout)["problems"]]

    return call


@pytest.mark.parametrize("name", RULES)
def test_a_rule_finds_its_mistake_and_passes_its_neighbours(check, name):
    (severity, field, words), faulty, *sound = RULES[name]
    [found] = check(faulty)
    assert found[:2] == (severity, field) and words in found[2]
    for objects in sound:
        assert check(objects) == []


def test_connect_does_not_read_the_gateway_but_checks_the_clusters_service(check, bare_scene):
    [(severity, _, cause)] = check([scaled()], "--connect")
    assert severity == "warning" and "only a running spate" in cause
    bare_scene.create(service())
    bare_scene.create(service("headless", clusterIP="None"))
    objects = [scaled(connections(serviceName=name), name=name) for name in ("shop", "headless", "absent")]
    found = check(objects, "--connect", "--timeout=60", f"--kubeconfig={bare_scene.kubeconfig}")
    assert [severity for severity, _, _ in found] == ["warning", "error", "error"]
    assert "is headless" in found[1][2] and "not found" in found[2][2]


def other(version, kind):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": "app"}, "spec": {}}


def test_each_ignored_kind_of_kedas_family_is_a_warning(check):
    rows = [
        (other("http.keda.sh/v1alpha1", "HTTPScaledObject"), "HTTP add-on"),
        (other("http.keda.sh/v1beta1", "InterceptorRoute"), "HTTP add-on"),
        (other("eventing.keda.sh/v1alpha1", "CloudEventSource"), "CloudEvents"),
        (other("eventing.keda.sh/v1alpha1", "ClusterCloudEventSource"), "CloudEvents"),
        (other("keda.kedify.io/v1alpha1", "PodResourceProfile"), "an extension of KEDA"),
    ]
    found = check([*(manifest for manifest, _ in rows), other("example.com/v1", "InterceptorRoute")])
    for (severity, _, cause), (_, words) in zip(found, rows, strict=True):
        assert severity == "warning" and words in cause and "spate ignores it" in cause


def test_run_says_how_to_convert_an_http_scaled_object(spate, bed):
    result = spate.call("run", bed.write("app.yaml", as_yaml(other("http.keda.sh/v1alpha1", "HTTPScaledObject"))))
    assert result.returncode == 1
    assert "spate ignores it" in result.stderr and "spate migrate" in result.stderr
