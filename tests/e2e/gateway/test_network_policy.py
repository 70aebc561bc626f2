"""The gateway opens no path that a NetworkPolicy has closed. Clients connect from the addresses of their pods."""

import pytest

from support import protocols
from support.pod_network.network_policies import POLICY, egress, ingress, pods


@pytest.fixture
def gateway(scene):
    return pods(scene.home.namespace, app="gateway")


def replace(scene, policy):
    scene.cluster.call("PATCH", scene.path(*POLICY, policy["metadata"]["name"]), policy)


def is_refused(scene, client):
    try:
        scene.ask_from(client)
    except ConnectionError:
        return True
    return False


def test_only_a_client_that_the_ingress_rules_allow_wakes_the_target_or_passes(scene, gateway):
    friend, stranger = scene.client("friend"), scene.client("stranger")
    outsider, partner = "10.0.1.1", "10.0.2.1"
    partners = {"ipBlock": {"cidr": "10.0.2.0/24"}}
    scene.create(ingress("app", gateway, pods(app="friend"), partners))
    scene.app(selector=None)
    scene.wake_on_connections(cooldown=3600)
    scene.sleeps()
    assert is_refused(scene, stranger) and is_refused(scene, outsider)
    scene.stays([0], scene.history.counts)

    assert scene.ask_from(friend) == scene.ask_from(partner)
    assert is_refused(scene, stranger) and is_refused(scene, outsider)

    replace(scene, ingress("app", gateway, pods(app="stranger")))
    scene.reaches((True, False), lambda: (is_refused(scene, friend), is_refused(scene, stranger)))


def test_a_client_whose_egress_rules_lead_only_to_the_gateway_gets_no_further(scene, gateway):
    confined, permitted = scene.client("confined"), scene.client("permitted")
    scene.create(egress("confined", gateway))
    scene.create(egress("permitted", gateway, pods(app="app")))
    scene.app()
    scene.wake_on_connections()
    scene.sleeps()
    assert is_refused(scene, confined)
    scene.stays([0], scene.history.counts)
    assert scene.ask_from(permitted).pod.startswith("app-")


def test_a_policy_that_keeps_the_gateway_out_keeps_the_target_running_and_the_fix_works(scene, gateway):
    friend = scene.client("friend")
    scene.app()
    scene.wake_on_connections()
    scene.sleeps()

    scene.create(ingress("app", pods(app="friend")))
    scene.says("MetricsMissing", "app-ingress", "fix: add an ingress rule", "app=gateway", scene.home.namespace)
    scene.steps_out()
    scene.stays(1)
    replace(scene, ingress("app", pods(app="friend"), gateway))
    scene.sleeps()

    through_gateway = scene.pick()
    scene.create(egress("friend", pods(app="app")))
    scene.says("MetricsMissing", "friend-egress", "fix: add an egress rule", "20000 to 31999")
    scene.steps_out()
    # A proxy may lag behind the slice's deletion, so the gateway goes on serving the clients that are allowed.
    assert protocols.get(*through_gateway, source=friend).startswith("app-")
    replace(scene, egress("friend", pods(app="app"), gateway))
    scene.sleeps()
    assert scene.ask_from(friend).pod.startswith("app-")
