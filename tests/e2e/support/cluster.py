"""A test's view of a running control plane."""

import json
import subprocess
from pathlib import Path

from .bed import environment
from .kube_api import Json, KubeApi
from .tls import Authority


class Cluster(KubeApi):
    def __init__(self, folder: str, port: int) -> None:
        self.dir = Path(folder)
        self.url = f"https://127.0.0.1:{port}"
        self.authority = Authority(self.dir / "cluster-ca")  # Signs the server's certificate, and clients' too.
        self.admin_kubeconfig = self.dir / "admin.kubeconfig"
        self.audit_log = self.dir / "audit.log"
        super().__init__(port, str(self.authority.cert))

    def kubeconfig(self, user: Json, namespace: str | None = None, cluster: Json | None = None) -> str:
        """The text of a kubeconfig. `user` and `cluster` are its sections of those names."""
        cluster = cluster or {"server": self.url, "certificate-authority": str(self.authority.cert)}
        context = {"cluster": "test", "user": "test"} | ({"namespace": namespace} if namespace else {})
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user}],
            "contexts": [{"name": "test", "context": context}],
        }
        return json.dumps(config, indent=2)

    def kubectl(self, *arguments: str, stdin: str = "") -> str:
        command = ["kubectl", f"--kubeconfig={self.admin_kubeconfig}", f"--cache-dir={self.dir}/kubectl", *arguments]
        result = subprocess.run(command, input=stdin, capture_output=True, text=True, env=environment(), timeout=180)
        if result.returncode:
            raise RuntimeError(f"kubectl {' '.join(arguments)}: {result.stderr}")
        return result.stdout

    def create_namespace(self, prefix: str = "test", name: str | None = None) -> str:
        metadata = {"name": name} if name else {"generateName": f"{prefix}-"}
        created = self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
        return str(created["metadata"]["name"])

    def create_account(self, namespace: str, name: str) -> str:
        """Makes a service account that may do anything, and returns its token."""
        self.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}}, namespace)
        rbac = "rbac.authorization.k8s.io"
        self.create(
            {
                "apiVersion": f"{rbac}/v1",
                "kind": "ClusterRoleBinding",
                "metadata": {"name": f"{namespace}-{name}"},
                "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "cluster-admin"},
                "subjects": [{"kind": "ServiceAccount", "namespace": namespace, "name": name}],
            }
        )
        return self.token_of(namespace, name)

    def token_of(self, namespace: str, account: str) -> str:
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        return str(self.call("POST", path, {"spec": {"expirationSeconds": 7200}})["status"]["token"])

    def requests_by(self, namespace: str, account: str) -> list[Json]:
        """The audit records of one service account: one a request, a watch counting when it opens."""
        user = f'"username":"system:serviceaccount:{namespace}:{account}"'.encode()
        with open(self.audit_log, "rb") as log:
            records = [json.loads(line) for line in log if user in line and line.endswith(b"\n")]
        return [r for r in records if r["stage"] == ("ResponseStarted" if r["verb"] == "watch" else "ResponseComplete")]
