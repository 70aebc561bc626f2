"""The node: containerd, kubelet and kube-proxy in a QEMU guest. It is emulated, so it needs no KVM, and it is slow."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import yaml

from one_node import network
from one_node.images import PAUSE_IMAGE, REGISTRY
from support.bed import Bed, Process
from support.cluster import Cluster
from support.kube_api import ADMIN_TOKEN, Json
from support.wait import until

NAME = "guest"
# The deadline for whatever waits for the guest. On a busy machine, one pod can take minutes to start.
SLOW = 600

_ADDRESSES = f"name={NAME} guest={network.GUEST} host={network.HOST} pods={network.PODS}\n"
_CNI = {
    "cniVersion": "0.4.0",
    "name": "pods",
    "plugins": [{"type": "bridge", "isDefaultGateway": True, "ipam": {"type": "host-local", "subnet": network.PODS}}],
}
_CONTAINERD = f"""version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{PAUSE_IMAGE}"
cni = {{bin_dir = "/usr/lib/cni", conf_dir = "/mnt"}}
[plugins."io.containerd.grpc.v1.cri".registry.mirrors."{REGISTRY}"]
endpoint = ["http://{REGISTRY}"]
"""
_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    # Only processes in the cluster's network namespace can reach the kubelet.
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "cgroupDriver": "cgroupfs",
    "clusterDNS": [network.HOST],  # Nothing answers there, but without it the kubelet warns of every pod.
    "localStorageCapacityIsolation": False,  # The kubelet cannot measure the guest's disk.
    "runtimeRequestTimeout": "10m",
    "singleProcessOOMKill": True,  # See pods/job.sh.
}


def start(bed: Bed, cluster: Cluster) -> Process:
    system = Path(os.environ["GUEST_SYSTEM"])
    boot = "root=/dev/vda rw init=/start console=ttyS0 quiet panic=-1 net.ifnames=0 apparmor=0"
    # These save time. With fixed addresses, the emulator need not translate a program again each time that it starts.
    boot += " norandmaps mitigations=off init_on_alloc=0 audit=0"
    options = [
        ("-accel", "tcg", "-cpu", "qemu64", "-smp", 1, "-m", "3G", "-nodefaults", "-display", "none", "-no-reboot"),
        ("-kernel", system / "kernel", "-initrd", system / "initrd", "-append", boot),
        # A snapshot takes the guest's writes, so the cached disk stays as it was built.
        ("-drive", f"file={system / 'disk.img'},format=raw,if=virtio,snapshot=on"),
        ("-drive", f"file={_make_second_disk(bed, cluster)},format=raw,if=virtio,readonly=on"),
        ("-netdev", f"tap,id=net,ifname={network.TAP},script=no,downscript=no"),
        ("-device", "virtio-net-pci,netdev=net,romfile=", "-device", "virtio-rng-pci"),
        ("-serial", "stdio", "-serial", "unix:shell.sock,server=on,wait=off"),
    ]
    return bed.start(NAME, "qemu-system-x86_64", *(word for option in options for word in option))


def wait_until_ready(emulator: Process, cluster: Cluster) -> None:
    def is_usable() -> bool:
        # The controller manager takes away a new node's taint once the node is Ready.
        node = cluster.get(f"/api/v1/nodes/{NAME}")
        return is_ready(node) and not node["spec"].get("taints")

    try:
        until(lambda: not emulator.is_running() or is_usable(), "Ready node", within=SLOW)
        assert emulator.is_running(), "the guest stopped"
    except AssertionError as error:
        raise RuntimeError(f"{error}. The guest's last output:\n{emulator.tail()}") from None


def is_ready(node_or_pod: Json) -> bool:
    return any((c["type"], c["status"]) == ("Ready", "True") for c in node_or_pod["status"].get("conditions", []))


def _make_second_disk(bed: Bed, cluster: Cluster) -> Path:
    """The guest mounts it at /mnt, and runs its init.sh."""
    server = {"server": f"https://{network.HOST}:{cluster.port}", "certificate-authority": "/mnt/ca.crt"}
    texts = {
        "addresses": _ADDRESSES,
        "ca.crt": cluster.authority.cert.read_text(),
        "containerd.toml": _CONTAINERD,
        "kubeconfig": cluster.kubeconfig({"token": ADMIN_TOKEN}, cluster=server),
        "kubelet.yaml": yaml.safe_dump(_KUBELET),
        "pods.conflist": json.dumps(_CNI),
    }
    folder, disk = bed.dir / "second-disk", bed.dir / "second-disk.img"
    for name, text in texts.items():
        bed.write(f"{folder.name}/{name}", text)
    for program in (Path(__file__).with_name("init.sh"), shutil.which("kubelet"), shutil.which("kube-proxy")):
        shutil.copy(program, folder)
    subprocess.run(["mke2fs", "-q", "-t", "ext4", "-d", folder, disk, "1G"], check=True, stdout=subprocess.DEVNULL)
    shutil.rmtree(folder)
    return disk
