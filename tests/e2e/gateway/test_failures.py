"""Connections when a controller or a gateway stops, dies or is missing."""

import contextlib
import json
import socket
from functools import partial

from support.pod_network.clients import Traffic, in_background
from support.pod_network.scene import CONTROL_PORT, connections, gateway_deployment
from support.protocols import WebSocket
from support.wait import PATIENCE, until


def test_held_connections_survive_the_leaders_death_and_the_ports_stay(bare_scene):
    scene, names = bare_scene, ("before", "meanwhile")
    leader = scene.start("--leader-elect")
    scene.unready.add("before")
    for name in names:
        scene.app(name)
        scene.wake_on_connections(name, mode="wake")
    for name in names:
        scene.sleeps(name)
    ports = [scene.slice_ports(name) for name in names]
    standby = scene.start_controller("--leader-elect")
    scene.reaches(True, lambda: bool(standby.logs(msg="standing by")))

    replies = [in_background(lambda: scene.ask("before"))]
    scene.reaches(1, lambda: scene.replicas("before"))
    leader.crash()
    replies.append(in_background(lambda: scene.ask("meanwhile")))
    assert replies[1].result().pod.startswith("meanwhile-")
    assert not replies[0].done()
    scene.unready.clear()
    assert replies[0].result().pod.startswith("before-")

    for name in names:
        scene.sleeps(name)
    assert [scene.slice_ports(name) for name in names] == ports
    assert [scene.history.counts(name) for name in names] == [[0, 1, 0]] * 2


def test_a_new_controller_learns_of_the_connections_that_are_open(scene):
    scene.app(ports=("websocket",), selector=None)
    scene.wake_on_connections(cooldown=0)
    scene.sleeps(port="websocket")
    with contextlib.closing(WebSocket(*scene.pick(port="websocket"))) as connection:
        first = connection.ask()
        scene.controller.crash()
        scene.start_controller()
        scene.stays(1, seconds=6)
        assert connection.ask() == first
    scene.reaches([0, 1, 0], scene.history.counts)


def test_a_gateway_that_is_told_to_stop_still_delivers_what_it_holds(scene):
    scene.unready.add("app")
    scene.app()
    scene.wake_on_connections()
    scene.sleeps()
    reply = in_background(scene.ask)
    scene.reaches(1)
    old = scene.gateways()
    scene.patch_gateways(replicas=0)
    scene.reaches(1, lambda: sum(pod.container.instance.process.is_running() for pod in old))
    scene.reaches(None, scene.slice)
    scene.unready.clear()
    assert reply.result().pod.startswith("app-")
    scene.reaches([], lambda: scene.home.items("v1", "Pod"))


def test_replacing_the_gateways_drops_no_connection(bare_scene):
    scene = bare_scene
    scene.start(shutdown_delay="20s")
    scene.app(ports=("http", "websocket"), selector=None)
    scene.wake_on_connections(cooldown=3600)
    scene.sleeps()
    old = scene.gateways()
    with contextlib.closing(WebSocket(*scene.pick(port="websocket"))) as connection:
        with Traffic(scene.ask) as traffic:
            traffic.wait_for_more()
            scene.patch_gateways(template=gateway_deployment(shutdown_delay="0s")["spec"]["template"])
            scene.reaches(True, lambda: all(pod.deleted.is_set() for pod in old))
            scene.wait_for_gateways()
            scene.reaches(scene.gateway_ips(), scene.routed_ips)
            # One old gateway carries the WebSocket, and so it must go on.
            scene.reaches(1, lambda: sum(pod.container.instance.process.is_running() for pod in old))
            traffic.wait_for_more()
        assert traffic.failures == []
        assert connection.ask().startswith("app-")
    scene.reaches(2, lambda: len(scene.home.items("v1", "Pod")))


def test_a_gateway_that_dies_leaves_the_slice_before_kubernetes_notices_and_returns_after_a_restart(scene):
    scene.app(selector=None)
    scene.wake_on_connections()
    scene.sleeps()
    dead, alive = scene.gateways()
    dead.container.instance.crash()
    scene.reaches({alive.ip}, scene.routed_ips)
    assert scene.history.counts() == [0]
    assert all(scene.ask().pod.startswith("app-") for _ in range(10))

    dead.container.start()
    scene.reaches({alive.ip, dead.ip}, scene.routed_ips)
    alive.container.instance.crash()
    scene.reaches({dead.ip}, scene.routed_ips)
    assert scene.ask().pod.startswith("app-")


def test_with_no_gateway_left_the_target_runs_and_the_object_says_why(scene):
    scene.app()
    scene.wake_on_connections()
    scene.sleeps()
    scene.patch_gateways(replicas=0)
    scene.says("MetricsMissing", "no gateway is running", scene.home.namespace)
    scene.steps_out()
    assert scene.ask().pod.startswith("app-")

    scene.patch_gateways(replicas=2)
    scene.wait_for_gateways()
    scene.sleeps()
    scene.reaches({}, lambda: scene.condition("MetricsMissing"))


def test_with_the_gateway_off_the_target_runs_and_nothing_of_services_is_read(bare_scene):
    scene = bare_scene
    scene.start_spate()
    scene.app()
    scene.scaled_object(connections(), cooldownPeriod=0)
    scene.says("MetricsMissing", "the gateway is off", "gateway.enabled")
    scene.settles(1)
    asked = {request.get("objectRef", {}).get("resource") for request in scene.requests()}
    assert "scaledobjects" in asked
    assert not asked & {"services", "endpointslices", "networkpolicies"}


def test_a_link_with_a_wrong_key_is_refused_and_the_real_one_goes_on(scene):
    scene.app()
    scene.wake_on_connections()
    scene.sleeps()
    messages = {"kind": "Hello", "key": "wrong"}, {"kind": "RemoveRoute", "service": f"{scene.namespace}/app"}
    for gateway in scene.gateways():
        with socket.create_connection((gateway.ip, CONTROL_PORT), PATIENCE) as link:
            link.sendall("".join(json.dumps(message) + "\n" for message in messages).encode())
            with contextlib.suppress(ConnectionResetError):
                assert link.recv(1024) == b""
        refusals = until(partial(gateway.container.instance.logs, msg="refused a link"), "log line")
        assert "its key is not" in str(refusals)
    assert scene.ask().pod.startswith("app-")
    assert scene.controller.logs(msg="no link to the gateway") == []
