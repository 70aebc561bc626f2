"""Azurite, Microsoft's emulator of Azure Storage."""

import base64
import hmac
import urllib.request
from urllib.parse import quote, urlencode

import pytest

from ..bed import Bed
from ..manifests import Json
from ..ports import free_port
from ..run import Run

ACCOUNT = "shop"
KEY = base64.b64encode(b"the account's own key").decode()


def account_signature() -> str:
    """A shared access signature for all queues and blobs, as a query."""
    fields = {"sp": "rwdlacup", "ss": "bq", "srt": "sco", "st": "", "se": "2099-01-01T00:00:00Z", "sip": "", "spr": ""}
    fields["sv"] = "2019-12-12"
    digest = hmac.digest(base64.b64decode(KEY), "\n".join([ACCOUNT, *fields.values(), ""]).encode(), "sha256")
    return urlencode({name: value for name, value in fields.items() if value} | {"sig": base64.b64encode(digest)})


class Azurite:
    def __init__(self, port: int, service: str) -> None:
        self.service = service
        self.port, self.url = port, f"http://127.0.0.1:{port}"
        # For the target's container.
        self.env = [{"name": "STORAGE", "value": self.connection()}]

    def connection(self, key: str = KEY, url: str | None = None) -> str:
        return f"AccountName={ACCOUNT};AccountKey={key};{self.service}Endpoint={url or self.url}/{ACCOUNT}"

    def call(self, method: str, path: str, body: bytes | None = None, **query: int | str) -> None:
        url = f"{self.url}/{ACCOUNT}/{path}?{account_signature()}&{urlencode(query)}"
        headers = {"Content-Type": "application/xml", "x-ms-blob-type": "BlockBlob"}
        request = urllib.request.Request(url, body, headers, method=method)
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60).close()

    def put(self, queue: str, count: int) -> None:
        self.call("PUT", queue)
        for _ in range(count):
            self.call("POST", f"{queue}/messages", b"<QueueMessage><MessageText>x</MessageText></QueueMessage>")

    def put_blobs(self, container: str, *names: str) -> None:
        self.call("PUT", container, restype="container")
        for name in names:
            self.call("PUT", f"{container}/{quote(name)}", b"x")

    def trigger(self, queue: str, **metadata: str | None) -> Json:
        """At 5 messages a replica. None leaves a parameter out."""
        merged = {"queueName": queue, "connectionFromEnv": "STORAGE"} | metadata
        return {"type": "azure-queue", "metadata": {name: value for name, value in merged.items() if value}}


def launch(bed: Bed, service: str = "queue") -> Json:
    port = free_port()
    options = [f"--{service}Host", "127.0.0.1", f"--{service}Port", port, "--inMemoryPersistence", "--disableTelemetry"]
    bed.start("azurite", f"azurite-{service}", *options, port=port, env={"AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"})
    return {"port": port, "service": service.title()}


@pytest.fixture(scope="session")
def azurite(test_run: Run) -> Azurite:
    return Azurite(**test_run.shared("azurite", launch))


@pytest.fixture(scope="session")
def azurite_blobs(test_run: Run) -> Azurite:
    return Azurite(**test_run.shared("azurite-blob", lambda bed: launch(bed, "blob")))
