"""The azure-queue trigger, with connection strings."""

import base64

from support.cloud import holds_through_faults, scale, shows_none_of
from support.queues import WatchedQueue
from support.servers.azurite import ACCOUNT, KEY, account_signature
from support.stand_in import StandIn, forward


class Front(StandIn):
    def __init__(self, azurite):
        super().__init__()
        self.answer = lambda request: forward(request, azurite.port)


def test_counts_all_or_the_visible_messages(scene, azurite):
    queue = scene.namespace
    azurite.put(queue, 25)
    azurite.call("GET", f"{queue}/messages", numofmessages=15, visibilitytimeout=600)
    signed = f"QueueEndpoint={azurite.url}/{ACCOUNT};SharedAccessSignature={account_signature()}"
    triggers = {
        "app": azurite.trigger(queue),
        "visible": azurite.trigger(queue, queueLengthStrategy="visibleonly"),
        "signed": azurite.trigger(queue, queueLengthStrategy="visibleonly") | scene.authentication(connection=signed),
        "dormant": azurite.trigger(queue, activationQueueLength="25"),
    }
    for name, trigger in triggers.items():
        scale(scene, trigger, name, replicas=0, env=azurite.env)
    watched = WatchedQueue(scene, triggers["visible"], env=azurite.env)
    scene.settles([5, 2, 2, 0], lambda: [scene.replicas(name) for name in triggers])
    scene.reaches((10, 15, None), watched)
    assert scene.status()["externalMetricNames"] == [f"s0-azure-queue-{queue}"]
    azurite.put(queue, 25)
    scene.reaches(10, lambda: scene.replicas("visible"))  # Past what a peek can see, all count.
    scene.reaches((50, None, None, True), lambda: watched("lengthIncludesTaken"))
    azurite.call("DELETE", f"{queue}/messages")
    scene.reaches(0)


def test_a_missing_queue_and_faults_hold_the_count(scene, azurite):
    with Front(azurite) as front:
        connection = scene.authentication(connection=azurite.connection(url=front.url))
        scale(scene, azurite.trigger(scene.namespace, connectionFromEnv=None) | connection)
        scene.tells("azure-queue", scene.namespace, "does not exist")
        scene.stays(1)
        azurite.put(scene.namespace, 15)
        scene.reaches(3)
        holds_through_faults(scene, front)
    shows_none_of(scene, KEY)


def test_a_wrong_key_holds_the_count_until_it_is_replaced(scene, azurite):
    wrong = base64.b64encode(b"not the account's key").decode()
    azurite.put(scene.namespace, 15)
    connection = scene.authentication(connection=azurite.connection(wrong))
    scale(scene, azurite.trigger(scene.namespace, connectionFromEnv=None) | connection)
    scene.tells("403")
    scene.stays(1)
    shows_none_of(scene, wrong)
    scene.cluster.call(
        "PATCH", scene.path("v1", "Secret", "auth"), {"stringData": {"connection": azurite.connection()}}
    )
    scene.reaches(3)


def test_an_odd_name_stays_one_segment_and_a_signature_stays_hidden(scene, azurite):
    with Front(azurite) as front:
        connection = f"QueueEndpoint={front.url}/{ACCOUNT};SharedAccessSignature=sv=2019-12-12&sig=wrong-signature"
        scale(scene, azurite.trigger("größe a/b?c", connectionFromEnv=None, connection=connection))
        scene.tells("größe a/b?c", "HTTP 4")
        assert front.requests[0].target.startswith(f"/{ACCOUNT}/gr%C3%B6%C3%9Fe%20a%2Fb%3Fc?sv=")
    shows_none_of(scene, "wrong-signature")
