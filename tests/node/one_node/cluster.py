"""The control plane, which runs on this machine, and the order in which the cluster's parts start."""

from one_node import guest, images, network
from support.bed import Bed
from support.cluster import Cluster
from support.kube_api import ADMIN_TOKEN
from support.tls import Authority

API_PORT = 6443
ETCD_PORT = 2379


def start_cluster(bed: Bed) -> Cluster:
    """Returns once the node is Ready."""
    network.set_up()
    images.start_registry(bed)
    Authority.create(bed.dir / "cluster-ca")
    cluster = Cluster(str(bed.dir), API_PORT)
    bed.write(cluster.admin_kubeconfig.name, cluster.kubeconfig({"token": ADMIN_TOKEN}))
    emulator = guest.start(bed, cluster)
    _start_api_server(bed, cluster)
    _start_controllers(bed, cluster)
    guest.wait_until_ready(emulator, cluster)
    return cluster


def _start_api_server(bed: Bed, cluster: Cluster) -> None:
    bed.start("etcd", "etcd", "--data-dir=etcd", "--unsafe-no-fsync", port=ETCD_PORT)
    serving = cluster.authority.server(f"IP:127.0.0.1,IP:{network.HOST},IP:{network.API_SERVICE}")
    tokens = bed.write("tokens.csv", f"{ADMIN_TOKEN},admin,admin,system:masters\n")
    flags = [
        f"--etcd-servers=http://127.0.0.1:{ETCD_PORT}",
        f"--advertise-address={network.HOST}",
        f"--secure-port={API_PORT}",
        f"--tls-cert-file={serving.cert}",
        f"--tls-private-key-file={serving.key}",
        f"--token-auth-file={tokens}",
        "--authorization-mode=RBAC",
        "--service-account-issuer=https://kubernetes.default.svc",
        f"--service-account-key-file={serving.cert}",
        f"--service-account-signing-key-file={serving.key}",
        f"--service-cluster-ip-range={network.SERVICES}",
        "--kubelet-preferred-address-types=InternalIP",  # No DNS server knows the node's name.
    ]
    server = bed.start("kube-apiserver", "kube-apiserver", *flags, port=API_PORT)
    # The controller manager gives up on an unhealthy server after 10 s.
    server.wait_until(lambda: cluster._exchange("GET", "/readyz", None)[0] == 200, "readiness")


def _start_controllers(bed: Bed, cluster: Cluster) -> None:
    common = [f"--kubeconfig={cluster.admin_kubeconfig}", "--leader-elect=false", "--secure-port=0"]
    flags = [
        f"--root-ca-file={cluster.authority.cert}",
        "--node-monitor-grace-period=10m",  # A busy guest is late with its heartbeats.
    ]
    bed.start("kube-controller-manager", "kube-controller-manager", *common, *flags)
    bed.start("kube-scheduler", "kube-scheduler", *common)
