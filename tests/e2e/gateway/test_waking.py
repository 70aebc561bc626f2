"""A connection wakes a target from zero, and the gateway enters and leaves the path of the target's Service."""

import contextlib
import random
import socket

import pytest

from support.hpa_driver import HpaDriver
from support.manifests import QUICK_DOWN
from support.pod_network.clients import Traffic, in_background
from support.pod_network.scene import Reply, connections
from support.protocols import PROTOCOLS, WebSocket, get
from support.wait import PATIENCE, until


@contextlib.contextmanager
def open_websockets(scene, count, service="app"):
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            stack.enter_context(contextlib.closing(WebSocket(*scene.pick(service, "websocket"))))
        yield


def test_each_protocol_wakes_a_target_and_it_goes_back_to_zero(scene):
    for protocol in PROTOCOLS:
        scene.app(protocol, ports=(protocol,))
        scene.wake_on_connections(protocol)
    for protocol in PROTOCOLS:
        scene.sleeps(protocol, protocol)
    replies = {protocol: in_background(lambda p=protocol: scene.ask(p, p)) for protocol in PROTOCOLS}
    for protocol, reply in replies.items():
        assert reply.result().pod.startswith(f"{protocol}-")
        scene.reaches([0, 1, 0], lambda p=protocol: scene.history.counts(p))


def test_beside_pod_metrics_the_gateway_only_wakes_and_the_requests_size_the_target(scene):
    scene.app()
    metric = {"metric": "http_requests_total", "mode": "rate", "targetValue": "0.1"}
    triggers = connections(), {"type": "pod-metrics", "metadata": metric}
    scene.scaled_object(*triggers, maxReplicaCount=2, cooldownPeriod=3, advanced=QUICK_DOWN)
    scene.sleeps()
    scene.pre_stop = PATIENCE
    with Traffic(scene.ask) as traffic:
        scene.reaches(2)
        scene.steps_out()
        traffic.wait_for_more()
    assert traffic.failures == []
    scene.sleeps()


def test_in_mode_wake_the_gateway_steps_out_and_is_back_before_the_count_is_zero(scene):
    scene.app(ports=("websocket",))
    scene.wake_on_connections(mode="wake")
    scene.sleeps(port="websocket")
    with contextlib.closing(WebSocket(*scene.pick(port="websocket"))) as through_the_gateway:
        first = through_the_gateway.ask()
        scene.steps_out("websocket")
        assert scene.ask(port="websocket") == Reply.parse(first)
        scene.stays(1, seconds=4)
        assert through_the_gateway.ask() == first
    scene.sleeps(port="websocket")
    scene.reaches([scene.gateway_ips()], scene.history.slices_at_sleeps)


def test_the_gateway_steps_in_while_no_pod_is_ready(scene):
    scene.fill(10)
    scene.app(replicas=2)
    scene.wake_on_connections(mode="wake")
    scene.shows("Active", "True")
    scene.steps_out()
    scene.unready.add("app")
    scene.reaches(scene.gateway_ips(), scene.routed_ips)

    def request_that_waits():
        """A gateway may take one connection before it hears that the pods are unready."""
        reply = in_background(scene.ask)
        with contextlib.suppress(TimeoutError):
            reply.result(timeout=2)
        return None if reply.done() else reply

    reply = until(request_that_waits, "held connection")
    scene.unready.clear()
    assert reply.result().pod in {pod.name for pod in scene.app_pods()}
    scene.steps_out()
    assert scene.history.counts() == [2]


def test_in_mode_count_the_gateway_stays_beside_the_pods(scene):
    scene.app(ports=("websocket",))
    scene.scaled_object(connections(), cooldownPeriod=1)
    scene.sleeps(port="websocket")
    with contextlib.closing(WebSocket(*scene.pick(port="websocket"))) as connection:
        connection.ask()
        scene.reaches(scene.gateway_ips() | scene.pod_ips(), lambda: scene.routed_ips(port="websocket"))
        scene.stays(1, seconds=4)
    scene.sleeps(port="websocket")
    assert scene.history.slice_deletions() == 0


def test_a_service_without_a_selector_is_sized_by_an_exact_count(scene):
    scene.app(ports=("websocket",), selector=None)
    scene.scaled_object(connections(mode="wake", targetConnections="2"), cooldownPeriod=1, advanced=QUICK_DOWN)
    scene.sleeps(port="websocket")
    with open_websockets(scene, 5):
        scene.settles(3)
        scene.reaches(True, lambda: len({scene.ask(port="websocket").pod for _ in range(10)}) > 1)
        assert scene.routed_ips(port="websocket") == scene.gateway_ips()
    scene.sleeps(port="websocket")


