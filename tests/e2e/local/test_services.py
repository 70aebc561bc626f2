"""In `spate run`, a Service listens on loopback, and its connections wake and reach the replicas."""

import contextlib
import itertools
import os
import signal
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.live import Live
from support.manifests import QUICK_DOWN, keda_object, workload
from support.ports import free_port, is_open
from support.protocols import PROTOCOLS, SERVER_COMMAND, WebSocket, ask, get
from support.spate import ROOT
from support.wait import NOT_YET, PATIENCE, reaches, stays, until
from support.workers import alive, lines, notes, reloads, runs, shell_workload, starts

HOST = "127.0.0.1"


def shop(*arguments, replicas=0, env=None, **container):
    """Servers that answer with their replica's name, and end at once on SIGTERM."""
    variables = [{"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]
    variables += [{"name": name, "value": str(value)} for name, value in (env or {}).items()]
    manifest = workload("shop", replicas, command=SERVER_COMMAND, args=list(arguments), env=variables, **container)
    manifest["spec"]["minReadySeconds"] = 1
    manifest["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 600
    return manifest


def service(*ports, name="shop", **spec):
    ports = [port if isinstance(port, dict) else {"port": port} for port in ports]
    spec = {"selector": {"app": "shop"}, "ports": ports} | spec
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}


def waker(*more_triggers, spec=None, **metadata):
    trigger = {"type": "connections", "metadata": {"serviceName": "shop"} | metadata}
    basics = {"scaleTargetRef": {"name": "shop"}, "cooldownPeriod": 1, "advanced": QUICK_DOWN}
    return keda_object("ScaledObject", "shop", basics | {"triggers": [trigger, *more_triggers]} | (spec or {}))


def listens(run, port):
    """Waits without connecting, which would wake the target."""
    until(lambda: run.logs(msg="listening", address=f"{HOST}:{port}"), f"listener on {port}")


def sleeps(run):
    reaches(({"shop": "Idle"}, {}), lambda: (Live(run).states(), alive(run)))


def explains(spate, run, text):
    until(lambda: text in " ".join(spate.call("explain", "shop").stdout.split()), f"{text!r} from explain")


def names_at(port):
    return {get(HOST, port) for _ in range(12)}


def request_for(path):
    return f"GET {path} HTTP/1.1\r\nHost: shop\r\nConnection: close\r\n\r\n".encode()


def read_to_end(client):
    with client, client.makefile("rb") as stream:
        return stream.read()


@contextlib.contextmanager
def steady_requests(port, pauses=(0.01,)):
    """Sends requests with these pauses in turn, and fails at its end if any of them failed."""
    done = threading.Event()

    def keep_asking():
        for pause in itertools.cycle(pauses):
            get(HOST, port)
            if done.wait(pause):
                return

    with ThreadPoolExecutor() as pool:
        client = pool.submit(keep_asking)
        try:
            yield
        finally:
            done.set()
    client.result()


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def pool():
    pool = ThreadPoolExecutor()
    yield pool
    pool.shutdown(wait=False)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_client_wakes_the_target_which_then_returns_to_zero(start, authority, port, protocol):
    pair = authority.server()
    run = start(shop(f"--cert={pair.cert}", f"--key={pair.key}", protocol), service(port), waker())
    for wakes in (1, 2):
        sleeps(run)
        assert ask(protocol, HOST, port, authority).startswith("shop-")
        reaches(wakes, lambda: len(starts(run)))
    sleeps(run)


def test_the_example_answers_and_returns_to_zero(bed, spate, port):
    (bed.dir / "examples").symlink_to(ROOT / "examples")
    example = (ROOT / "examples/web/spate.yaml").read_text().replace("8080", str(port))
    run = spate.run(
        bed.write("spate.yaml", example), env={"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    )
    reaches({"web": "Idle"}, Live(run).states)
    assert "warning" not in run.process.stderr()
    assert get(HOST, port) == "hello from web-0\n"
    reaches([1, 0], lambda: [int(record["to"]) for record in run.logs(msg="scaled")][-2:])


def test_probes_neither_wake_the_target_nor_keep_it_awake(start, port):
    def probe():
        # A client that is slow to send its request is no probe, so spate must not see the connection before that.
        run.process.signal(signal.SIGSTOP)
        try:
            clients = [socket.create_connection((HOST, port), PATIENCE, (ip, 0)) for ip in (HOST, "127.0.0.9")]
            for client, path in zip(clients, ("/healthz", "/"), strict=True):
                client.sendall(request_for(path))
        finally:
            run.process.signal(signal.SIGCONT)
        assert [read_to_end(client).split()[1] for client in clients] == [b"200", b"200"]
        return [record["to"] for record in run.logs(msg="scaled")]

    run = start(shop(), service(port), waker(probePaths="/healthz", probeSources="127.0.0.8/30"))
    sleeps(run)
    stays([], probe, seconds=1)
    assert get(HOST, port) == "shop-0"
    reaches([1, 0], probe)


def test_an_open_websocket_keeps_the_target_awake_until_it_has_been_idle_for_too_long(spate, start, save, port):
    run = start(shop("websocket"), service(port), waker())
    listens(run, port)
    with contextlib.closing(WebSocket(HOST, port)) as connection:
        servers = runs(run, 1)
        explains(spate, run, 'Service "shop" in mode count')
        assert 'Service "shop" in mode count' in spate.call("status", "-o", "wide").stdout
        stays(servers, lambda: alive(run))
        save(shop("websocket"), service(port), waker(idleTimeout="1s"))
        reloads(run)
        sleeps(run)
        with pytest.raises(Exception, match="no close frame"):
            connection.ask()


def test_connections_that_are_refused_or_time_out_are_shown(spate, start, port):
    run = start(shell_workload(name="shop"), service(port), waker(maxHeld="1", holdTimeout="10m"))
    sleeps(run)
    with socket.create_connection((HOST, port)), pytest.raises(NOT_YET):
        get(HOST, port)
    explains(spate, run, "connections were refused, because too many were waiting (maxHeld is 1)")
    run.stop()

    run = start(shell_workload(name="shop"), service(port), waker(holdTimeout="1s"))
    sleeps(run)
    with pytest.raises(NOT_YET):
        get(HOST, port)
    explains(spate, run, 'no pod of Service "shop" took them within 1 s')


def test_pod_metrics_sizes_the_target_that_a_connection_woke(start, port):
    rate = {"metric": "http_requests_total", "mode": "rate", "targetValue": "0.01"}
    run = start(shop(), service(port), waker({"type": "pod-metrics", "metadata": rate}, spec={"maxReplicaCount": 2}))
    sleeps(run)
    reaches({"shop-0", "shop-1"}, lambda: names_at(port))
    sleeps(run)


def test_no_request_fails_while_the_target_sleeps_and_wakes(start, port):
    run = start(shop(), service(port), waker(spec={"cooldownPeriod": 0}))
    listens(run, port)
    # The target goes to zero about a second after a request, so some requests come just then.
    with steady_requests(port, pauses=(1.0, 1.01, 1.1, 3)):
        until(lambda: len(starts(run)) >= 3, "third wake", within=3 * PATIENCE)


def test_a_service_with_no_trigger_spreads_connections_and_a_rollout_drops_none(start, save, port):
    run = start(shop(replicas=2), service(port))
    reaches({"shop-0", "shop-1"}, lambda: names_at(port))
    with steady_requests(port):
        save(shop(replicas=2, env={"NOTE": "new"}), service(port, name="renamed"))
        reaches({"shop-0": "new", "shop-1": "new"}, lambda: notes(run))


def test_scale_in_takes_the_replica_with_no_connection_and_waits_for_the_other(bed, start, save, port, pool):
    run = start(shop(replicas=2), service(port))
    reaches({"shop-0", "shop-1"}, lambda: names_at(port))

    def answer_after_close():
        client = socket.create_connection((HOST, port), PATIENCE)
        client.sendall(request_for("/"))
        return read_to_end(client)

    # The replicas take turns, so the newer one gets the long request. Without that, it would be the first to go.
    until(lambda: answer_after_close().endswith(b"shop-0"), "answer from the older replica")
    answer = pool.submit(get, HOST, port, "/wait/done")
    busy = until(lambda: [line.split()[0] for line in lines(run) if "waiting for" in line], "request")[0]
    save(shop(replicas=1), service(port))
    reaches([busy], lambda: list(alive(run)))
    save(shop(replicas=0), service(port))
    reloads(run, 2)
    stays([busy], lambda: list(alive(run)), seconds=1)
    bed.write("done", "")
    assert answer.result() == busy
    runs(run, 0)
    reaches(False, lambda: is_open(port))


def test_an_idle_connection_does_not_hold_up_the_replacement_of_the_only_replica(start, save, port):
    run = start(shop(), service(port), waker(spec={"minReplicaCount": 1}))
    reaches({"shop-0"}, lambda: names_at(port))
    with socket.create_connection((HOST, port)):
        save(shop(env={"NOTE": "new"}), service(port), waker(spec={"minReplicaCount": 1}))
        reloads(run)
        assert get(HOST, port) == "shop-0"
        reaches({"shop-0": "new"}, lambda: notes(run))


FILL_THE_BUFFERS = """
import contextlib, os, signal, socket
print("up", os.getpid(), "", flush=True)
server = socket.create_server(("127.0.0.1", int(os.environ["PORT"])))
while not (client := server.accept()[0]).recv(1):
    pass
client.setblocking(False)
sent = 0
with contextlib.suppress(BlockingIOError):
    while True:
        sent += client.send(bytes(65536))
print("sent", sent, flush=True)
signal.pause()
"""


def test_a_slow_client_gets_all_that_a_worker_sent_before_spate_stopped(start, port):
    run = start(workload("shop", 0, command=[sys.executable, "-c", FILL_THE_BUFFERS]), service(port), waker())
    listens(run, port)
    client = socket.create_connection((HOST, port), PATIENCE)
    client.sendall(b"?")
    [sent] = until(lambda: [int(line.split()[-1]) for line in lines(run) if " sent " in line], "reply")
    run.process.signal(signal.SIGTERM)
    runs(run, 0)
    assert len(read_to_end(client)) == sent
    assert run.wait() == 0


def test_each_port_of_each_container_has_a_variable(start):
    web, admin, side = free_port(), free_port(), free_port()
    declared = [{"name": "admin-api", "containerPort": 9090}, {"name": "http", "containerPort": 8080}]
    env = {"PORT": 8080, "ADMIN": "$(PORT_ADMIN_API)"}
    servers = shop("http=$(PORT)", "websocket=$(ADMIN)", env=env, ports=declared)
    sidecar = {"name": "side", "command": [*SERVER_COMMAND, "--name=side"], "ports": [{"containerPort": 7070}]}
    servers["spec"]["template"]["spec"]["containers"].append(sidecar)
    ports = [
        {"name": "admin", "port": admin, "targetPort": "admin-api"},
        {"name": "web", "port": web, "targetPort": 8080},
        {"name": "side", "port": side, "targetPort": 7070},
        {"name": "dns", "port": web, "protocol": "UDP"},
    ]
    run = start(servers, service(*ports, selector=None), waker(spec={"cooldownPeriod": 600}))
    sleeps(run)
    assert (get(HOST, side), get(HOST, web), ask("websocket", HOST, admin)) == ("side", "shop-0", "shop-0")
    assert "spec.ports[3].protocol" in run.process.stderr()


def test_a_service_is_added_edited_and_removed(spate, start, save, port):
    scaler, other = waker(spec={"cooldownPeriod": 600}), free_port()
    run = start(shop(), scaler)
    explains(spate, run, "spec.triggers[0].metadata.serviceName: Service default/shop is not in the files")
    save(shop(), scaler, service({"port": port, "targetPort": 8080}))
    listens(run, port)
    assert get(HOST, port) == "shop-0"
    servers = runs(run, 1)

    save(shop(), scaler, service({"port": "http", "targetPort": 8080}))
    until(lambda: run.logs(level="error", field="spec.ports[0].port"), "error in the Service")
    assert get(HOST, port) == "shop-0"
    save(shop(), scaler, service({"port": other, "targetPort": 8080}))
    listens(run, other)
    assert (get(HOST, other), is_open(port)) == ("shop-0", False)
    save(shop(), scaler)
    reaches(False, lambda: is_open(other))
    assert alive(run) == servers


def test_a_port_that_is_taken_keeps_the_target_running_until_it_is_free(spate, start, port):
    with socket.create_server((HOST, port)):
        run = start(shop(), service(port), waker())
        runs(run, 1)
        explains(spate, run, "address already in use (fix: stop the program that has the port")
        [warning] = run.logs(msg="a Service cannot listen")
        assert (Path(warning["file"]).name, warning["field"]) == ("app.yaml", "spec.ports[0].port")
    sleeps(run)
    assert get(HOST, port).startswith("shop-")


def server_on(port, how):
    """One replica that, with no Service, would listen on `port`."""
    arguments = [f"http={port}"] if how == "in its arguments" else []
    return shop(*arguments, replicas=1, env={"PORT": port} if how == "in PORT" else {})


@pytest.mark.parametrize("how", ["in its arguments", "in PORT"])
def test_a_worker_that_binds_the_services_port_itself_keeps_it(start, port, how):
    run = start(server_on(port, how), service(port))
    servers = runs(run, 1)
    assert get(HOST, port) == "shop-0"
    os.kill(servers["shop-0"], signal.SIGKILL)
    reaches(2, lambda: len(starts(run)))
    assert (get(HOST, port), run.logs(msg="listening")) == ("shop-0", [])


@pytest.mark.parametrize("how", ["in its arguments", "in PORT", "as its default"])
def test_a_worker_stays_on_its_target_port_and_the_service_leads_there(start, port, how):
    target = free_port()
    run = start(server_on(target, how), service({"port": port, "targetPort": target}))
    listens(run, port)
    assert (get(HOST, port), get(HOST, target)) == ("shop-0", "shop-0")
