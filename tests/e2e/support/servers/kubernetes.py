"""Real etcd, kube-apiserver and kube-controller-manager, with spate's CRDs and a stand-in for the node."""

import json
import shutil
import signal
import sys
from pathlib import Path

import pytest

from .. import node
from ..bed import Bed
from ..cluster import Cluster
from ..kube_api import ADMIN_TOKEN
from ..ports import free_port
from ..run import Run
from ..spate import Spate
from ..tls import Authority
from ..wait import until

_FEATURES = "--feature-gates=HPAConfigurableTolerance=true"
_CONTROLLERS = "deployment,replicaset,statefulset,job,horizontalpodautoscaling,garbagecollector"
_AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {"level": "None", "userGroups": ["system:serviceaccounts:kube-system"]},
        {"level": "Metadata", "userGroups": ["system:serviceaccounts"]},
        {"level": "None"},
    ],
}


class ControlPlane(Cluster):
    """A cluster together with its processes.

    With `pod_network`, Services get EndpointSlices, and pods are left to the kubelets of `support.pod_network`.
    """

    def __init__(self, bed: Bed, hpa_period: int = 15, crds: bool = True, pod_network: bool = False) -> None:
        Authority.create(bed.dir / "cluster-ca")
        super().__init__(str(bed.dir), free_port())
        self._bed = bed
        bed.write(self.admin_kubeconfig.name, self.kubeconfig({"token": ADMIN_TOKEN}))
        self._etcd_ports = free_port(), free_port()
        self._api_server_flags = self._configure_api_server(self._start_etcd())
        self.start_api_server()
        # CRDs come first, so that the garbage collector knows their kinds from the start.
        if crds:
            self._install_crds()
        self._start_controllers(hpa_period, _CONTROLLERS + (",endpointslice" if pod_network else ""))
        if not pod_network:
            search_path = {"PYTHONPATH": str(Path(node.__file__).parents[1])}
            bed.start("node", sys.executable, "-m", node.__name__, self.port, self.authority.cert, env=search_path)

    def start_api_server(self) -> None:
        self.api_server = self._bed.start("kube-apiserver", "kube-apiserver", *self._api_server_flags, port=self.port)
        self.api_server.wait_until(lambda: self.get("/api/v1/namespaces/kube-system"), "namespace")
        # The controller manager gives up on an unhealthy server after 10 s.
        self.api_server.wait_until(lambda: self._exchange("GET", "/healthz", None)[0] == 200, "health")

    def back_up_etcd(self) -> None:
        self._etcd.signal(signal.SIGSTOP)
        shutil.copytree(self.dir / "etcd", self.dir / "etcd-backup")
        self._etcd.signal(signal.SIGCONT)

    def restore_etcd(self) -> None:
        """Revisions go back with the data, as after `etcdutl snapshot restore` with no `--bump-revision`."""
        self.api_server.kill()
        self._etcd.kill()
        shutil.rmtree(self.dir / "etcd")
        (self.dir / "etcd-backup").rename(self.dir / "etcd")
        self._start_etcd()
        self.start_api_server()

    def wait_for_crds(self) -> None:
        until(lambda: len({r["kind"] for r in self.get("/apis/keda.sh/v1alpha1")["resources"]}) >= 4, "KEDA's kinds")

    def _install_crds(self) -> None:
        crds = Spate(self._bed).call("crds")
        if crds.returncode:
            raise RuntimeError(f"spate crds exited with {crds.returncode}: {crds.stderr}")
        self.kubectl("apply", "--server-side", "-f", "-", stdin=crds.stdout)
        self.wait_for_crds()

    def _start_etcd(self) -> str:
        port, peer_port = self._etcd_ports
        url = f"http://127.0.0.1:{port}"
        flags = [
            "--data-dir=etcd",
            "--unsafe-no-fsync",
            "--experimental-watch-progress-notify-interval=1s",
            f"--listen-client-urls={url}",
            f"--advertise-client-urls={url}",
            f"--listen-peer-urls=http://127.0.0.1:{peer_port}",
        ]
        self._etcd = self._bed.start("etcd", "etcd", *flags, port=port)
        return url

    def _configure_api_server(self, etcd_url: str) -> list[str]:
        serving = self.authority.server()
        proxy_authority = Authority.create(self.dir / "front-proxy-ca")
        proxy = proxy_authority.client("front-proxy")
        tokens = self._bed.write("tokens.csv", f"{ADMIN_TOKEN},admin,admin,system:masters\n")
        return [
            f"--etcd-servers={etcd_url}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self.port}",
            f"--tls-cert-file={serving.cert}",
            f"--tls-private-key-file={serving.key}",
            f"--client-ca-file={self.authority.cert}",
            f"--token-auth-file={tokens}",
            "--authorization-mode=RBAC",
            _FEATURES,
            "--service-account-issuer=https://localhost",
            f"--service-account-key-file={serving.cert}",
            f"--service-account-signing-key-file={serving.key}",
            "--service-cluster-ip-range=127.1.0.0/16",
            "--disable-admission-plugins=ServiceAccount",
            f"--audit-policy-file={self._bed.write('audit.json', json.dumps(_AUDIT_POLICY))}",
            f"--audit-log-path={self.audit_log}",
            "--audit-log-maxsize=4000",
            f"--requestheader-client-ca-file={proxy_authority.cert}",
            "--requestheader-allowed-names=front-proxy",
            "--requestheader-username-headers=X-Remote-User",
            "--requestheader-group-headers=X-Remote-Group",
            "--requestheader-extra-headers-prefix=X-Remote-Extra-",
            f"--proxy-client-cert-file={proxy.cert}",
            f"--proxy-client-key-file={proxy.key}",
        ]

    def _start_controllers(self, hpa_period: int, controllers: str) -> None:
        flags = [
            f"--kubeconfig={self.admin_kubeconfig}",
            _FEATURES,
            "--leader-elect=false",
            "--secure-port=0",
            "--use-service-account-credentials",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
            f"--horizontal-pod-autoscaler-sync-period={hpa_period}s",
            f"--controllers={controllers}",
        ]
        manager = self._bed.start("kube-controller-manager", "kube-controller-manager", *flags)
        account = "/api/v1/namespaces/kube-system/serviceaccounts/deployment-controller"
        manager.wait_until(lambda: self.get(account), "service account")


@pytest.fixture(scope="session")
def cluster(test_run: Run) -> Cluster:
    """The control plane that all workers share."""
    return Cluster(**test_run.shared("cluster", lambda bed: {"folder": str(bed.dir), "port": ControlPlane(bed).port}))


@pytest.fixture
def private_cluster(bed: Bed) -> ControlPlane:
    return ControlPlane(bed, hpa_period=1)
