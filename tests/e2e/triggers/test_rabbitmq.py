"""The rabbitmq trigger, over AMQP and the management API."""

import json
import uuid

import pytest

from support.jobs import Jobs, scaled_job
from support.manifests import QUICK_DOWN
from support.queues import WatchedQueue
from support.relay import Relay
from support.servers.rabbitmq import PASSWORD
from support.stand_in import Reply, StandIn

both_protocols = pytest.mark.parametrize("scheme", ["amqp", "http"])
over_tls = pytest.mark.parametrize("scheme", ["amqps", "https"])
QUICK = {"pollingInterval": 1, "cooldownPeriod": 1, "advanced": QUICK_DOWN}


def watch(scene, trigger, replicas=0, name="app"):
    scene.deployment(replicas, name=name)
    scene.scaled_object(trigger, name=name, **QUICK)


@both_protocols
def test_follows_a_queue_with_an_awkward_name(scene, rabbitmq, scheme):
    queue = "größe a+b/c?%20"
    rabbitmq.put(0, queue)
    watch(scene, rabbitmq.trigger(queue, scheme))
    scene.shows("Ready", "True")
    rabbitmq.put(11, queue)
    scene.settles(3)
    rabbitmq.channel().queue_purge(queue)
    scene.reaches(0)


@both_protocols
def test_a_host_that_ends_in_a_slash_means_the_root_vhost(scene, rabbitmq, scheme):
    root, queue = rabbitmq.in_vhost("/"), uuid.uuid4().hex
    root.put(41, queue)
    root.close()
    watch(scene, root.trigger(queue, host=root.url(scheme).removesuffix("%2F"), mode=None, value=None))
    scene.settles(3)


def test_unacknowledged_messages_count_unless_excluded(scene, rabbitmq):
    # The channel stays open, so that the broker's statistics are sure to count what it has published.
    channel = rabbitmq.channel()
    channel.queue_declare("jobs")
    for _ in range(20):
        channel.basic_publish("", "jobs", b"x")
    for _ in range(10):
        channel.basic_get("jobs")
    watch(scene, rabbitmq.trigger(scheme="http"))
    watch(scene, rabbitmq.trigger(scheme="http", excludeUnacknowledged="true"), name="ready")
    api = WatchedQueue(scene, rabbitmq.trigger(scheme="http", excludeUnacknowledged="true"))
    matches = WatchedQueue(scene, rabbitmq.trigger("^jo", "http", useRegex="true", operation="max"), "matches")
    amqp = WatchedQueue(scene, rabbitmq.trigger(scheme="amqp"), "amqp")
    scene.settles((4, 2), lambda: (scene.replicas(), scene.replicas("ready")))
    scene.reaches([(10, 10, 20, 5), (10, 10, 20)], lambda: [api("stalenessSeconds"), matches()])
    scene.reaches((10, None, None, False), lambda: amqp("lengthIncludesTaken"))


def test_an_unacknowledged_message_starts_no_accurate_job(scene, rabbitmq):
    rabbitmq.put(5)
    channel = rabbitmq.channel()
    for _ in range(3):
        channel.basic_get("jobs")
    watch(scene, rabbitmq.trigger(scheme="http", value="1"))
    watch(scene, rabbitmq.trigger(scheme="http", value="1", excludeUnacknowledged="true"), name="ready")
    # The management API shows the deliveries only some seconds later.
    scene.reaches((5, 2), lambda: (scene.replicas(), scene.replicas("ready")))
    scene.create(scaled_job(rabbitmq.trigger(scheme="http", value="1"), scalingStrategy={"strategy": "accurate"}))
    scene.settles(2, Jobs(scene).count)


