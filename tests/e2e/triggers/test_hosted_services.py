"""Triggers whose servers cannot be installed. Each stand-in answers only the request that its service documents."""

import base64
import json
import time

from support.cloud import credentials, each_gives, is_refused, pod_identity, scale, shows_none_of
from support.stand_in import Reply, StandIn

SECRET = "right-secret"


def answer(body, status=200, headers=None):
    return Reply(json.dumps(body), status, headers or {})


def basic(user):
    return "Basic " + base64.b64encode(f"{user}:{SECRET}".encode()).decode()


def triggers(kind, **defaults):
    return lambda **metadata: {"type": kind, "metadata": defaults | metadata}


class AzureDevOps(StandIn):
    POOLS = "/shop/_apis/distributedtask/pools"

    def __init__(self, entra):
        super().__init__()
        self.entra = entra

    def answer(self, request):
        login = request.headers["Authorization"]
        scope = "499b84ac-1321-427f-aa17-267ca6975798/.default"
        if login != basic("") and not self.entra.grants(login.removeprefix("Bearer "), scope):
            return Reply("<html><title>Azure DevOps Services | Sign In</title></html>", 203)
        if request.path == self.POOLS:
            return answer({"value": [{"id": 12}] if request.query == {"poolName": "linux & co"} else []})
        if request.path != f"{self.POOLS}/12/jobrequests" or request.query.get("$top") != "250":
            return answer({"message": "No agent pool found with identifier 13."}, 404)
        if request.query.get("continuationToken") == "more":
            return answer({"value": [{"receiveTime": "2026-01-01T00:00:00Z"}, {"result": "succeeded"}]})
        return answer({"value": [{}, {}]}, headers={"x-ms-continuationtoken": "more"})


def test_azure_pipelines(bare_scene, entra):
    scene = bare_scene
    with AzureDevOps(entra) as server, StandIn() as stranger:
        scene.start_spate(f"--allow-identity-host={server.address}", env=entra.env)
        pool = triggers("azure-pipelines", organizationURL=f"{server.url}/shop/")
        token, identity = credentials(scene, "token", personalAccessToken=SECRET), pod_identity(scene, "azure-workload")
        scale(scene, pool(poolID="12", organizationURL=stranger.url) | identity)
        each_gives(
            scene,
            named=(pool(poolName="linux & co") | token, 3),
            identity=(pool(poolID="12", scaleOnInFlight="false") | identity, 2),
            typo=(pool(poolName="linus") | token, "no such agent pool"),
            gone=(pool(poolID="13") | token, "No agent pool found"),
            expired=(pool(poolID="12") | credentials(scene, "old", personalAccessToken="old"), "has expired"),
        )
        is_refused(scene, stranger)


