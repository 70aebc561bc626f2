"""`spate migrate` on the objects of KEDA's HTTP add-on."""

import pytest
import yaml

from support.manifests import KEDA, as_yaml, keda_object

SKIP = "httpscaledobject.keda.sh/skip-scaledobject-creation"
RESTORE = {"restoreToOriginalReplicaCount": True}
TARGET = {"name": "app", "service": "shop", "port": 8080}
CPU = {"type": "cpu", "metricType": "Utilization", "metadata": {"value": "60"}}
PLAIN = {"serviceName": "shop", "ports": "8080", "targetConnections": "100"}


def http_object(metadata=None, **spec):
    head = {"apiVersion": "http.keda.sh/v1alpha1", "kind": "HTTPScaledObject"}
    return head | {"metadata": {"name": "app"} | (metadata or {}), "spec": {"scaleTargetRef": TARGET} | spec}


def interceptor_route(**spec):
    head = {"apiVersion": "http.keda.sh/v1beta1", "kind": "InterceptorRoute", "metadata": {"name": "route"}}
    return head | {"spec": {"target": {"service": "shop", "port": 8080}, "scalingMetric": {"concurrency": {}}} | spec}


def asks_add_on(**route):
    return {"type": "external-push", "metadata": {"scalerAddress": "127.0.0.1:1"} | route}


def scaled(*triggers, name="app", metadata=None, **spec):
    spec = {"scaleTargetRef": {"name": name}, "triggers": list(triggers)} | spec
    return keda_object("ScaledObject", name, spec, **(metadata or {}))


def connections(**metadata):
    return {"type": "connections", "metadata": PLAIN | metadata}


ON_ROUTE = scaled(asks_add_on(interceptorRoute="route"))


@pytest.fixture
def migrate(spate, bed):
    """Gives each object a file of its own."""

    def call(*manifests):
        return spate.call("migrate", *(bed.write(f"{n}.yaml", as_yaml(each)) for n, each in enumerate(manifests)))

    return call


def objects(result):
    return [each for each in yaml.safe_load_all(result.stdout) if each]


def test_every_field_is_converted_or_named(migrate, spate, bed):
    metadata = {"namespace": "shop", "labels": {"team": "web"}, "annotations": {"owner": "ann"}}
    workload = {"name": "web", "apiVersion": "apps/v1", "kind": "StatefulSet"}
    result = migrate(
        http_object(
            metadata
            | {"annotations": {"owner": "ann", SKIP: "false"}, "finalizers": ["httpscaledobject.http.keda.sh"]},
            scaleTargetRef=workload | {"service": "shop", "portName": "http"},
            replicas={"min": 0, "max": "12", "minimum": 1},
            scaledownPeriod=60,
            initialCooldownPeriod=20,
            scalingMetric={"concurrency": {"targetValue": 7}},
            targetPendingRequests=9,
            timeouts={"conditionWait": "1m30s", "responseHeader": "5s"},
            hosts=["shop.example"],
            pathPrefixes=["/cart"],
            headers=[{"name": "x-beta"}],
            coldStartTimeoutFailoverRef={"service": "sorry", "port": 80},
        )
    )
    trigger = connections(ports="http", targetConnections="7", holdTimeout="1m30s")
    counts = {"minReplicaCount": 0, "maxReplicaCount": 12, "cooldownPeriod": 60, "initialCooldownPeriod": 20}
    expected = scaled(trigger, metadata=metadata, scaleTargetRef=workload, advanced=RESTORE, **counts)
    assert (result.returncode, objects(result)) == (0, [expected])
    lost = ["hosts", "pathPrefixes", "headers", "coldStartTimeoutFailoverRef", "timeouts.responseHeader"]
    for field in (*lost, "targetPendingRequests", "replicas.minimum"):
        assert any(f" spec.{field}: " in line and "left out" in line for line in result.stderr.splitlines()), field
    for words in (
        "gateway.enabled",
        "pause scaling",
        'Ingress back at Service "shop"',
        "--cascade=orphan",
        "metadata.finalizers",
    ):
        assert words in result.stderr
    new = bed.write("new.yaml", result.stdout)
    assert spate.call("check", "--strict", new).returncode == 0
    assert spate.call("migrate", new).stdout == result.stdout


def test_the_oldest_form_is_converted_even_in_the_wrong_api_group(migrate):
    target = {"deployment": "app", "service": "shop", "port": 8080}
    result = migrate(http_object(scaleTargetRef=target, host="a", targetPendingRequests=5) | {"apiVersion": KEDA})
    assert (result.returncode, objects(result)) == (0, [scaled(connections(targetConnections="5"), advanced=RESTORE)])
    assert "spec.host: is left out" in result.stderr


