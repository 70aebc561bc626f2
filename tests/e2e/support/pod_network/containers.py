"""What the stand-in kubelet runs: an application's servers, or a real `spate gateway`."""

import contextlib
from collections.abc import Callable

from ..bed import Bed
from ..cluster import Cluster
from ..ports import free_port
from ..protocols import serve
from ..spate import Instance, spate_binary
from ..tls import KeyPair
from ..wait import NOT_YET
from .kubelet import Container, Pod


class App(Container):
    """Serves each container port in the protocol that begins its name, such as `grpc` or `http-admin`.

    Every reply is the pod's name and the port's number, as in `app-x7k2p:8080`. `pre_stop` runs before it stops.
    """

    def __init__(
        self, pod: Pod, certificate: KeyPair, probe: Callable[[], bool], pre_stop: Callable[[], object]
    ) -> None:
        self._probe, self._pre_stop = probe, pre_stop
        self._servers = contextlib.ExitStack()
        for port in pod.manifest["spec"]["containers"][0]["ports"]:
            protocol, number = port["name"].split("-")[0], port["containerPort"]
            server = serve(protocol, f"{pod.name}:{number}", pod.ip, number, certificate.cert, certificate.key)
            self._servers.enter_context(server)

    def is_ready(self) -> bool:
        return self._probe()

    def stop(self) -> None:
        self._pre_stop()
        self._servers.close()


class Gateway(Container):
    """Runs with the pod's arguments and account, on the pod's address. It must exit with 0 on SIGTERM.

    It stays ready when its process dies, as a pod does whose node has vanished.
    """

    def __init__(self, pod: Pod, cluster: Cluster, bed: Bed) -> None:
        self._pod, self._bed = pod, bed
        self._was_ready = False
        namespace, spec = pod.manifest["metadata"]["namespace"], pod.manifest["spec"]
        user = {"token": cluster.token_of(namespace, spec["serviceAccountName"])}
        self._kubeconfig = bed.write(f"{pod.name}.kubeconfig", cluster.kubeconfig(user, namespace))
        self.start()

    def start(self) -> None:
        port, ip = free_port(), self._pod.ip
        given = self._pod.manifest["spec"]["containers"][0]["args"]
        arguments = [word.replace("=:", f"={ip}:") for word in given if not word.startswith("--listen=")]
        arguments += [f"--listen=127.0.0.1:{port}", f"--route-host={ip}"]
        env = {"KUBECONFIG": str(self._kubeconfig), "HOME": str(self._bed.dir), "UBSAN_OPTIONS": "print_stacktrace=1"}
        self.instance = Instance(self._bed.start(f"spate-{self._pod.name}", spate_binary(), *arguments, env=env), port)

    def is_ready(self) -> bool:
        with contextlib.suppress(*NOT_YET):
            self._was_ready = self._was_ready or self.instance.get("/readyz")[0] == 200
        return self._was_ready

    def stop(self) -> None:
        if not self.instance.is_finished:
            # A process that has only just begun has no handler for the signal yet.
            self.instance.process.wait_until(lambda: self.instance.get("/healthz"), "answer")
            self.instance.stop()
