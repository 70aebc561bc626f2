"""A watch that runs on a thread of its own."""

import contextlib
import threading
from collections.abc import Callable

from ..kube_api import Json, KubeApi
from ..wait import NOT_YET


def follow(api: KubeApi, path: str, on_change: Callable[[str, Json], None], stop: threading.Event) -> None:
    """Reports each object that exists as ADDED, and then every change, in order, until `stop` is set."""
    listed = api.get(path)
    for item in listed["items"]:
        on_change("ADDED", item)

    def run(version: str) -> None:
        while not stop.is_set():  # The server ends a watch that falls behind.
            with contextlib.suppress(ValueError, *NOT_YET):
                for change, item in api.watch(path, version):
                    if stop.is_set() or change == "ERROR":
                        break
                    version = item["metadata"]["resourceVersion"]
                    on_change(change, item)
            stop.wait(0.2)

    threading.Thread(target=run, args=[listed["metadata"]["resourceVersion"]], daemon=True).start()
