"""A stand-in for Google's token endpoints, metadata server, Cloud Monitoring and Secret Manager."""

import base64
import json
import re
import subprocess
import time
import uuid
from collections.abc import Iterator
from datetime import datetime

import pytest

from ..bed import Bed
from ..manifests import Json
from ..stand_in import Reply, Request, StandIn

PLATFORM = "https://www.googleapis.com/auth/cloud-platform"
MONITORING = "https://www.googleapis.com/auth/monitoring.read"


def _refusal(status: int, message: str) -> Reply:
    return Reply(json.dumps({"error": {"code": status, "message": message}}), status)


def _decode(part: str) -> bytes:
    return base64.urlsafe_b64decode(part + "==")


class Google(StandIn):
    """`series` maps a whole filter or query to its value, and `secrets` a version's name to its text. Only the holders
    in `readers` may read."""

    def __init__(self, bed: Bed) -> None:
        super().__init__()
        self._bed = bed
        self._key = bed.dir / "google.key"
        subprocess.run(["openssl", "genrsa", "-out", self._key, "2048"], check=True, capture_output=True)
        self.series: dict[str, int] = {}
        self.secrets: dict[str, str] = {}
        self.readers: set[str] = set()
        self.tokens: dict[str, tuple[str, str]] = {}  # Holder and scope.
        self.env = {
            "NO_GCE_CHECK": None,
            "GCE_METADATA_HOST": self.address,
            "CLOUDSDK_API_ENDPOINT_OVERRIDES_MONITORING": self.url,
            "CLOUDSDK_API_ENDPOINT_OVERRIDES_SECRETMANAGER": self.url,
        }

    def key_file(self, **changes: str) -> str:
        """Of the holder "key", in the project "shop"."""
        names = {"client_email": "key", "project_id": "shop", "private_key_id": "one", "type": "service_account"}
        return json.dumps(names | {"private_key": self._key.read_text(), "token_uri": f"{self.url}/token"} | changes)

    def answer(self, request: Request) -> Reply:
        if request.path.startswith("/computeMetadata/v1/"):
            return self._metadata(request)
        if request.path == "/token":
            return self._trade(request.form)
        holder, scope = self.tokens.get((request.headers["Authorization"] or "").removeprefix("Bearer "), ("", ""))
        if request.path == "/worker:generateAccessToken" and (holder, scope) == ("federated", PLATFORM):
            token = self._issue("impersonated", *json.loads(request.body)["scope"])["access_token"]
            return Reply(json.dumps({"accessToken": token, "expireTime": "2099-01-01T00:00:00Z"}))
        if holder not in self.readers or scope != (PLATFORM if "/secrets/" in request.path else MONITORING):
            return _refusal(403, "Permission denied")
        return self._read(request)

    def _issue(self, holder: str, scope: str) -> Json:
        token = f"ya29.{uuid.uuid4()}"
        self.tokens[token] = holder, scope
        return {"access_token": token, "expires_in": 3599, "token_type": "Bearer"}

    def _metadata(self, request: Request) -> Reply:
        if request.headers["Metadata-Flavor"] != "Google":
            return Reply(status=403)
        if request.path.endswith("/instance/service-accounts/default/token"):
            return Reply(json.dumps(self._issue("pod", request.query["scopes"])))
        return Reply("own") if request.path.endswith("/project/project-id") else Reply(status=404)

    def _trade(self, form: dict[str, str]) -> Reply:
        grant = form["grant_type"].removeprefix("urn:ietf:params:oauth:grant-type:")
        if grant == "token-exchange" and (form["subject_token"], form["audience"]) == ("subject-token", "pool"):
            return Reply(json.dumps(self._issue("federated", form["scope"])))
        if grant == "jwt-bearer" and (claims := self._verified(form["assertion"])):
            return Reply(json.dumps(self._issue(claims["iss"], claims["scope"])))
        return Reply('{"error": "invalid_grant", "error_description": "Invalid JWT Signature."}', 400)

    def _verified(self, jwt: str) -> Json | None:
        header, payload, signature = jwt.split(".")
        signature_file = self._bed.dir / str(uuid.uuid4())
        signature_file.write_bytes(_decode(signature))
        verify = ["openssl", "dgst", "-sha256", "-prverify", str(self._key), "-signature", str(signature_file)]
        signed = subprocess.run(verify, input=f"{header}.{payload}".encode(), capture_output=True).returncode == 0
        claims = json.loads(_decode(payload))
        current = claims["iat"] <= time.time() < claims["exp"] <= claims["iat"] + 3600
        known = json.loads(_decode(header)) == {"alg": "RS256", "typ": "JWT", "kid": "one"}
        return claims if signed and current and known and claims["aud"] == f"{self.url}/token" else None

    def _read(self, request: Request) -> Reply:
        if request.path.endswith("/prometheus/api/v1/query"):
            result = [0, str(self.series[request.query["query"]])]
            return Reply(json.dumps({"status": "success", "data": {"resultType": "scalar", "result": result}}))
        if secret := re.fullmatch(r"/v1/(.*):access", request.path):
            if secret[1] not in self.secrets:
                return _refusal(404, f"Secret [{secret[1]}] not found or has no versions.")
            return Reply(json.dumps({"payload": {"data": base64.b64encode(self.secrets[secret[1]].encode()).decode()}}))
        match = re.fullmatch(r"/v3/projects/(\w+)/timeSeries(:query)?", request.path)
        if not match or (request.method == "POST") != bool(match[2]):
            return _refusal(404, "Not found")
        if match[2]:
            value = self.series.get(json.loads(request.body)["query"])
            found = {"timeSeriesData": [{"pointData": [{"values": [{"int64Value": str(value)}]}]}]}
        else:
            start, end = (datetime.fromisoformat(request.query[f"interval.{at}Time"]) for at in ("start", "end"))
            if (end - start).seconds != 120 or abs(end.timestamp() - time.time()) > 60:
                return _refusal(400, "Not the last two minutes")
            value = self.series.get(request.query["filter"])
            found = {"timeSeries": [{"points": [{"value": {"int64Value": str(value)}}]}]}
        return Reply(json.dumps({} if value is None else found))


@pytest.fixture
def google(bed: Bed) -> Iterator[Google]:
    with Google(bed) as stand_in:
        yield stand_in
