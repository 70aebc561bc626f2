"""`spate gateway` as a process: its flags, health, metrics and shutdown."""

import signal
import socket

import pytest

from support.gateway_link import DrivenGateway
from support.ports import free_port
from support.wait import PATIENCE, reaches, until


@pytest.fixture
def gateway(bare_scene):
    scene = bare_scene
    gateway = DrivenGateway(scene.spate, scene.cluster, scene.namespace, scene.kubeconfig, "--shutdown-delay=0s")
    gateway.link()
    yield gateway
    gateway.unlink()


def hold_a_connection(gateway, port):
    gateway.set_route("shop/web", port)
    client = socket.create_connection(("127.0.0.1", port), PATIENCE)
    held = 'spate_gateway_connections_held{namespace="shop",service="web"} 1\n'
    until(lambda: held in gateway.instance.get("/metrics")[1], "a held connection in the metrics")
    return client


def test_after_sigterm_it_still_serves_and_exits_with_its_last_connection(gateway):
    port = free_port()
    gateway.instance.wait_until_ready()
    with hold_a_connection(gateway, port) as early, socket.create_server(("127.0.0.1", 0)) as pod:
        gateway.instance.process.signal(signal.SIGTERM)
        reaches(503, lambda: gateway.instance.get("/readyz")[0])
        with socket.create_connection(("127.0.0.1", port), PATIENCE) as late:
            gateway.set_route("shop/web", port, pod.getsockname()[1])
            pod.settimeout(PATIENCE)
            for _ in range(2):
                with pod.accept()[0] as served:
                    served.sendall(b"!")
            assert (early.recv(1), late.recv(1)) == (b"!", b"!")
    assert gateway.instance.wait() == 0
    assert gateway.key not in gateway.instance.process.stderr()


def test_a_second_signal_does_not_wait(gateway):
    with hold_a_connection(gateway, free_port()):
        gateway.instance.process.signal(signal.SIGTERM)
        reaches(503, lambda: gateway.instance.get("/readyz")[0])
        gateway.instance.stop()


@pytest.mark.parametrize("flag", ["--route-host=shop.test", "--shutdown-delay=soon"])
def test_a_bad_flag_is_named(spate, flag):
    result = spate.call("gateway", flag)
    assert result.returncode == 1
    assert f"{flag.split('=')[0]} must be" in result.stderr
