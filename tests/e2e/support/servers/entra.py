"""A stand-in for Microsoft Entra's token endpoint, which has no emulator."""

import base64
import json
import time
import uuid
from collections.abc import Iterator
from urllib.parse import unquote

import pytest

from ..bed import Bed
from ..stand_in import Reply, Request, StandIn

CLIENT_SECRET = "the app's own~secret"


class Entra(StandIn):
    def __init__(self, bed: Bed) -> None:
        super().__init__()
        self._bed = bed
        self._expiry: dict[str, float] = {}
        self.lifetime = 3600
        self.tokens: dict[str, tuple[str, str, str]] = {}  # Tenant, client and scope.
        self.assertion = ""
        self.env = {
            "AZURE_AUTHORITY_HOST": f"{self.url}/",
            "AZURE_TENANT_ID": "own-tenant",
            "AZURE_CLIENT_ID": "own-client",
            "AZURE_FEDERATED_TOKEN_FILE": self.rotate("federated-token-one"),
        }

    def rotate(self, assertion: str) -> str:
        self.assertion = assertion
        return str(self._bed.write("azure-token", assertion + "\n"))

    def grants(self, token: str | None, scope: str) -> bool:
        return token in self.tokens and self.tokens[token][2] == scope and time.time() < self._expiry[token]

    def answer(self, request: Request) -> Reply:
        form = request.form
        tenant, _, path = request.path[1:].partition("/")
        wanted = {
            "grant_type": "client_credentials",
            "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
            "client_assertion": self.assertion,
        }
        if login := request.headers["Authorization"]:
            form["client_id"], form["client_secret"] = map(unquote, base64.b64decode(login[6:]).decode().split(":"))
        if "client_secret" in form:
            if form["client_secret"] != CLIENT_SECRET:
                description = f"Invalid client secret provided: {form['client_secret']}"
                return Reply(json.dumps({"error": "invalid_client", "error_description": description}), 401)
            wanted = {"grant_type": "client_credentials"}
        if path != "oauth2/v2.0/token" or not wanted.items() <= form.items():
            description = (
                f"No matching federated identity record for {form.get('client_assertion')}\r\nTrace ID: {uuid.uuid4()}"
            )
            return Reply(json.dumps({"error": "invalid_client", "error_description": description}), 401)
        token = f"access-{uuid.uuid4()}"
        self._expiry[token] = time.time() + self.lifetime
        self.tokens[token] = tenant, form["client_id"], form["scope"]
        return Reply(json.dumps({"token_type": "Bearer", "expires_in": self.lifetime, "access_token": token}))


@pytest.fixture
def entra(bed: Bed) -> Iterator[Entra]:
    with Entra(bed) as stand_in:
        yield stand_in
