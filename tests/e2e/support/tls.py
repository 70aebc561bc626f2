"""Certificates for tests, made with openssl."""

import ssl
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class KeyPair:
    """Two PEM files."""

    cert: Path
    key: Path


def _issue(folder: Path, subject: str, *options: object) -> KeyPair:
    pair = KeyPair(folder / "tls.crt", folder / "tls.key")
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    command += ["-days", "2", "-subj", subject, "-out", str(pair.cert), "-keyout", str(pair.key), *map(str, options)]
    subprocess.run(command, check=True, capture_output=True)
    return pair


class Authority:
    """A certificate authority that lives in a folder, so that any worker can open it."""

    def __init__(self, folder: Path | str) -> None:
        self.dir = Path(folder)
        self.cert = self.dir / "tls.crt"

    @classmethod
    def create(cls, folder: Path) -> "Authority":
        folder.mkdir()
        _issue(folder, f"/CN=test {folder.name}", "-addext", "keyUsage=critical,keyCertSign,cRLSign")
        return cls(folder)

    def server(self, names: str = "DNS:localhost,IP:127.0.0.1") -> KeyPair:
        return self._sign("/CN=server", "extendedKeyUsage=serverAuth,clientAuth", f"subjectAltName={names}")

    def client(self, name: str = "client", group: str | None = None) -> KeyPair:
        return self._sign(f"/CN={name}" + (f"/O={group}" if group else ""), "extendedKeyUsage=clientAuth")

    def intermediate(self) -> "Authority":
        options = ["-CA", self.cert, "-CAkey", self.dir / "tls.key", "-addext", "keyUsage=critical,keyCertSign"]
        return Authority(_issue(Path(tempfile.mkdtemp(dir=self.dir)), "/CN=intermediate", *options).cert.parent)

    def client_context(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self.cert)

    def server_context(self, require_client_cert: bool = False) -> ssl.SSLContext:
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=self.cert)
        pair = self.server()
        context.load_cert_chain(pair.cert, pair.key)
        if require_client_cert:
            context.verify_mode = ssl.CERT_REQUIRED
        return context

    def _sign(self, subject: str, *extensions: str) -> KeyPair:
        options: list[object] = ["-CA", self.cert, "-CAkey", self.dir / "tls.key"]
        for extension in ("basicConstraints=critical,CA:FALSE", *extensions):
            options += ["-addext", extension]
        return _issue(Path(tempfile.mkdtemp(dir=self.dir)), subject, *options)
