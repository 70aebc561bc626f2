"""spate's EndpointSlices are right while a trigger wants them, and gone when none does."""

import time

from support.helm import RBAC
from support.pod_network.clients import Traffic, in_background
from support.pod_network.kube_proxy import SLICE
from support.pod_network.scene import connections
from support.wait import PATIENCE, until

OWNER = "--gateway-owner=owner"


def create_owner(scene):
    scene.create({"apiVersion": f"{RBAC}/v1", "kind": "Role", "metadata": {"name": "owner"}})


def put_to_sleep(scene, *names):
    for name in names:
        scene.app(name)
        scene.wake_on_connections(name)
    for name in names:
        scene.sleeps(name)


def services_with_slices(scene):
    labels = [item["metadata"]["labels"] for item in scene.items(*SLICE)]
    ours = [label for label in labels if label["endpointslice.kubernetes.io/managed-by"] == "spate.sh"]
    return {label["kubernetes.io/service-name"] for label in ours}


def test_an_edit_of_the_trigger_drops_no_held_connection(scene):
    scene.unready.add("app")
    scene.app(ports=("http", "http-admin"))
    scene.scaled_object(connections(ports="http"), cooldownPeriod=3600)
    scene.sleeps()
    before = scene.slice_ports()
    assert list(before) == ["http"]
    reply = in_background(scene.ask)
    scene.reaches(1)
    scene.patch({"spec": {"triggers": [connections(ports="80,http-admin", maxHeld="50")]}})
    scene.reaches(["http", "http-admin"], lambda: list(scene.slice_ports()))
    scene.unready.clear()
    assert reply.result().port == 8080
    assert (scene.slice_ports()["http"], scene.history.slice_deletions()) == (before["http"], 0)


def test_a_slice_goes_when_its_object_is_deleted_or_paused_or_loses_the_trigger(bare_scene):
    scene = bare_scene
    create_owner(scene)
    scene.start(OWNER)
    put_to_sleep(scene, "deleted", "paused", "edited", "kept")
    scene.delete(name="deleted")
    scene.patch({"metadata": {"annotations": {"autoscaling.keda.sh/paused": "true"}}}, name="paused")
    scene.patch({"spec": {"triggers": [scene.list_trigger()]}}, name="edited")
    scene.reaches({"kept"}, lambda: services_with_slices(scene))

    scene.patch({"metadata": {"annotations": None}}, name="paused")
    scene.sleeps("paused")
    assert scene.ask("paused").pod.startswith("paused-")


def test_a_new_leader_deletes_unwanted_slices_and_the_rest_go_with_the_role_that_owns_them(bare_scene):
    scene = bare_scene
    create_owner(scene)
    scene.start(OWNER)
    put_to_sleep(scene, "deleted", "kept")
    scene.controller.stop()
    scene.delete(name="deleted")
    assert services_with_slices(scene) == {"deleted", "kept"}
    scene.start_controller(OWNER)
    scene.reaches({"kept"}, lambda: services_with_slices(scene))
    assert (scene.history.slice_deletions("kept"), scene.history.counts("kept")) == (0, [0])

    scene.controller.stop()
    scene.cluster.call("DELETE", scene.path(f"{RBAC}/v1", "Role", "owner"))
    scene.reaches(set(), lambda: services_with_slices(scene))


def test_with_no_owner_role_a_slice_goes_with_its_object_although_no_controller_runs(scene):
    put_to_sleep(scene, "app")
    scene.controller.stop()
    scene.delete()
    scene.reaches(None, scene.slice)


def test_a_slice_that_someone_deletes_or_edits_is_mended(scene):
    put_to_sleep(scene, "app")

    def content():
        found = scene.slice()
        return found and (found["metadata"].get("labels"), found["endpoints"], found["ports"])

    right = content()
    edits = [
        {"endpoints": [{"addresses": ["10.0.0.99"]}]},
        {"ports": [{"name": "http", "port": 1}]},
        {"metadata": {"labels": {"kubernetes.io/service-name": "other"}}},
        {"metadata": {"labels": None}},
    ]
    for edit in edits:
        scene.cluster.call("PATCH", scene.slice_path(), edit)
        scene.reaches(right, content)
    scene.cluster.call("DELETE", scene.slice_path())
    scene.reaches(right, content)
    scene.reaches(True, lambda: scene.history.slice_deletions() > 0)
    scene.sleeps()


