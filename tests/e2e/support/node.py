"""Stands in for a kubelet. As `python -m support.node PORT CA_FILE`, it marks each new pod Running and Ready."""

import contextlib
import sys
import time

from .kube_api import ApiError, Json, KubeApi
from .wait import NOT_YET

# A pod with this label is left Pending.
PENDING_LABEL = "rig/pending"


def set_pod_phase(api: KubeApi, pod: Json, phase: str, exit_code: int = 0) -> None:
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    running = phase == "Running"
    state = {"running": {"startedAt": now}} if running else {"terminated": {"exitCode": exit_code, "finishedAt": now}}
    conditions = [
        {"type": kind, "status": str(running or kind == "PodScheduled"), "lastTransitionTime": now}
        for kind in ("PodScheduled", "ContainersReady", "Ready")
    ]
    containers = [
        {"name": c["name"], "ready": running, "restartCount": 0, "image": c["image"], "imageID": "", "state": state}
        for c in pod["spec"]["containers"]
    ]
    status = {"phase": phase, "startTime": now, "conditions": conditions, "containerStatuses": containers}
    path = "/api/v1/namespaces/{namespace}/pods/{name}/status".format(**pod["metadata"])
    api.call("PATCH", path, {"status": status})


def run_pods(api: KubeApi) -> None:
    for change, pod in api.watch("/api/v1/pods"):
        is_new = change == "ADDED" and pod["status"]["phase"] == "Pending"
        if is_new and PENDING_LABEL not in pod["metadata"].get("labels", {}):
            with contextlib.suppress(ApiError):  # It may be gone already.
                set_pod_phase(api, pod, "Running")


if __name__ == "__main__":
    client = KubeApi(int(sys.argv[1]), sys.argv[2])
    while True:
        with contextlib.suppress(ValueError, *NOT_YET):  # A test may restart the API server.
            run_pods(client)
        time.sleep(0.5)