def test_a_request_rate_is_left_to_mend_if_it_sized_the_target(migrate):
    rate = {"requestRate": {"targetValue": 25, "window": "1m"}}
    result = migrate(http_object(scalingMetric=rate))
    assert (result.returncode, objects(result)) == (1, [scaled(connections(), advanced=RESTORE)])
    assert "pod-metrics" in result.stderr and 'targetValue: "25"' in result.stderr
    assert migrate(http_object(scalingMetric=rate, replicas={"max": 1})).returncode == 0


@pytest.mark.parametrize(
    ("spec", "metadata", "note"),
    [
        ({"timeouts": {"readiness": "8m"}}, {"holdTimeout": "8m"}, "route: becomes a connections trigger"),
        ({"timeouts": {"readiness": "0s"}}, {"holdTimeout": "900s"}, "readiness: becomes 15 min"),
        ({"timeouts": {"request": "1h"}}, {"holdTimeout": "900s"}, "request: is left out"),
        ({"coldStart": {"maxPendingRequests": 50, "placeholder": {}}}, {"maxHeld": "50"}, "placeholder: is left out"),
        ({"staticRoutes": [{"rules": [{"paths": [{"value": "/healthz"}]}]}]}, {}, "probePaths"),
    ],
)
def test_an_interceptor_route_moves_into_its_scaled_object(migrate, spec, metadata, note):
    result = migrate(ON_ROUTE, interceptor_route(**spec))
    assert (result.returncode, objects(result)) == (0, [scaled(connections(**metadata))])
    assert note in result.stderr


def test_a_users_own_scaled_object_keeps_its_other_triggers(migrate):
    route = http_object({"annotations": {SKIP: "true"}}, replicas={"max": 3})
    own = scaled(CPU, asks_add_on(httpScaledObject="app") | {"name": "web"}, name="own", maxReplicaCount=9)
    proxy = {"type": "ExternalName", "externalName": "keda-add-ons-http-interceptor-proxy.keda"}
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "proxy"}, "spec": proxy}
    result = migrate(route, own, service)
    expected = scaled(CPU, connections(mode="count") | {"name": "web"}, name="own", maxReplicaCount=9)
    assert (result.returncode, objects(result)) == (0, [expected, service])
    assert "spec.replicas: had no effect" in result.stderr
    assert "Service default/proxy: spec: names the add-on's interceptor" in result.stderr
    assert "--cascade" not in result.stderr


def test_a_clusters_dump_gives_one_scaled_object_without_its_owner(migrate):
    owner = {"ownerReferences": [{"kind": "HTTPScaledObject", "name": "app", "uid": "1"}], "uid": "2"}
    items = [http_object(), scaled(asks_add_on(httpScaledObject="app"), metadata=owner)]
    result = migrate({"apiVersion": "v1", "kind": "List", "items": items})
    assert (result.returncode, objects(result)) == (0, [scaled(connections())])


def test_what_cannot_be_converted_stays_and_fails_the_command(migrate):
    for manifest, words in [
        (interceptor_route(), "give spate migrate that object's file too"),
        (http_object({"annotations": {SKIP: "true"}}), "give spate migrate that object's file too"),
        (ON_ROUTE, "InterceptorRoute default/route: it is not in the files"),
        (http_object({"ownerReferences": [{"kind": "Function", "name": "f"}]}), 'it belongs to Function "f"'),
        (http_object(scaleTargetRef={"name": "app"}), "names no Service"),
        (http_object(scaleTargetRef={"service": "shop"}), "names no workload"),
        (http_object(replicas=3), "spec.replicas is not a mapping"),
        (http_object(timeouts={"conditionWait": 30}), "not a duration such as 30s"),
    ]:
        result = migrate(manifest)
        assert (result.returncode, objects(result)) == (1, [manifest]), words
        assert words in result.stderr


def test_the_output_replaces_the_add_ons_paused_scaled_object_and_keeps_its_count(migrate, scene):
    def kubectl(*arguments, **options):
        return scene.cluster.kubectl("-n", scene.namespace, *arguments, **options)

    scene.deployment(3)
    paused = {"annotations": {"autoscaling.keda.sh/paused-replicas": "3"}}
    scene.create(scaled(asks_add_on(httpScaledObject="app"), metadata=paused, pollingInterval=15, advanced=RESTORE))
    scene.shows("Paused", "True")
    kubectl("apply", "--validate=strict", "-f", "-", stdin=migrate(http_object()).stdout)
    stored = scene.cluster.get(scene.path(KEDA, "ScaledObject"))
    assert stored["spec"]["triggers"] == [connections()]
    assert paused["annotations"].items() <= stored["metadata"]["annotations"].items()
    kubectl("annotate", "scaledobject", "app", "autoscaling.keda.sh/paused-replicas-")
    scene.shows("Active", "True")
    assert scene.replicas() == 3
