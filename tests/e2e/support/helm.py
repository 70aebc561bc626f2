"""The Helm chart, and what a kubelet would do with its Deployment."""

import base64
import json
import re
import subprocess
from pathlib import Path
from typing import Any

import yaml

from .bed import Bed, environment
from .kube_api import Json
from .scene import Scene
from .spate import ROOT, Instance

CHART = ROOT / "charts/spate"
RBAC = "rbac.authorization.k8s.io"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


class CommandError(Exception):
    pass


def run_tool(bed: Bed, *command: object, kubeconfig: Path | None = None, stdin: str = "") -> str:
    """In the test's folder, which is also its home."""
    unset = {f"XDG_{kind}_HOME": None for kind in ("CACHE", "CONFIG", "DATA")}
    env = environment({"HOME": str(bed.dir), "KUBECONFIG": str(kubeconfig or bed.dir / "none"), **unset})
    words = [str(word) for word in command]
    result = subprocess.run(words, input=stdin, capture_output=True, text=True, env=env, cwd=bed.dir, timeout=300)
    if result.returncode:
        raise CommandError(f"{' '.join(words)}: {result.stdout}{result.stderr}")
    return result.stdout


def render(bed: Bed, chart: Path = CHART, **values: Any) -> list[Json]:
    text = run_tool(bed, "helm", "template", "spate", chart, "--namespace=spate", "-f-", stdin=json.dumps(values))
    return [manifest for manifest in yaml.safe_load_all(text) if manifest]


class Release:
    """The release `spate` in the namespace of `home`."""

    def __init__(self, home: Scene, kubeconfig: Path | None = None) -> None:
        self.home, self.cluster, self.bed, self.namespace = home, home.cluster, home.bed, home.namespace
        self._kubeconfig = kubeconfig or self.cluster.admin_kubeconfig
        self._earlier_requests = 0
        # The scene's own account may do anything, and has the name of the chart's.
        self.cluster.call("DELETE", f"/apis/{RBAC}/v1/clusterrolebindings/{self.namespace}-spate")
        self.cluster.call("DELETE", home.path("v1", "ServiceAccount", "spate"))

    def helm(self, *arguments: object, stdin: str = "") -> str:
        scope = f"--namespace={self.namespace}"
        return run_tool(self.bed, "helm", *arguments, scope, kubeconfig=self._kubeconfig, stdin=stdin)

    def install(self, **values: Any) -> str:
        """Or upgrades. Returns the notes."""
        return self.helm("upgrade", "--install", "spate", CHART, "--reset-values", "-f-", stdin=json.dumps(values))

    def start(self, name: str = "spate-0") -> Instance:
        """Runs a pod's container as a process: its account, arguments, variables and Secrets, but on loopback."""
        pod = self.cluster.get(self.home.path("apps/v1", "Deployment", "spate"))["spec"]["template"]["spec"]
        (container,) = pod["containers"]
        self.home.write_kubeconfig({"token": self.cluster.token_of(self.namespace, pod["serviceAccountName"])})
        env = {"KUBECONFIG": str(self.home.kubeconfig)}
        for variable in container["env"]:
            own_name = {"metadata.name": name}.get(variable.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath"))
            env[variable["name"]] = own_name or variable["value"]
        arguments = [re.sub("=:", "=127.0.0.1:", a) for a in container["args"] if not a.startswith("--listen=")]
        for mount in container.get("volumeMounts", []):
            folder = self._mount(next(volume for volume in pod["volumes"] if volume["name"] == mount["name"]))
            arguments = [argument.replace(f"={mount['mountPath']}/", f"={folder}/") for argument in arguments]
        instance = self.home.spate.start(*arguments, listen=True, env=env)
        for probe in ("livenessProbe", "readinessProbe"):
            self.home.reaches(200, lambda probe=probe: instance.get(container[probe]["httpGet"]["path"])[0])
        return instance

    def route(self, service: str) -> None:
        """There is no kube-proxy, so the API server is sent straight to this machine. It still checks the name."""
        spec = {"type": "ExternalName", "externalName": "localhost"}
        self.cluster.call("PATCH", self.home.path("v1", "Service", f"spate-{service}"), {"spec": spec})

    def requests(self) -> list[Json]:
        return self.home.requests()[self._earlier_requests :]

    def forget_requests(self) -> None:
        self._earlier_requests = len(self.home.requests())

    def denied(self) -> list[str]:
        requests = self.requests()
        assert requests, "the audit log has nothing of spate's"
        return [f"{r['verb']} {r['requestURI']}" for r in requests if r["responseStatus"]["code"] in (401, 403)]

    def _mount(self, volume: Json) -> Path:
        secret = self.cluster.get(self.home.path("v1", "Secret", volume["secret"]["secretName"]))
        for key, value in secret["data"].items():
            self.bed.write(f"{volume['name']}/{key}", base64.b64decode(value).decode())
        return self.bed.dir / volume["name"]
