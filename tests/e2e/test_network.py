"""The settings for all outgoing requests."""

import ssl
import time

from support.cloud import scale, trusting
from support.http_proxy import HttpProxy
from support.servers.metrics_api import MetricsApi
from support.wait import until


def test_proxies_carry_everything_but_loopback(bare_scene, authority, metrics_api, external_scaler):
    scene, tls, pair = bare_scene, authority.server_context(), authority.server("DNS:secure.test")
    tls.load_cert_chain(pair.cert, pair.key)
    with HttpProxy() as plain_proxy, HttpProxy() as tunnel, MetricsApi(tls) as secure:
        proxies = {"HTTP_PROXY": f"http://me:pw@{plain_proxy.address}", "https_proxy": tunnel.address}
        scene.start_spate(trusting(scene, authority), env=proxies | {"NO_PROXY": "other.test"})
        triggers = {
            "http": metrics_api.trigger("q", url=f"http://plain.test:{metrics_api.port}/q"),
            "https": secure.trigger("q", url=f"https://secure.test:{secure.port}/q"),
            "grpc": external_scaler.trigger("q", scalerAddress=f"scaler.test:{external_scaler.port}"),
            "direct": metrics_api.trigger("q"),
        }
        for server in (metrics_api, secure, external_scaler):
            server.fill("q", 15)
        for name, trigger in triggers.items():
            scale(scene, trigger, name)
        scene.reaches([3] * 4, lambda: [scene.replicas(name) for name in triggers])
    assert {head.split()[1] for head in plain_proxy.heads} == {triggers["http"]["metadata"]["url"]}
    assert "Proxy-Authorization: Basic bWU6cHc=" in plain_proxy.heads[0]
    tunnelled = {f"secure.test:{secure.port}", f"scaler.test:{external_scaler.port}"}
    assert {head.split()[1] for head in tunnel.heads} == tunnelled


def test_a_server_needs_a_trusted_certificate_for_its_name(bare_scene, authority):
    scene, misnamed_tls, pair = bare_scene, authority.server_context(), authority.server("DNS:other.test")
    misnamed_tls.load_cert_chain(pair.cert, pair.key)
    with MetricsApi(authority.server_context()) as server, MetricsApi(misnamed_tls) as misnamed:
        server.fill("q", 15)
        scene.start_spate()
        scale(scene, server.trigger("q"))
        scale(scene, misnamed.trigger("q"), "misnamed")
        scene.tells("certificate is not trusted")
        scene.controller.stop()
        scene.start_spate(trusting(scene, authority))
        scene.reaches(3)
        scene.tells("mismatch", name="misnamed")


def test_the_least_tls_version_and_the_default_timeout(bare_scene, authority, metrics_api):
    scene, old_tls = bare_scene, authority.server_context()
    old_tls.maximum_version = ssl.TLSVersion.TLSv1_2
    metrics_api.fault = "silent"
    with MetricsApi(old_tls) as old:
        old.fill("q", 15)
        scene.start_spate(env={"KEDA_HTTP_MIN_TLS_VERSION": "TLS13", "KEDA_HTTP_DEFAULT_TIMEOUT": "1500"})
        scale(scene, old.trigger("q", unsafeSsl="true"))
        scale(scene, metrics_api.trigger("q"), "default")
        scale(scene, metrics_api.trigger("q", timeout="700"), "own")
        scene.tells("protocol version")
        scene.tells("no answer within 1.5 s", name="default")
        scene.tells("no answer within 700 ms", name="own")
        scene.controller.stop()
        scene.start_spate()
        scene.reaches(3)


def test_reads_wait_for_the_budget_without_failing(bare_scene, metrics_api):
    scene, names, rate = bare_scene, [f"app{number}" for number in range(8)], 2
    for name in names:
        metrics_api.fill(name, 10)
        scale(scene, metrics_api.trigger(name), name)
    began = time.monotonic()
    scene.start_spate(env={"SPATE_REQUESTS_PER_SECOND": str(rate)})
    scene.reaches([2] * 8, lambda: [scene.replicas(name) for name in names])
    until(lambda: len(metrics_api.requests) >= 20, "more reads")
    assert len(metrics_api.requests) <= rate * (time.monotonic() - began + 1)
    assert scene.controller.logs(level="warning") == []
