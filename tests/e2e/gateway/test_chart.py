"""The controller and the gateway with the chart's accounts and arguments, installed by real Helm."""

import pytest

from support.helm import Release
from support.pod_network.network_policies import ingress, pods

GATEWAY = {"enabled": True, "settle": "1s", "shutdownDelay": "0s"}


def sleep_and_wake(scene, release):
    """Uses every right: the slice is made, edited and deleted, and a NetworkPolicy is evaluated."""
    controller = release.start()
    scene.wait_for_gateways()
    friend, stranger = scene.client("friend"), scene.client("stranger")
    gateway = pods(release.namespace, **{"app.kubernetes.io/name": "spate-gateway"})
    scene.create(ingress("app", gateway, pods(app="friend")))
    scene.app()
    scene.wake_on_connections(mode="wake")
    scene.sleeps()
    with pytest.raises(ConnectionError):
        scene.ask_from(stranger)
    assert scene.ask_from(friend).pod.startswith("app-")
    scene.fill(1)
    scene.steps_out()
    scene.fill(0)
    scene.sleeps()
    ports = scene.slice_ports()
    scene.cluster.call("PATCH", scene.slice_path(), {"ports": []})
    scene.reaches(ports, scene.slice_ports)

    assert release.denied() == []
    requests = scene.cluster.requests_by(release.namespace, "spate-gateway")
    assert {(request["verb"], request["objectRef"]["resource"]) for request in requests} == {("get", "leases")}
    return controller


def test_for_the_whole_cluster_and_uninstalling_leaves_no_slice(private_scene):
    scene, release = private_scene, Release(private_scene.home)
    release.install(gateway=GATEWAY)
    sleep_and_wake(scene, release).crash()
    release.helm("uninstall", "spate")
    scene.reaches(None, scene.slice)


def test_for_some_namespaces_and_turning_it_off_leaves_no_slice_and_wakes_the_target(bare_scene):
    scene, release = bare_scene, Release(bare_scene.home)
    release.install(gateway=GATEWAY, namespaces=[scene.namespace])
    sleep_and_wake(scene, release).stop()

    release.install(namespaces=[scene.namespace])
    release.forget_requests()
    release.start()
    scene.steps_out()
    scene.reaches([], scene.gateways)
    assert release.denied() == []
