"""HashiCorp Vault, in its development mode."""

import json
import urllib.request
from typing import Any

import pytest

from ..bed import Bed
from ..manifests import Json
from ..ports import free_port
from ..run import Run
from ..wait import until

ROOT_TOKEN = "the-root-token"


class Vault:
    def __init__(self, port: int) -> None:
        self.port, self.address, self.url = port, f"127.0.0.1:{port}", f"http://127.0.0.1:{port}"

    def call(self, method: str, path: str, /, **body: Any) -> Json:
        data = json.dumps(body).encode() if body else None
        request = urllib.request.Request(f"{self.url}/v1/{path}", data, {"X-Vault-Token": ROOT_TOKEN}, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as reply:
            return dict(json.loads(reply.read() or "{}"))

    def policy(self, name: str) -> list[str]:
        """For the secrets below this name, and the mounts that begin with it."""
        rules = {path: {"capabilities": ["read", "update"]} for path in (f"secret/data/{name}*", f"{name}*")}
        self.call("PUT", f"sys/policy/{name}", policy=json.dumps({"path": rules}))
        return [name]

    def token(self, name: str, **options: str) -> str:
        return str(
            self.call("POST", "auth/token/create", policies=self.policy(name), **options)["auth"]["client_token"]
        )


def launch(bed: Bed) -> Json:
    port = free_port()
    options = [f"-dev-listen-address=127.0.0.1:{port}", f"-dev-root-token-id={ROOT_TOKEN}", "-dev-no-store-token"]
    # Otherwise a database driver in it asks the clouds' metadata addresses where it runs.
    env = {"SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true", "HOME": str(bed.dir)}
    bed.start("vault", "vault", "server", "-dev", *options, port=port, env=env)
    until(lambda: Vault(port).call("GET", "secret/config"), "key-value store in Vault")
    return {"port": port}


@pytest.fixture(scope="session")
def vault(test_run: Run) -> Vault:
    return Vault(**test_run.shared("vault", launch))
