"""A running spate's live API and metrics."""

import contextlib
import http.client
import json
import re
from typing import Any
from urllib.parse import urlsplit

from .spate import Instance
from .wait import PATIENCE, until


def ask(port: int | None, path: str, method: str = "GET", host: str | None = None) -> tuple[int, str]:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
        connection.request(method, path, headers={"Host": host} if host else {})
        reply = connection.getresponse()
        return reply.status, reply.read().decode()


class Live:
    def __init__(self, instance: Instance) -> None:
        self.url = until(lambda: instance.logs(msg="serving live state"), "live port")[0]["url"]
        self.port = urlsplit(self.url).port

    def ask(self, path: str, method: str = "GET", host: str | None = None) -> tuple[int, str]:
        return ask(self.port, path, method, host)

    def get(self, route: str) -> Any:
        return json.loads(self.ask(f"/api/v1/{route}")[1])

    def states(self) -> dict[str, str]:
        return {row["name"]: row["state"] for row in self.get("objects")["items"]}


def series(instance: Instance, name: str, **labels: str) -> list[float]:
    """The values of the samples of that name that have all these labels."""
    found = re.findall(rf"^{name}(?:{{(.*)}})? (\S+)$", instance.get("/metrics")[1], re.MULTILINE)
    return [float(value) for text, value in found if labels.items() <= set(re.findall(r'(\w+)="([^"]*)"', text))]
