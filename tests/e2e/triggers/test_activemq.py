"""The activemq and artemis-queue triggers."""

from support.cloud import credentials, each_gives, shows_none_of
from support.queues import WatchedQueue

ODD = "größe a/b!c=e:f#%"


def test_reads_queues_through_jolokia(scene, activemq):
    for kind, queue, length in [("activemq", "jobs", 21), ("activemq", ODD, 15), ("artemis", ODD + '?"', 31)]:
        activemq.fill(kind, queue, length)
    login = credentials(scene, "right", **activemq.login)
    wrong = credentials(scene, "wrong", username="admin", password="not-the-password")
    broker = {"managementEndpoint": activemq.address, "brokerName": "shop"}
    url = (
        f"http://{activemq.address}/api/jolokia/read/org.apache.activemq:type=Broker,brokerName=shop,"
        "destinationType=Queue,destinationName=jobs/"
    )

    def classic(**metadata):
        return {"type": "activemq", "metadata": metadata} | login

    def artemis(queue):
        return {"type": "artemis-queue", "metadata": broker | {"brokerAddress": "orders", "queueName": queue}} | login

    queue = WatchedQueue(scene, classic(**broker, destinationName="jobs"))
    length_only = WatchedQueue(scene, artemis(ODD + '?"'), "waits-on-artemis")
    each_gives(
        scene,
        app=(classic(**broker, destinationName="jobs"), 3),
        odd=(classic(**broker, destinationName=ODD), 2),
        template=(classic(restAPITemplate=url + "QueueSize"), 3),
        attribute=(classic(restAPITemplate=url + "Size"), "No such attribute"),
        absent=(classic(**broker, destinationName="absent"), "no such queue"),
        refused=(classic(**broker, destinationName="jobs") | wrong, "HTTP 401"),
        artemis=(artemis(ODD + '?"'), 4),
        unbound=(artemis("absent"), "no such queue"),
    )
    scene.reaches((21, 0, 21), queue)
    scene.reaches((31, None, None), length_only)  # The stand-in has no other attribute.
    activemq.fill("activemq", "jobs", 0)
    scene.reaches((0, 0, 21), queue)
    scene.reaches(0)
    shows_none_of(scene, activemq.login["password"])
