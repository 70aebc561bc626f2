"""The cluster's network. It is a network namespace with no route out, so its addresses and ports can be fixed."""

import subprocess

HOST = "10.77.0.1"  # Where the guest and its pods reach the servers that run on this machine.
GUEST = "10.77.0.2"
PODS = "10.244.0.0/24"
SERVICES = "10.96.0.0/16"
API_SERVICE = "10.96.0.1"
TAP = "tap0"


def _ip(arguments: str) -> str:
    return subprocess.run(["ip", *arguments.split()], check=True, stdout=subprocess.PIPE, text=True).stdout


def set_up() -> None:
    """Sends the addresses of pods and Services to the guest, where kube-proxy's rules apply to them."""
    if _ip("link show up"):
        raise RuntimeError("this is not a new network namespace; run these tests with `make node-test`")
    _ip("link set lo up")
    _ip(f"tuntap add {TAP} mode tap")
    _ip(f"address add {HOST}/24 dev {TAP}")
    _ip(f"link set {TAP} up")
    _ip(f"route add {PODS} via {GUEST}")
    _ip(f"route add {SERVICES} via {GUEST}")
