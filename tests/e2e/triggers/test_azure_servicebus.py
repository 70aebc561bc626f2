"""The azure-servicebus trigger, with connection strings."""

import json
from pathlib import Path
from urllib.parse import quote

import pytest

from support.cloud import holds_through_faults, scale, shows_none_of, trusting
from support.queues import WatchedQueue
from support.servers.service_bus import KEY, KEY_NAME, signature
from support.stand_in import Reply
from support.tls import Authority
from support.wait import reaches


@pytest.fixture
def scene(bare_scene, authority):
    bare_scene.start_spate(trusting(bare_scene, authority))
    return bare_scene


def test_microsofts_client_reads_the_stand_in(bed, authority, service_bus):
    service_bus.queues = {f"q-{number}": number for number in range(230)}
    service_bus.topics["orders"] = {"mail": 4, "audit": 9}
    env = {"BUS": service_bus.connection(), "NODE_EXTRA_CA_CERTS": str(authority.cert)}
    client = bed.start("node", "node", Path(__file__).with_name("service_bus_admin.js"), env=env)
    reaches(False, client.is_running)
    assert json.loads(client.stdout()) == {
        "queue": 7,
        "subscription": 4,
        "queues": service_bus.queues,
        "subscriptions": service_bus.topics["orders"],
        "missing": "MessageEntityNotFoundError",
        "wrongKey": 401,
    }


def test_counts_the_active_messages_of_queues_and_subscriptions(scene, service_bus):
    service_bus.queues = {"jobs": 15, "größe a/b?c": 20}
    service_bus.topics["shop/orders"] = {"mail": 25, "audit": 50}
    resource, expiry = quote(f"sb://{service_bus.address}/", safe=""), "4000000000"
    ready = f"SharedAccessSignature sr={resource}&sig={quote(signature(resource, expiry))}&se={expiry}&skn={KEY_NAME}"
    signed = scene.authentication(connection=f"Endpoint=sb://{service_bus.address}/;SharedAccessSignature={ready}")
    triggers = {
        "app": service_bus.trigger("jobs"),
        "odd": service_bus.trigger("größe a/b?c"),
        "topic": service_bus.trigger(None, topicName="shop/orders", subscriptionName="mail"),
        "signed": service_bus.trigger("jobs", messageCount="10") | signed,
        "dormant": service_bus.trigger("jobs", activationMessageCount="15"),
    }
    for name, trigger in triggers.items():
        scale(scene, trigger, name, replicas=0, env=service_bus.env)
    scene.settles([3, 4, 5, 2, 0], lambda: [scene.replicas(name) for name in triggers])
    assert scene.status(name="topic")["externalMetricNames"] == ["s0-azure-servicebus-shop-orders"]
    service_bus.queues["jobs"] = 0
    scene.reaches(0)


def test_a_pattern_matches_whole_names_on_every_page(scene, service_bus):
    service_bus.queues = {f"b-{number}": 50 for number in range(210)} | {"a-job": 1, "c-job": 4, "c-job-done": 50}
    service_bus.topics["orders"] = {"mail-eu": 3, "mail-us": 4, "audit": 50}
    regex = {"useRegex": "true", "messageCount": "1"}
    triggers = {
        "app": service_bus.trigger(".-job", **regex),
        "max": service_bus.trigger(".-job", operation="max", **regex),
        "avg": service_bus.trigger(".-job", operation="avg", **regex),
        "none": service_bus.trigger("job", operation="avg", **regex),
        "topic": service_bus.trigger(None, topicName="orders", subscriptionName="mail-.*", **regex),
    }
    for name, trigger in triggers.items():
        scale(scene, trigger, name, env=service_bus.env)
    queue = WatchedQueue(scene, triggers["avg"], env=service_bus.env)
    scene.settles([5, 4, 2, 0, 7], lambda: [scene.replicas(name) for name in triggers])
    scene.reaches((5, None, None, True), lambda: queue("lengthIncludesTaken"))
    assert scene.status()["externalMetricNames"] == ["s0-azure-servicebus-queue-regex"]

    entry = "<entry><title>other</title></entry>"
    service_bus.fault = Reply(f"<feed>{entry * 3000}</feed>")
    scene.tells("the list does not end")
    assert scene.replicas() == 5


def test_what_is_missing_or_refused_holds_the_count(scene, service_bus):
    service_bus.topics["orders"] = {}
    wrong = scene.authentication(connection=service_bus.connection("not-the-right-key"))
    cases = {
        "queue": (service_bus.trigger("jobs"), "not found"),
        "topic": (service_bus.trigger(None, topicName="absent", subscriptionName=".*", useRegex="true"), "not found"),
        "mistaken": (service_bus.trigger("orders"), "it is a topic"),
        "app": (service_bus.trigger("jobs") | wrong, "InvalidSignature"),
    }
    for name, (trigger, _) in cases.items():
        scale(scene, trigger, name, env=service_bus.env)
    for name, (_, words) in cases.items():
        scene.tells("azure-servicebus", service_bus.address, words, name=name)
    scene.stays([1, 1, 1, 1], lambda: [scene.replicas(name) for name in cases])
    shows_none_of(scene, KEY, "not-the-right-key")
    service_bus.put("jobs", 15)
    scene.reaches(3, lambda: scene.replicas("queue"))


def test_a_namespace_that_is_out_of_credits_is_told_as_throttled(scene, service_bus):
    service_bus.put("jobs", 15)
    service_bus.credits_of_application = 1000
    scale(scene, service_bus.trigger("jobs"), env=service_bus.env)
    scene.tells("throttled", "out of credits")
    assert "rights" not in str(scene.status())
    service_bus.credits_of_application = 0
    scene.reaches(3)


def test_faults_hold_the_count(scene, service_bus):
    service_bus.put("jobs", 15)
    right, service_bus.tls = service_bus.tls, Authority.create(scene.bed.dir / "stranger").server_context()
    scale(scene, service_bus.trigger("jobs"), env=service_bus.env)
    scene.tells("certificate")
    service_bus.tls = right
    scene.reaches(3)
    holds_through_faults(scene, service_bus)
