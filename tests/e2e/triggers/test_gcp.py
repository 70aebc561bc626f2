"""The triggers on Cloud Monitoring, and Google's credentials. Every endpoint here is on loopback."""

import json

import pytest

from support.cloud import all_settle, is_refused, pod_identity, scale, shows_none_of
from support.stand_in import StandIn

BACKLOG = (
    "fetch pubsub_subscription | metric 'pubsub.googleapis.com/subscription/num_undelivered_messages' | "
    "filter (resource.project_id == '{}' && resource.subscription_id == 'jobs') | within 120s"
)
IN_SHOP = ' AND resource.labels.project_id="shop"'
DEPTH = 'metric.type="cloudtasks.googleapis.com/queue/depth" AND resource.labels.queue_id="jobs"'
PUBSUB = {"type": "gcp-pubsub", "metadata": {"subscriptionName": "jobs"}}
TASKS = {"type": "gcp-cloudtasks", "metadata": {"projectID": "shop", "queueName": "jobs"}}
METRIC = {"type": "gcp-stackdriver", "metadata": {"projectId": "shop", "filter": 'metric.type="a/b"'}}


def promql(server):
    address = f"{server.url}/v1/projects/shop/location/global/prometheus"
    return {"type": "prometheus", "metadata": {"serverAddress": address, "query": "up", "threshold": "1"}}


@pytest.fixture
def scene(bare_scene):
    return bare_scene


def test_each_reads_its_value_with_a_key_or_pod_identity(scene, google):
    google.readers = {"key", "pod"}
    google.series = {BACKLOG.format("shop"): 20, BACKLOG.format("own"): 30, "up": 6}
    google.series |= {DEPTH + IN_SHOP: 400, 'metric.type="a/b"' + IN_SHOP: 25}
    scene.start_spate(f"--allow-identity-host={google.address}", env=google.env)
    key, identity = scene.authentication(GoogleApplicationCredentials=google.key_file()), pod_identity(scene, "gcp")
    wanted = {
        "pubsub": (2, PUBSUB | key),
        "own-pubsub": (3, PUBSUB | identity),
        "tasks": (4, TASKS | {"metadata": TASKS["metadata"] | {"credentialsFromEnv": "KEY"}}),
        "metric": (5, METRIC | identity),
        "promql": (6, promql(google) | key),
        "own-promql": (6, promql(google) | identity),
    }
    all_settle(scene, wanted, env=[{"name": "KEY", "value": google.key_file()}])
    assert sorted(holder for holder, _ in google.tokens.values()) == ["key", "pod"]


def test_each_fails_clearly(scene, google):
    google.readers = {"pod"}
    scene.start_spate(env=google.env)
    identity = pod_identity(scene, "gcp")
    triggers = {"pubsub": PUBSUB, "tasks": TASKS, "app": METRIC}
    for name, trigger in triggers.items():
        scale(scene, trigger | identity, name)
    for name, trigger in triggers.items():
        scene.tells(trigger["type"], "no time series", name=name)
    google.readers = set()
    scene.tells("403", "Permission denied")
    assert [scene.replicas(name) for name in triggers] == [1, 1, 1]
    shows_none_of(scene, *google.tokens)


def test_a_manifest_names_no_file_and_no_address_for_credentials(scene, google):
    scene.start_spate(env=google.env)
    with StandIn() as other:
        source = {"file": str(scene.bed.write("token", "subject-token"))}
        federation = json.dumps({"type": "external_account", "token_url": other.url, "credential_source": source})
        from_variable = TASKS | {"metadata": TASKS["metadata"] | {"credentialsFromEnv": "KEY"}}
        scale(scene, from_variable, "file", env=[{"name": "KEY", "value": federation}])
        scale(scene, from_variable, "issuer", env=[{"name": "KEY", "value": google.key_file(token_uri=other.url)}])
        scale(scene, promql(other) | pod_identity(scene, "gcp"))
        scene.tells("must be of type service_account", name="file")
        is_refused(scene, other, "issuer")
        is_refused(scene, other)
    assert google.tokens == {}


@pytest.mark.parametrize("holder", ["key", "federated", "impersonated"])
def test_spates_own_credentials_may_be_a_file(scene, google, holder):
    federation = {
        "type": "external_account",
        "audience": "pool",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": f"{google.url}/token",
        "credential_source": {"file": str(scene.bed.write("token", "subject-token\n"))},
    }
    if holder == "impersonated":
        federation["service_account_impersonation_url"] = f"{google.url}/worker:generateAccessToken"
    file = scene.bed.write("google.json", google.key_file() if holder == "key" else json.dumps(federation))
    google.readers, google.series = {holder}, {DEPTH + IN_SHOP: 300}
    scene.start_spate(env=google.env | {"GOOGLE_APPLICATION_CREDENTIALS": str(file)})
    scale(scene, TASKS | pod_identity(scene, "gcp"))
    scene.reaches(3)
