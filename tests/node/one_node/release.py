"""The chart's release, with real pods."""

import json

from one_node.guest import SLOW, is_ready
from support.bed import Bed
from support.cluster import Cluster
from support.helm import CHART, run_tool
from support.kube_api import Json
from support.wait import reaches

NAMESPACE = "spate"
# kube-proxy can take far longer than the default of 5 s to act on a slice in the guest.
SETTLE_SECONDS = 15


class Release:
    def __init__(self, bed: Bed, cluster: Cluster, image: dict[str, str]) -> None:
        self._bed, self._cluster, self._image = bed, cluster, image
        self._values: Json | None = None  # What this run last installed.

    def install(self, gateway: bool) -> None:
        """Or upgrades, and waits until only the new pods are left. It does nothing if nothing would change."""
        values = {"image": self._image} | (
            {"gateway": {"enabled": True, "settle": f"{SETTLE_SECONDS}s"}} if gateway else {}
        )
        if values == self._values:
            return
        self._values = None
        options = ["--install", "--create-namespace", "--reset-values", "--values=-"]
        self._helm("upgrade", "spate", CHART, *options, stdin=json.dumps(values))
        wanted = ["spate", "spate-gateway"] if gateway else ["spate"]
        reaches((wanted, []), lambda: (self._rolled_out(), self._unsettled_pods()), within=2 * SLOW)
        self._values = values

    def install_if_absent(self) -> None:
        """For a test that runs with or without the gateway."""
        if not self._values:
            self.install(gateway=False)

    def upgrade_image(self) -> None:
        """Replaces every pod of the controller and the gateway, as an upgrade to a new version does."""
        self._image = self._image | {"tag": f"{self._image['tag']}-next"}
        self.install(gateway=True)

    def uninstall(self) -> None:
        self._values = None
        self._helm("uninstall", "spate")

    def pods(self) -> dict[str, Json]:
        pods = self._cluster.get(f"/api/v1/namespaces/{NAMESPACE}/pods")["items"]
        return {pod["metadata"]["name"]: pod for pod in pods}

    def _helm(self, *arguments: object, stdin: str = "") -> None:
        scope = f"--namespace={NAMESPACE}"
        run_tool(self._bed, "helm", *arguments, scope, kubeconfig=self._cluster.admin_kubeconfig, stdin=stdin)

    def _rolled_out(self) -> list[str]:
        def is_done(deployment: Json) -> bool:
            status = deployment["status"]
            counts = {status.get(field) for field in ("replicas", "updatedReplicas", "availableReplicas")}
            is_current = status.get("observedGeneration") == deployment["metadata"]["generation"]
            return is_current and counts == {deployment["spec"]["replicas"]}

        deployments = self._cluster.get(f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments")["items"]
        return sorted(deployment["metadata"]["name"] for deployment in deployments if is_done(deployment))

    def _unsettled_pods(self) -> list[str]:
        return [
            name for name, pod in self.pods().items() if "deletionTimestamp" in pod["metadata"] or not is_ready(pod)
        ]