def test_a_target_runs_while_the_api_server_refuses_its_slice(bare_scene):
    scene = bare_scene
    none = {"count/endpointslices.discovery.k8s.io": "0"}
    scene.create({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "app"}, "spec": {"hard": none}})
    quota = scene.path("v1", "ResourceQuota")
    scene.cluster.call("PATCH", f"{quota}/status", {"status": {"hard": none, "used": none}})
    scene.start()
    scene.app()
    scene.wake_on_connections()
    scene.says("MetricsMissing", "cannot write the Service's EndpointSlice", "exceeded quota")
    scene.settles(1)
    scene.cluster.call("DELETE", quota)
    scene.sleeps()


def test_a_service_that_cannot_be_routed_is_an_error_until_it_is_corrected(scene):
    wrong = {
        "missing": (None, {}, "no such Service"),
        "headless": ({"clusterIP": "None"}, {}, "headless"),
        "external": ({"type": "ExternalName", "externalName": "shop.test"}, {}, "ExternalName"),
        "local": ({"internalTrafficPolicy": "Local"}, {}, "internalTrafficPolicy"),
        "portless": ({}, {"ports": "https"}, "no TCP port"),
    }
    for name, (spec, metadata, _) in wrong.items():
        scene.app_deployment(name, replicas=1)
        if spec is not None:
            scene.service(name, **spec)
        scene.scaled_object(connections(name, **metadata), name=name, cooldownPeriod=0)
    for name, (_, _, words) in wrong.items():
        scene.tells(name, words, "fix:", name=name)
    scene.stays([1] * len(wrong), lambda: [scene.replicas(name) for name in wrong])
    assert services_with_slices(scene) == set()

    scene.service("missing")
    scene.sleeps("missing")
    scene.cluster.call("DELETE", scene.path("v1", "Service", "missing"))
    scene.reaches(set(), lambda: services_with_slices(scene))


def test_a_service_that_leads_elsewhere_or_that_two_triggers_name_is_left_alone(scene):
    scene.app("database", selector=None)
    labels = {"kubernetes.io/service-name": "database", "endpointslice.kubernetes.io/managed-by": "hand"}
    content = {
        "addressType": "IPv4",
        "endpoints": [{"addresses": ["10.0.9.9"]}],
        "ports": [{"name": "http", "port": 80}],
    }
    scene.create({"apiVersion": SLICE[0], "kind": SLICE[1], "metadata": {"name": "mine", "labels": labels}} | content)
    scene.wake_on_connections("database")
    scene.tells("has endpoints that are not spate's", "fix:", name="database")
    scene.reaches(set(), lambda: services_with_slices(scene))

    scene.app(ports=("http", "http-admin"))
    scene.scaled_object(connections(ports="http"), connections(ports="http-admin"))
    scene.tells("another trigger names this Service", "fix:")


def test_an_edit_that_leaves_no_route_drops_no_connection_and_wakes_a_sleeping_target(scene):
    put_to_sleep(scene, "asleep")
    scene.app(replicas=1)
    scene.wake_on_connections(cooldown=3600)
    scene.reaches(3, lambda: len(scene.routed_ips()))
    with Traffic(scene.ask) as traffic:
        traffic.wait_for_more()
        for name in ("app", "asleep"):
            scene.patch({"spec": {"triggers": [connections(name, ports="misspelt")]}}, name=name)
        scene.steps_out()
    assert traffic.failures == []
    scene.reaches(1, lambda: scene.replicas("asleep"))


def test_of_two_objects_for_one_service_the_older_has_it_until_it_is_deleted(scene):
    put_to_sleep(scene, "app")
    scene.deployment(0, name="later")
    scene.scaled_object(connections("app"), name="later")
    scene.tells("already has a trigger on this Service", "app", name="later")
    assert scene.ask().pod.startswith("app-")
    scene.reaches([0, 1], lambda: scene.history.counts("later"))
    scene.delete()
    scene.shows("Ready", "True", name="later")
    scene.reaches("later", lambda: (found := scene.slice()) and found["metadata"]["ownerReferences"][0]["name"])


def test_no_request_is_made_at_rest(scene):
    scene.fill(1, "awake")
    scene.app("awake", replicas=1)
    scene.wake_on_connections("awake", mode="wake")
    put_to_sleep(scene, "app")
    scene.shows("Active", "True", name="awake")

    def requests():
        by_controller = [r for r in scene.home.requests() if r.get("objectRef", {}).get("resource") != "leases"]
        return len(by_controller), len(scene.cluster.requests_by(scene.home.namespace, "gateway"))

    def has_a_quiet_spell():
        before = requests()
        time.sleep(16)
        return requests() == before

    assert 0 not in requests()
    until(has_a_quiet_spell, "16 s without a request", within=2 * PATIENCE)