def test_a_regex_covers_all_pages_of_its_vhost_only(scene, rabbitmq):
    neighbour = rabbitmq.in_vhost(f"{rabbitmq.vhost}2")
    neighbour.put(50, "job 9")
    neighbour.close()
    rabbitmq.put(50, "other")
    for number in range(1, 6):
        rabbitmq.put(2 * number, f"job {number}")
    names = ("sum", "max", "avg")
    for name in names:
        trigger = rabbitmq.trigger(r"^job \d+$", "http", useRegex="true", pageSize="2", operation=name, value="3")
        watch(scene, trigger, name=name)
    watch(scene, rabbitmq.trigger("^none$", "http", useRegex="true", pageSize="9999"), replicas=1)
    scene.settles((10, 4, 2, 0), lambda: (*map(scene.replicas, names), scene.replicas()))
    watch(scene, rabbitmq.trigger("(job", "http", useRegex="true"), name="unclosed")
    scene.tells("valid regular expression", name="unclosed")


def test_rates_scale_a_queue_that_stays_empty(scene, rabbitmq):
    rabbitmq.put(0)
    names = {"MessageRate": "published", "DeliverGetRate": "delivered", "PublishedToDeliveredRatio": "ratio"}
    for mode, name in names.items():
        scene.deployment(0, name=name)
        # RabbitMQ samples every 5 s but collects every second here, so polls 5 s apart can miss the rate each time.
        trigger = rabbitmq.trigger(scheme="http", mode=mode, value="0.1")
        scene.scaled_object(trigger, name=name, maxReplicaCount=2, pollingInterval=1)
    channel = rabbitmq.channel()

    def pass_a_message_and_read():
        channel.basic_publish("", "jobs", b"x")
        channel.basic_get("jobs", auto_ack=True)
        return [scene.replicas(name) for name in names.values()]

    scene.reaches([2, 2, 2], pass_a_message_and_read)


def test_a_backlog_that_nobody_takes_from_does_not_scale_in_on_its_consumption_time(scene, rabbitmq):
    rabbitmq.put(20)
    # The management API may first show the new queue as empty.
    scene.reaches(20, lambda: rabbitmq.api("GET", "queues", rabbitmq.vhost, "jobs").get("messages"))
    watch(scene, rabbitmq.trigger(scheme="http", mode="ExpectedQueueConsumptionTime", value="10"), replicas=3)
    scene.reaches(True, lambda: "no delivery" in scene.condition("MetricsMissing").get("message", ""))
    scene.stays(3)
    rabbitmq.channel().queue_purge("jobs")
    scene.reaches(0)


@both_protocols
def test_a_missing_queue_holds_the_count_and_is_not_created(scene, rabbitmq, scheme):
    watch(scene, rabbitmq.trigger("later", scheme), replicas=2)
    scene.tells("rabbitmq", "later", "NOT_FOUND" if scheme == "amqp" else "404")
    scene.stays(2)
    assert rabbitmq.api("GET", "queues", rabbitmq.vhost) == []
    rabbitmq.put(20, "later")
    scene.reaches(4)


def test_objects_share_a_connection_that_outlives_missing_queues_and_rest(scene, rabbitmq):
    names = [f"worker-{number}" for number in range(12)]
    present = names[::2]
    for name in present:
        rabbitmq.put(5, name)
    for name in names:
        watch(scene, rabbitmq.trigger(name), name=name)
    scene.reaches([1] * len(present), lambda: [scene.replicas(name) for name in present])
    scene.reaches(1, lambda: len(rabbitmq.connections()))
    first = rabbitmq.connections()[0]["name"]
    for name in names:
        scene.patch({"spec": {"pollingInterval": 300}}, name=name)
    # Longer than the broker waits for a heartbeat.
    scene.stays([first], lambda: [one["name"] for one in rabbitmq.connections()], seconds=14)
    assert {scene.condition("Ready", name=name)["status"] for name in present} == {"True"}


@both_protocols
def test_a_wrong_password_is_told_and_not_shown(scene, rabbitmq, scheme):
    rabbitmq.put(15)
    user, password = rabbitmq.add_user("another"), "p@ss/wörd"
    login = scene.authentication(username=user, password=password, vhostName=rabbitmq.vhost)
    watch(scene, rabbitmq.trigger(host=f"{scheme}://127.0.0.1:{rabbitmq.ports[scheme]}") | login, replicas=1)
    scene.tells("ACCESS_REFUSED" if scheme == "amqp" else "401")
    scene.stays(1)
    assert "p@ss" not in scene.controller.process.stderr() + str(scene.status())
    rabbitmq.api("PUT", "users", user, body={"password": password, "tags": "management"})
    scene.reaches(3)


