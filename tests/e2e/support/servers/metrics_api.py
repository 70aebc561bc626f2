"""An HTTP server for the metrics-api trigger."""

import json
from collections.abc import Iterator
from ssl import SSLContext

import pytest

from ..manifests import Json
from ..stand_in import Reply, Request, StandIn


class MetricsApi(StandIn):
    """Serves `pages`, by path."""

    def __init__(self, tls: SSLContext | None = None) -> None:
        self.pages: dict[str, Reply] = {}
        super().__init__(tls)

    def answer(self, request: Request) -> Reply:
        return self.pages.get(request.path, Reply('{"message": "no such queue"}', 404))

    def fill(self, name: str, count: float) -> None:
        self.pages[f"/{name}"] = Reply(json.dumps({"queue": {"size": count}}))

    def trigger(self, name: str, **metadata: str) -> Json:
        """At 5 items a replica."""
        defaults = {"url": f"{self.url}/{name}", "valueLocation": "queue.size", "targetValue": "5"}
        return {"type": "metrics-api", "metadata": defaults | metadata}


@pytest.fixture
def metrics_api() -> Iterator[MetricsApi]:
    with MetricsApi() as server:
        yield server
