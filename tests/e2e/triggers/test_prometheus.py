"""The prometheus trigger: queries, every auth mode, and faults."""

import json

import pytest

from support.cloud import holds_through_faults, scale, shows_none_of
from support.manifests import keda_object
from support.servers.prometheus import Prometheus
from support.stand_in import Reply, StandIn, forward
from support.tls import Authority
from support.wait import until

PASSWORD = "pa55 wörd:x"
PASSWORD_HASH = "$2b$04$dAo7chwTsA2KUxsJu/RhFeb0Ks5nMuA9wb4a6hqRe.x.dGPzJ1tkm"


class Gateway(StandIn):
    """Guards Prometheus, which knows only basic and TLS authentication itself. It also issues OAuth tokens."""

    def __init__(self, prometheus):
        self.prometheus = prometheus
        self.demands = {}
        self.tokens_issued = 0
        super().__init__()

    def answer(self, request):
        if request.path == "/token":
            self.tokens_issued += 1
            self.token_request = request
            self.demands = {"Authorization": f"Bearer issued-token-{self.tokens_issued}"}
            return Reply(json.dumps({"access_token": f"issued-token-{self.tokens_issued}", "expires_in": 3600}))
        if any(request.headers[name] != value for name, value in self.demands.items()):
            return Reply("who are you?", 401)
        return forward(request, self.prometheus.port)

    def trigger(self, **metadata):
        return self.prometheus.trigger(serverAddress=self.url, query="vector(15)", **metadata)


@pytest.fixture
def gateway(bed):
    with Gateway(Prometheus(bed)) as gateway:
        yield gateway


def rotate(scene, **data):
    scene.cluster.call("PATCH", scene.path("v1", "Secret", "auth"), {"stringData": data})


def test_follows_a_scraped_value_whose_label_has_odd_characters(scene, prometheus):
    name = "größe a/b&c+d#%"
    prometheus.fill(name, 12.5)
    scale(scene, prometheus.trigger(name, serverAddress=f"{prometheus.url}/", activationThreshold="1"), replicas=0)
    scene.reaches(3)
    prometheus.fill(name, 1)
    scene.reaches(0)


def test_a_query_without_one_value_holds_the_count_unless_null_is_ignored(scene):
    prometheus = Prometheus(scene.bed)
    failures = {
        "absent": ({"query": "absent_series", "ignoreNullValues": "false"}, "no series"),
        "nan": ({"query": "vector(0) / 0", "ignoreNullValues": "false"}, "NaN"),
        "several": ({"query": 'vector(1) or label_replace(vector(2), "a", "b", "", "")'}, "more than one series"),
        "range": ({"query": "up[5m]"}, "range"),
        "typo": ({"query": "sum(up"}, "parse error"),
        "path": ({"serverAddress": f"{prometheus.url}/nowhere"}, "404"),
    }
    for name, (metadata, _) in failures.items():
        scale(scene, prometheus.trigger(**metadata), name, replicas=2)
    scale(scene, prometheus.trigger(query="absent_series"), "ignored", replicas=2)
    scale(scene, prometheus.trigger(query="7 * 3"), "scalar")
    scene.reaches((0, 5), lambda: (scene.replicas("ignored"), scene.replicas("scalar")))
    for name, (_, words) in failures.items():
        scene.tells("prometheus", words, name=name)
        assert scene.replicas(name) == 2


def test_basic_auth_over_tls_with_a_password_that_is_wrong_at_first(scene, authority):
    pair = authority.server()
    tls = {"cert_file": str(pair.cert), "key_file": str(pair.key)}
    prometheus = Prometheus(scene.bed, web={"tls_server_config": tls, "basic_auth_users": {"me": PASSWORD_HASH}})
    auth = scene.authentication(username="me", password="wrong-password", ca=authority.cert.read_text())
    scale(scene, prometheus.trigger(query="vector(15)", authModes="basic") | auth)
    scene.tells("401")
    assert scene.replicas() == 1
    rotate(scene, password=PASSWORD)
    scene.reaches(3)
    shows_none_of(scene, "wrong-password", PASSWORD)


def test_mutual_tls(scene, authority):
    pair, client = authority.server(), authority.client()
    stranger = Authority.create(scene.bed.dir / "stranger").client()
    tls = {"cert_file": str(pair.cert), "key_file": str(pair.key), "client_ca_file": str(authority.cert)}
    prometheus = Prometheus(
        scene.bed, web={"tls_server_config": tls | {"client_auth_type": "RequireAndVerifyClientCert"}}
    )
    auth = scene.authentication(
        ca=authority.cert.read_text(), cert=stranger.cert.read_text(), key=stranger.key.read_text()
    )
    scale(scene, prometheus.trigger(query="vector(15)", authModes="tls") | auth)
    scene.tells("alert")
    rotate(scene, cert=client.cert.read_text(), key=client.key.read_text())
    scene.reaches(3)
    # The same query to the same server gains nothing from the other object's connection.
    scale(scene, prometheus.trigger(query="vector(15)", unsafeSsl="true"), "anonymous")
    scene.shows("Ready", "False", name="anonymous")
    assert scene.replicas("anonymous") == 1


def test_bearer_custom_and_api_key_modes_with_headers_and_parameters(scene, gateway):
    gateway.demands = {"Authorization": "Bearer t0ken", "X-Auth": "a b", "X-API-KEY": "k3y", "X-Scope-OrgID": "shop"}
    auth = scene.authentication(bearerToken="t0ken\n", customAuthHeader="X-Auth", customAuthValue="a b", apiKey="k3y")
    extras = {"customHeaders": "X-Scope-OrgID=shop", "namespace": "a&b", "queryParameters": "dedup=true"}
    scale(scene, gateway.trigger(authModes="bearer, custom,apiKey", **extras) | auth)
    scene.reaches(3)
    assert gateway.requests[-1].query == {"query": "vector(15)", "namespace": "a&b", "dedup": "true"}


def test_an_oauth_token_is_kept_until_it_is_refused(scene, gateway):
    scene.secret("client", secret="s3cret")
    oauth = {
        "type": "clientCredentials",
        "clientId": "me",
        "clientSecret": {"valueFrom": {"secretKeyRef": {"name": "client", "key": "secret"}}},
        "tokenUrl": f"{gateway.url}/token",
        "scopes": ["read", "list"],
        "tokenUrlParams": {"audience": "a b&c"},
    }
    scene.create(keda_object("TriggerAuthentication", "auth", {"oauth2": oauth}))
    scale(scene, gateway.trigger(authModes="oauth") | {"authenticationRef": {"name": "auth"}})
    scene.reaches(3)
    until(lambda: len(gateway.requests) > 4, "more reads")
    assert gateway.tokens_issued == 1
    assert gateway.token_request.headers["Authorization"] == "Basic bWU6czNjcmV0"
    assert gateway.token_request.form == {"grant_type": "client_credentials", "scope": "read list", "audience": "a b&c"}
    gateway.demands = {"Authorization": "revoked"}
    scene.reaches("Bearer issued-token-2", lambda: gateway.requests[-1].headers["Authorization"])
    scene.shows("Ready", "True")
    shows_none_of(scene, "s3cret", "issued-token")


def test_faults_hold_the_count(scene, gateway):
    scale(scene, gateway.trigger())
    scene.reaches(3)
    holds_through_faults(scene, gateway)
