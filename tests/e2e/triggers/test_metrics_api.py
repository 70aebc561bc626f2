"""The metrics-api trigger: formats, faults, redirects, and a Service's endpoints."""

import json
import time

from support.cloud import holds_through_faults, scale, shows_none_of
from support.servers.metrics_api import MetricsApi
from support.stand_in import Reply
from support.wait import until


def test_every_format_scales(scene, metrics_api):
    formats = {
        "json": ('{"queues": [{"name": "a", "size": 1}, {"name": "ü", "size": "15000m"}]}', 'queues.#(name=="ü").size'),
        "yaml": ("queues:\n- size: 1\n- size: 15\n", "queues.1.size"),
        "xml": ("<stats><queue><size>1</size></queue><queue><size>15</size></queue></stats>", "stats.queue.1.size"),
        "prometheus": ('jobs{queue="a"} 1\njobs{queue="b"} 15\n', 'jobs{queue!="a"}'),
    }
    for name, (body, location) in formats.items():
        metrics_api.pages[f"/{name}"] = Reply(body)
        scale(scene, metrics_api.trigger(name, format=name, valueLocation=location), name, replicas=0)
    scene.reaches([3] * 4, lambda: [scene.replicas(name) for name in formats])


def test_a_missing_page_or_value_holds_the_count(scene, metrics_api):
    name = 'größe "a b"/{c}'
    scale(scene, metrics_api.trigger(name), replicas=2)
    scene.tells("metrics-api", metrics_api.address, "404", "no such queue")
    metrics_api.pages[f"/{name}"] = Reply("{}")
    scene.tells("queue.size", "not in the reply")
    assert scene.scalings() == []
    metrics_api.fill(name, 0)
    scene.reaches(0)


def test_faults_hold_the_count(scene, metrics_api):
    metrics_api.fill("q", 15)
    scale(scene, metrics_api.trigger("q"))
    scene.reaches(3)
    holds_through_faults(scene, metrics_api)


def test_a_silent_server_delays_no_other_object(scene, metrics_api):
    with MetricsApi() as silent:
        silent.fault = "silent"
        scale(scene, silent.trigger("q", timeout="5m"), "stuck")
        until(lambda: silent.requests, "request")
        metrics_api.fill("q", 15)
        scale(scene, metrics_api.trigger("q"))
        scene.reaches(3)
        assert len(silent.requests) == 1


def test_retry_after_is_obeyed(scene, metrics_api):
    metrics_api.fault = Reply("slow down", 429, {"Retry-After": "6"})
    metrics_api.fill("q", 15)
    began = time.monotonic()
    scale(scene, metrics_api.trigger("q"))
    until(lambda: metrics_api.requests, "request")
    metrics_api.fault = None
    scene.reaches(3)
    assert time.monotonic() - began > 6


def test_an_api_key_in_the_query_is_sent_and_never_shown(scene, metrics_api):
    metrics_api.fault = Reply(json.dumps({"error": "k3y+s3cret is revoked"}), 403)
    trigger = metrics_api.trigger("q?a=b", authMode="apiKey", method="query", keyParamName="key")
    scale(scene, trigger | scene.authentication(apiKey="k3y+s3cret"))
    scene.tells("403", "is revoked")
    assert metrics_api.requests[0].query == {"a": "b", "key": "k3y+s3cret"}
    shows_none_of(scene, "s3cret")


def test_a_client_certificate_does_not_follow_a_redirect(scene, authority):
    client = authority.client()
    auth = scene.authentication(ca=authority.cert.read_text(), cert=client.cert.read_text(), key=client.key.read_text())
    with (
        MetricsApi(authority.server_context(require_client_cert=True)) as first,
        MetricsApi(authority.server_context(require_client_cert=True)) as second,
    ):
        second.fill("q", 50)
        first.fill("q", 15)
        first.pages["/old"] = Reply(status=302, headers={"Location": "/q"})
        scale(scene, first.trigger("old", authMode="tls") | auth)
        scene.reaches(3)
        first.pages["/old"] = Reply(status=302, headers={"Location": f"{second.url}/q"})
        scene.tells(second.address, "credentials do not follow")
        assert (second.requests, scene.replicas()) == ([], 3)


def put_behind_service(scene, server, name, ready=True):
    # Only a slice of names may hold a loopback address. The pod tells the endpoints apart, as they share it.
    endpoint = {"addresses": ["127.0.0.1"], "conditions": {"ready": ready}, "targetRef": {"uid": str(server.port)}}
    scene.create(
        {
            "apiVersion": "discovery.k8s.io/v1",
            "kind": "EndpointSlice",
            "metadata": {"name": name, "labels": {"kubernetes.io/service-name": "api"}},
            "addressType": "FQDN",
            "endpoints": [endpoint],
            "ports": [{"port": server.port}],
        }
    )


def from_endpoints(server, host, how="sum"):
    return server.trigger("q", url=f"http://{host}/q", aggregateFromKubeServiceEndpoints="true", aggregationType=how)


def test_the_ready_endpoints_of_a_service_are_aggregated(scene):
    with MetricsApi() as one, MetricsApi() as two, MetricsApi() as unready:
        for server, count in ((one, 5), (two, 15), (unready, 500)):
            server.fill("q", count)
        ways = ("sum", "average", "max", "min")
        for how in ways:
            scale(scene, from_endpoints(one, f"api.{scene.namespace}.svc", how), how, replicas=0)
        scene.tells("no ready endpoint", name="sum")
        put_behind_service(scene, unready, "unready", ready=False)
        put_behind_service(scene, one, "one")
        put_behind_service(scene, two, "two")
        put_behind_service(scene, two, "two-again")
        scene.reaches([4, 2, 3, 1], lambda: [scene.replicas(how) for how in ways])

        two.fault = Reply(status=500)
        until(lambda: "endpoints do not answer" in str(scene.condition("MetricsMissing", name="sum")), "condition")
        scene.stays(4, lambda: scene.replicas("sum"))
        one.fill("q", 25)
        scene.reaches(5, lambda: scene.replicas("sum"))
    asked = [r["verb"] for r in scene.requests() if "endpointslices" in r["requestURI"]]
    assert asked == ["list", "watch"]


def test_the_endpoints_of_another_namespace_are_refused(scene, metrics_api):
    neighbour = scene.neighbour()
    put_behind_service(neighbour, metrics_api, "one")
    scale(scene, from_endpoints(metrics_api, f"api.{neighbour.namespace}"))
    scene.tells("own namespace")
    assert metrics_api.connections == 0
