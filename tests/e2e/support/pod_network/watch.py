"""A watch that runs on a thread of its own."""

import contextlib
import threading
from collections.abc import Callable

from ..kube_api import Json, KubeApi
from ..wait import NOT_YET


def follow(api: KubeApi, path: str, on_change: Callable[[str, Json], None], stop: threading.Event) -> None:
    """Reports each object that exists as ADDED, and then every change, in order, until `stop` is set."""
    known: dict[str, Json] = {}

    def report(change: str, item: Json) -> None:
        known[item["metadata"]["uid"]] = item
        if change == "DELETED":
            del known[item["metadata"]["uid"]]
        on_change(change, item)

    def list_all() -> str:
        listed = api.get(path)
        for uid in known.keys() - {item["metadata"]["uid"] for item in listed["items"]}:
            report("DELETED", known[uid])
        for item in listed["items"]:
            report("ADDED", item)
        return str(listed["metadata"]["resourceVersion"])

    def run(version: str) -> None:
        while not stop.is_set():  # The server ends a watch that falls behind, and may have forgotten its version.
            with contextlib.suppress(ValueError, *NOT_YET):
                for change, item in api.watch(path, version):
                    if stop.is_set():
                        return
                    if change == "ERROR":
                        version = list_all()
                        break
                    version = item["metadata"]["resourceVersion"]
                    report(change, item)
            stop.wait(0.2)

    threading.Thread(target=run, args=[list_all()], daemon=True).start()
