"""What a test of the gateway works with."""

import threading
from typing import Any, NamedTuple

from .. import protocols, wait
from ..cluster import Cluster
from ..kube_api import ApiError, Json
from ..manifests import QUICK_DOWN, workload
from ..scene import Scene
from ..servers.redis import Redis
from ..spate import Instance, Spate
from .containers import App, Gateway
from .history import History, slice_name
from .kube_proxy import SLICE, Address, KubeProxy
from .kubelet import Container, Kubelet, Pod

APP_IMAGE = "app"
CONTROL_PORT = 7729
FIRST_CONTAINER_PORT = 8080


class Reply(NamedTuple):
    pod: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Reply":
        pod, port = text.split(":")
        return cls(pod, int(port))


def connections(service: str = "app", **metadata: str) -> Json:
    return {"type": "connections", "metadata": {"serviceName": service} | metadata}


def gateway_deployment(shutdown_delay: str) -> Json:
    arguments = ["gateway", f"--control-listen=:{CONTROL_PORT}", f"--shutdown-delay={shutdown_delay}"]
    deployment = workload("gateway", 2, args=arguments, ports=[{"name": "control", "containerPort": CONTROL_PORT}])
    deployment["spec"]["template"]["spec"]["serviceAccountName"] = "gateway"
    return deployment