def test_each_port_of_a_service_leads_to_its_own_target_port(scene):
    scene.app_deployment(ports=("http", "http-admin", "http-debug"))
    scene.service(
        ports=[
            {"name": "http-by-name", "port": 80, "targetPort": "http-admin", "appProtocol": "http"},
            {"name": "http-by-number", "port": 81, "targetPort": 8082},
            {"name": "http-same", "port": 8080},
            {"name": "dns", "port": 53, "protocol": "UDP"},
        ]
    )
    scene.service("unnamed", ports=[{"port": 80, "targetPort": "http"}], selector={"app": "app"})
    scene.scaled_object(connections(), connections("unnamed"), cooldownPeriod=3600)
    scene.sleeps(port="http-same")
    scene.reaches(scene.gateway_ips(), lambda: scene.routed_ips("unnamed", ""))
    expected = {("app", "http-by-name"): 8081, ("app", "http-by-number"): 8082, ("app", "http-same"): 8080}
    expected["unnamed", ""] = 8080
    addresses = {port: scene.pick(*port) for port in expected}
    assert {port: Reply.parse(get(*address)).port for port, address in addresses.items()} == expected
    protocols = {port["name"]: port.get("appProtocol") for port in scene.slice()["ports"]}
    assert protocols == {"http-by-name": "http", "http-by-number": None, "http-same": None}


def test_a_request_on_the_way_down_cancels_it(bare_scene):
    scene = bare_scene
    scene.start("--gateway-settle=1m")
    scene.app(replicas=1, ports=("websocket",))
    scene.fill(1)
    scene.wake_on_connections(mode="wake")
    scene.shows("Active", "True")
    scene.steps_out("websocket")
    scene.fill(0)
    port = until(scene.slice_ports, "slice")["websocket"]
    scene.stays(1)
    with contextlib.closing(WebSocket(scene.gateways()[0].ip, port)) as connection:
        assert Reply.parse(connection.ask()).pod == scene.app_pods()[0].name
        scene.steps_out("websocket")
    assert scene.history.counts() == [1]


@pytest.mark.parametrize("mode", ["wake", "count"])
def test_no_request_fails_while_a_target_sleeps_and_wakes(scene, mode):
    scene.pre_stop = PATIENCE
    scene.app()
    scene.wake_on_connections(mode=mode, cooldown=0)
    scene.sleeps()
    # The pauses end around the moment at which the count is set to zero, or a little later.
    pauses = random.Random(20)
    with Traffic(scene.ask, lambda: pauses.choice([0, pauses.uniform(0.5, 5)])) as traffic:
        until(lambda: traffic.failures or scene.history.counts().count(1) > 3, "fourth wake", within=5 * PATIENCE)
    assert traffic.failures == []
    scene.reaches(True, lambda: all(ips == scene.gateway_ips() for ips in scene.history.slices_at_sleeps()))


def test_a_flood_on_one_service_does_not_keep_another_from_waking(scene):
    scene.unready.add("flooded")
    for name in ("flooded", "app"):
        scene.app(name)
        scene.wake_on_connections(name, maxHeld="10")
    for name in ("flooded", "app"):
        scene.sleeps(name)

    with contextlib.ExitStack() as sockets:
        for _ in range(500):
            with contextlib.suppress(ConnectionResetError):
                sockets.enter_context(socket.create_connection(scene.pick("flooded"), PATIENCE))
        with Traffic(lambda: socket.create_connection(scene.pick("flooded")).close(), pause=lambda: 0.002):
            assert scene.ask().pod.startswith("app-")
            scene.says("MetricsMissing", "refused", "maxHeld is 10", name="flooded")
        assert scene.condition("MetricsMissing") == {}


def test_under_the_hpa_driver_only_an_object_with_a_cpu_trigger_gets_an_hpa(private_scene):
    scene, driver = private_scene, HpaDriver(private_scene)
    scene.start("--driver=hpa", f"--metrics-api-listen=127.0.0.1:{driver.port}")
    driver.register()
    cpu = {"type": "cpu", "metricType": "Utilization", "metadata": {"value": "50"}}
    objects = {"plain": [], "with-cpu": [cpu]}
    for name, others in objects.items():
        scene.app(name, ports=("websocket",), selector=None)
        triggers = connections(name, targetConnections="2"), *others
        scene.scaled_object(*triggers, name=name, cooldownPeriod=1, advanced=QUICK_DOWN)
    for name in objects:
        scene.sleeps(name, "websocket")
        with open_websockets(scene, 5, name):
            scene.reaches(3, lambda name=name: scene.replicas(name))
    for name in objects:
        scene.sleeps(name, "websocket")
        scene.reaches([scene.gateway_ips()], lambda name=name: scene.history.slices_at_sleeps(name))
    assert list(driver.hpas()) == ["keda-hpa-with-cpu"]
    assert [step for step in scene.scalings("with-cpu") if 0 not in step] == []