class Datadog(StandIn):
    AGENT = "/apis/external.metrics.k8s.io/v1beta1/namespaces/shop/datadogmetric@shop:jobs"

    def answer(self, request):
        if request.path == self.AGENT and request.headers["Authorization"] == f"Bearer {SECRET}":
            return answer({"items": [{"value": "10500m"}]})
        if request.headers["DD-APPLICATION-KEY"] == "spent":
            return answer({"errors": ["Limit"]}, 429, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1800"})
        if (request.headers["DD-API-KEY"], request.headers["DD-APPLICATION-KEY"]) != ("api", SECRET):
            return answer({"errors": ["Forbidden"]}, 403)
        start, end = int(request.query["from"]), int(request.query["to"])
        if request.path != "/api/v1/query" or end - start != 90 or not 0 <= time.time() - 600 - end < 120:
            return answer({"errors": ["not the window that was asked for"]}, 400)
        series = [{"pointlist": [[1, 99], [2, 16], [3, None]]}] if request.query["query"] == "sum:jobs{a:b&c}" else []
        return answer({"status": "ok", "series": series})


def test_datadog(scene, authority):
    with Datadog() as api, Datadog(authority.server_context()) as agent:
        query = triggers("datadog", query="sum:jobs{a:b&c}", queryValue="5", timeWindowOffset="600")
        right, wrong, spent = (
            credentials(scene, name, apiKey="api", appKey=key, datadogSite=api.url)
            for name, key in {"right": SECRET, "wrong": "wrong", "spent": "spent"}.items()
        )
        # The Service's name and namespace join to 127.0.0.1.
        place = {"datadogMetricsService": "127.0", "datadogNamespace": "0.1", "datadogMetricsServicePort": agent.port}
        login = {"authMode": "bearer", "token": SECRET, "ca": authority.cert.read_text()}
        to_agent = credentials(scene, "agent", **{name: str(value) for name, value in (place | login).items()})
        metric = triggers("datadog", useClusterAgentProxy="true", datadogMetricNamespace="shop", targetValue="5")
        each_gives(
            scene,
            app=(query() | right, 4),
            agent=(metric(datadogMetricName="jobs") | to_agent, 3),
            absent=(query(query="sum:absent{*}") | right, "no data"),
            refused=(query() | wrong, "Forbidden"),
            spent=(query() | spent, "throttled"),
        )
        assert sum(request.headers["DD-APPLICATION-KEY"] == "spent" for request in api.requests) == 1
    shows_none_of(scene, SECRET)


class NewRelic(StandIn):
    def answer(self, request):
        if (request.method, request.path, request.headers["API-Key"]) != ("POST", "/graphql", SECRET):
            return answer({"errors": [{"message": "Invalid API key"}]}, 401)
        body = json.loads(request.body)
        asked = {"account": 42, "nrql": 'SELECT count(*) FROM Job WHERE name = "a"'}
        if body["variables"] != asked or "nrql(query: $nrql) { results }" not in body["query"]:
            return answer({"data": {"actor": {"account": None}}, "errors": [{"message": "NRQL Syntax Error"}]})
        return answer({"data": {"actor": {"account": {"nrql": {"results": [{"count": 11}]}}}}})


class Loki(StandIn):
    def answer(self, request):
        if (request.headers["X-Scope-OrgID"], request.headers["Authorization"]) != ("shop", basic("reader")):
            return Reply("no org id\n", 401)
        if request.path != "/loki/api/v1/query":
            return Reply("404 page not found\n", 404)
        found = [{"metric": {}, "value": [1, "16"]}] if request.query == {"query": 'sum(rate({a="b+c"}[1m]))'} else []
        return answer({"status": "success", "data": {"resultType": "vector", "result": found}})


class Pulsar(StandIn):
    def answer(self, request):
        login = request.headers["X-Pulsar-Auth-Method-Name"], request.headers["Authorization"]
        if login != ("token", f"Bearer {SECRET}"):
            return answer({"message": "Authentication required"}, 401)
        topic = request.path.removeprefix("/admin/v2/persistent/public/default/")
        backlog = {"jobs #1/stats": 15, "wide/partitioned-stats": 21}.get(topic)
        if backlog is None:
            return answer({"reason": "Topic not found"}, 404)
        return answer({"subscriptions": {"a.b": {"msgBacklog": backlog}}})


def test_new_relic(scene):
    with NewRelic() as server:
        query = triggers("new-relic", account="42", nrql='SELECT count(*) FROM Job WHERE name = "a"', threshold="5")
        right, wrong = (
            credentials(scene, key, queryKey=key, nerdGraphURL=f"{server.url}/graphql") for key in [SECRET, "wrong"]
        )
        each_gives(
            scene,
            app=(query() | right, 3),
            typo=(query(nrql="SELEKT") | right, "NRQL Syntax Error"),
            refused=(query() | wrong, "Invalid API key"),
        )


def test_loki(scene):
    with Loki() as server:
        query = triggers("loki", serverAddress=server.url, query='sum(rate({a="b+c"}[1m]))', threshold="5")
        login = scene.authentication(authModes="basic", username="reader", password=SECRET)
        each_gives(
            scene,
            app=(query(tenantName="shop") | login, 4),
            absent=(query(tenantName="shop", query="vector(0) > 1", ignoreNullValues="false") | login, "no series"),
            refused=(query() | login, "no org id"),
        )


def test_pulsar(scene):
    with Pulsar() as server:
        topic = triggers("pulsar", adminURL=server.url, topic="persistent://public/default/jobs #1", subscription="a.b")
        login = scene.authentication(authModes="bearer", bearerToken=SECRET)
        each_gives(
            scene,
            app=(topic() | login, 2),
            wide=(topic(topic="public/default/wide", isPartitionedTopic="true") | login, 3),
            absent=(topic(topic="public/default/absent") | login, "Topic not found"),
            unsubscribed=(topic(subscription="c") | login, 'no subscription "c"'),
        )