@over_tls
def test_the_servers_certificate_must_be_trusted(scene, rabbitmq, scheme):
    rabbitmq.put(15)
    trust = scene.authentication(tls="enable", ca=rabbitmq.authority.cert.read_text())
    watch(scene, rabbitmq.trigger(scheme=scheme))
    watch(scene, rabbitmq.trigger(scheme=scheme) | trust, name="trusting")
    watch(scene, rabbitmq.trigger(scheme=scheme, unsafeSsl="true"), name="unsafe")
    scene.tells("certificate is not trusted")
    scene.reaches([0, 3, 3], lambda: [scene.replicas(name) for name in ("app", "trusting", "unsafe")])
    assert PASSWORD not in scene.controller.process.stderr() + str(scene.status())


def test_a_certificate_alone_logs_in(scene, rabbitmq):
    rabbitmq.put(15)
    pair = rabbitmq.authority.client(rabbitmq.add_user("unused"))
    files = {"ca": rabbitmq.authority.cert, "cert": pair.cert, "key": pair.key}
    login = scene.authentication(tls="enable", **{name: path.read_text() for name, path in files.items()})
    watch(scene, rabbitmq.trigger(host=rabbitmq.url("amqps", login="")) | login)
    scene.reaches(3)


def test_dead_connections_are_replaced_and_a_dead_broker_holds_the_count(scene, rabbitmq):
    rabbitmq.put(5)
    with Relay(rabbitmq.ports["amqp"]) as relay:
        watch(scene, rabbitmq.trigger(host=rabbitmq.url(port=relay.port)))
        scene.reaches(1)
        for replicas, fault in ((2, relay.cut), (3, relay.silence)):
            fault()
            rabbitmq.put(5)
            scene.reaches(replicas)
    scene.tells("rabbitmq", relay.address, "connection refused")
    scene.stays(3)


def test_the_wrong_port_is_told(scene, rabbitmq):
    watch(scene, rabbitmq.trigger(host=rabbitmq.url(port=rabbitmq.ports["amqps"])), replicas=2)
    scene.tells("does not speak AMQP")
    scene.stays(2)


class ManagementApi(StandIn):
    """Every queue has 15 messages. It is a token endpoint too."""

    def answer(self, request):
        return Reply(json.dumps({"access_token": "a-token"} if request.path == "/token" else {"messages": 15}))

    def trigger(self):
        return {"type": "rabbitmq", "metadata": {"host": self.url, "queueName": "jobs", "queueLength": "5"}}


def test_oauth_sends_a_bearer_token(scene):
    with ManagementApi() as api:
        client = scene.authentication(oauthTokenURI=f"{api.url}/token", clientID="spate", clientSecret=PASSWORD)
        watch(scene, api.trigger() | client)
        scene.reaches(3)
    assert {one.headers["Authorization"] for one in api.requests if one.path != "/token"} == {"Bearer a-token"}


FAULTS = {
    "no message count": Reply('{"name": "jobs"}'),
    "not JSON": Reply("<html>"),
    "429": Reply(status=429, headers={"Retry-After": "1"}),
    "no answer": "silent",
    "larger than": "endless",
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_management_api_that_cannot_tell_is_not_idle(scene, words):
    with ManagementApi() as api:
        api.fault = FAULTS[words]
        watch(scene, api.trigger(), replicas=2)
        scene.tells(words)
        scene.stays(2)
        api.fault = None
        scene.reaches(3)


def test_a_silent_broker_holds_the_count_and_delays_no_other(scene, rabbitmq):
    rabbitmq.put(5)
    # It waits for the end of a line, which AMQP never sends.
    with StandIn() as silent:
        watch(scene, rabbitmq.trigger(host=rabbitmq.url(port=silent.port), timeout="2s"), replicas=2)
        watch(scene, rabbitmq.trigger(), name="other")
        scene.reaches(1, lambda: scene.replicas("other"))
        scene.tells("no answer within 2 s")
        scene.stays(2)