class GatewayScene(Scene):
    """A namespace whose pods run real servers behind Services, and the namespace `home` for spate itself."""

    def __init__(self, cluster: Cluster, redis: Redis, spate: Spate) -> None:
        super().__init__(cluster, redis, spate)
        self.home = self.neighbour()
        self.unready: set[str] = set()  # The apps whose pods fail their readiness probe.
        self.pre_stop = 2.0  # For how many seconds an app's pod serves on after its deletion.
        self._certificate = cluster.authority.server()
        self._closed = threading.Event()
        self.history = History(cluster, self.namespace)
        self.kube_proxy = KubeProxy(cluster, self.namespace, lag=0.2)
        self.kubelet = Kubelet(cluster, [self.namespace, self.home.namespace], self._start_container)

    def close(self) -> None:
        self._closed.set()
        self.history.close()
        self.kube_proxy.close()
        self.kubelet.close()

    # Starting spate

    def start(self, *flags: str, whole_cluster: bool = False, shutdown_delay: str = "0s") -> Instance:
        """Starts two gateways and a controller, and waits until the gateways are ready."""
        self.cluster.create_account(self.home.namespace, "gateway")
        self.home.create(gateway_deployment(shutdown_delay))
        self.start_controller(*flags, whole_cluster=whole_cluster)
        self.wait_for_gateways()
        return self.controller

    def start_controller(self, *flags: str, whole_cluster: bool = False) -> Instance:
        settle = [] if any(flag.startswith("--gateway-settle") for flag in flags) else ["--gateway-settle=1s"]
        scope = [] if whole_cluster else [f"--namespace={self.namespace}"]
        arguments = "--gateway-selector=app=gateway", *settle, *scope, *flags
        self.controller = self.home.start_spate(*arguments, whole_cluster=True)
        return self.controller

    def wait_for_gateways(self, count: int = 2) -> None:
        self.reaches([True] * count, lambda: [pod.ready for pod in self.gateways()])

    def patch_gateways(self, **spec: Any) -> None:
        self.cluster.call("PATCH", self.home.path("apps/v1", "Deployment", "gateway"), {"spec": spec})

    # Acting

    def app(self, name: str = "app", replicas: int = 0, ports: tuple[str, ...] = ("http",), **service: Any) -> None:
        """A Deployment and its Service. Each port is named after its protocol; see `App`."""
        self.app_deployment(name, replicas, ports)
        self.service(name, ports, **service)

    def app_deployment(self, name: str = "app", replicas: int = 0, ports: tuple[str, ...] = ("http",)) -> None:
        numbered = [{"name": port, "containerPort": FIRST_CONTAINER_PORT + i} for i, port in enumerate(ports)]
        self.deployment(replicas, name, image=APP_IMAGE, ports=numbered, resources={"requests": {"cpu": "100m"}})

    def service(self, name: str = "app", port_names: tuple[str, ...] = ("http",), **spec: Any) -> None:
        ports = [{"name": port, "port": 80 + i, "targetPort": port} for i, port in enumerate(port_names)]
        spec = {"selector": {"app": name}, "ports": ports} | spec
        self.create({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec})

    def wake_on_connections(self, name: str = "app", cooldown: int = 1, **metadata: str) -> None:
        """The ScaledObject also has a Redis trigger, so `fill(1)` keeps its target awake."""
        triggers = connections(name, **metadata), self.list_trigger("q" if name == "app" else name)
        self.scaled_object(*triggers, name=name, cooldownPeriod=cooldown, advanced=QUICK_DOWN)

    def client(self, name: str) -> str:
        """Makes a pod with the label `app` set to `name`, and returns the address to connect from."""
        self.deployment(1, name)
        return wait.until(lambda: [pod.ip for pod in self.app_pods(name) if pod.ready], f"pod of {name}")[0]

    def pick(self, service: str = "app", port: str = "http") -> Address:
        return self.kube_proxy.pick(service, port)

    def ask(self, service: str = "app", port: str = "http") -> Reply:
        """One exchange through the Service, in the protocol that begins the port's name."""
        return Reply.parse(protocols.ask(port.split("-")[0], *self.pick(service, port), self.cluster.authority))

    def ask_from(self, client: str) -> Reply:
        return Reply.parse(protocols.get(*self.pick(), source=client))

    # Observing

    def gateways(self) -> list[Pod]:
        return [pod for pod in self.kubelet.pods() if isinstance(pod.container, Gateway)]

    def gateway_ips(self) -> set[str]:
        return {pod.ip for pod in self.gateways()}

    def app_pods(self, name: str = "app", deleted: bool = False) -> list[Pod]:
        return [pod for pod in self.kubelet.pods(deleted) if pod.manifest["metadata"]["labels"].get("app") == name]

    def pod_ips(self) -> set[str]:
        return {pod.ip for pod in self.app_pods()}

    def slice_path(self, service: str = "app") -> str:
        return self.path(*SLICE, slice_name(service))

    def slice(self, service: str = "app") -> Json | None:
        """The slice that spate keeps for the Service."""
        try:
            return self.cluster.get(self.slice_path(service))
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def slice_ports(self, service: str = "app") -> dict[str, int]:
        return {port.get("name", ""): port["port"] for port in (self.slice(service) or {}).get("ports") or []}

    def routed_ips(self, service: str = "app", port: str = "http") -> set[str]:
        """Where kube-proxy would send a new connection."""
        return {ip for ip, _ in self.kube_proxy.endpoints(service, port)}

    # Expecting

    def sleeps(self, name: str = "app", port: str = "http") -> None:
        """The target comes to have no pods, and its Service to lead to the gateways."""
        __tracebackhide__ = True

        def read() -> Any:
            slice_ = self.slice(name)
            if slice_ is None or not self.kube_proxy.has_applied(slice_):
                return f"no slice that kube-proxy knows, and {self.replicas(name)} replicas"
            ips = self.routed_ips(name, port)
            routed = "gateways" if ips and ips == self.gateway_ips() else ips
            return self.replicas(name), self.history.counts(name)[-1:], len(self.app_pods(name)), routed

        self.reaches((0, [0], 0, "gateways"), read, within=2 * wait.PATIENCE)

    def steps_out(self, port: str = "http") -> None:
        """spate's slice goes, and the Service comes to lead to all its pods."""
        __tracebackhide__ = True

        def read() -> Any:
            ips = self.routed_ips(port=port)
            return self.slice(), "pods" if ips and ips == self.pod_ips() else ips

        self.reaches((None, "pods"), read)

    def says(self, condition: str, *words: str, name: str = "app") -> None:
        """That condition's message comes to hold all these words."""
        __tracebackhide__ = True

        def read() -> Any:
            message = self.condition(condition, name=name).get("message", "")
            return words if all(word in message for word in words) else message

        self.reaches(words, read)

    def _start_container(self, pod: Pod) -> Container:
        container = pod.manifest["spec"]["containers"][0]
        if container.get("args", [])[:1] == ["gateway"]:
            return Gateway(pod, self.cluster, self.bed)
        if container["image"] != APP_IMAGE:
            return Container()
        app = pod.manifest["metadata"]["labels"]["app"]
        return App(pod, self._certificate, lambda: app not in self.unready, lambda: self._closed.wait(self.pre_stop))
