"""moto, an emulator of AWS."""

from typing import Any

import pytest
from botocore.config import Config
from botocore.session import Session

from ..bed import Bed
from ..manifests import Json
from ..ports import free_port
from ..run import Run

REGION = "eu-west-1"


class Sqs:
    # moto takes any keys. The target's container needs these.
    ENV = ({"name": "KEY_ID", "value": "test"}, {"name": "KEY", "value": "test"})

    def __init__(self, port: int) -> None:
        self.port, self.url = port, f"http://127.0.0.1:{port}"
        self.client = self.client_of("sqs")

    def client_of(self, service: str) -> Any:
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
        # Whatever the user's settings, it uses no proxy and asks no metadata service.
        config = Config(proxies={}, defaults_mode="legacy")
        return Session().create_client(service, REGION, endpoint_url=self.url, config=config, **keys)

    def queue_url(self, queue: str) -> str:
        return f"{self.url}/123456789012/{queue}"

    def put(self, queue: str, count: int, **options: Any) -> None:
        self.client.create_queue(QueueName=queue)
        for start in range(0, count, 10):
            batch = [{"Id": str(n), "MessageBody": "x", **options} for n in range(start, min(start + 10, count))]
            self.client.send_message_batch(QueueUrl=self.queue_url(queue), Entries=batch)

    def trigger(self, queue: str, **metadata: str | None) -> Json:
        """At 5 messages a replica. None leaves a parameter out."""
        usual = {"queueURL": self.queue_url(queue), "awsRegion": REGION, "awsEndpoint": self.url}
        keys = {"awsAccessKeyIDFromEnv": "KEY_ID", "awsSecretAccessKeyFromEnv": "KEY"}
        merged = usual | keys | metadata
        return {"type": "aws-sqs-queue", "metadata": {name: value for name, value in merged.items() if value}}


def launch(bed: Bed) -> Json:
    port = free_port()
    bed.start("moto", "moto_server", "-H", "127.0.0.1", "-p", port, port=port)
    return {"port": port}


@pytest.fixture(scope="session")
def sqs(test_run: Run) -> Sqs:
    return Sqs(**test_run.shared("moto", launch))
