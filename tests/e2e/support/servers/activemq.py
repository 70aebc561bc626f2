"""A real ActiveMQ broker behind a real Jolokia, which also serves a stand-in for Artemis's queues."""

from pathlib import Path
from urllib.request import urlopen

import pytest

from ..bed import Bed
from ..ports import free_port
from ..wait import PATIENCE

JARS = """activemq-broker activemq-client activemq-openwire-legacy geronimo-j2ee-management-1.1-spec
    geronimo-jms_1.1_spec hawtbuf jackson-annotations jackson-core jackson-databind jolokia-core json-simple
    slf4j-api slf4j-nop"""


class ActiveMq:
    """The broker is called `shop`, and Artemis's queues are bound to `orders`."""

    def __init__(self, bed: Bed) -> None:
        port = free_port()
        self.address = f"127.0.0.1:{port}"
        self.login = {"username": "admin", "password": "broker-pa55"}
        class_path = ":".join(f"/usr/share/java/{jar}.jar" for jar in JARS.split())
        options = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx256m", "-cp", class_path]
        # Without it, the broker listens on all interfaces for a moment, to get a unique number.
        options.append("-Dactivemq.idgenerator.localport=1")
        source = Path(__file__).with_name("ActiveMq.java")
        bed.start("activemq", "java", *options, source, port, *self.login.values(), port=port)

    def fill(self, kind: str, queue: str, length: int) -> None:
        urlopen(f"http://{self.address}/fill", f"{kind}\n{queue}\n{length}".encode(), PATIENCE).close()


@pytest.fixture
def activemq(bed: Bed) -> ActiveMq:
    return ActiveMq(bed)
