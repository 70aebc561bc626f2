"""One tar file that is both an OCI image layout and what `docker load` takes."""

import gzip
import hashlib
import io
import json
import tarfile
import time
from pathlib import Path
from typing import Any

from .debian import output
from .rootfs import USER

# The Dockerfile says the same.
SETTINGS = {"User": f"{USER}:{USER}", "Entrypoint": ["/usr/bin/spate"], "Cmd": ["controller"], "Env": ["PATH=/usr/bin"]}
_MEDIA = "application/vnd.oci.image"


def rfc3339(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def _digest(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()


def _blob_path(content: bytes) -> str:
    return "blobs/" + _digest(content).replace(":", "/")


def _descriptor(kind: str, content: bytes) -> dict[str, Any]:
    return {"mediaType": f"{_MEDIA}.{kind}", "digest": _digest(content), "size": len(content)}


def _json(value: object) -> bytes:
    return json.dumps(value).encode()


def _layer(root: Path, made_at: int) -> bytes:
    def as_roots(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid, entry.gid, entry.uname, entry.gname, entry.mtime = 0, 0, "", "", made_at
        return entry

    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as tar:
        for path in sorted(root.iterdir()):
            tar.add(path, path.name, filter=as_roots)
    return content.getvalue()


def write(file: Path, root: Path, version: str, made_at: int) -> None:
    plain_layer = _layer(root, made_at)
    layer = gzip.compress(plain_layer, compresslevel=6, mtime=0)
    labels = {"org.opencontainers.image.title": "spate", "org.opencontainers.image.version": version}
    config = _json(
        {
            "created": rfc3339(made_at),
            "architecture": output("dpkg", "--print-architecture").strip(),
            "os": "linux",
            "config": SETTINGS | {"Labels": labels},
            "rootfs": {"type": "layers", "diff_ids": [_digest(plain_layer)]},
        }
    )
    manifest = _json(
        {
            "schemaVersion": 2,
            "mediaType": f"{_MEDIA}.manifest.v1+json",
            "config": _descriptor("config.v1+json", config),
            "layers": [_descriptor("layer.v1.tar+gzip", layer)],
        }
    )
    names = {
        "org.opencontainers.image.ref.name": version,
        "io.containerd.image.name": f"docker.io/library/spate:{version}",
    }
    for_docker = {"Config": _blob_path(config), "RepoTags": [f"spate:{version}"], "Layers": [_blob_path(layer)]}
    index = {"schemaVersion": 2, "manifests": [_descriptor("manifest.v1+json", manifest) | {"annotations": names}]}
    members = {
        "oci-layout": _json({"imageLayoutVersion": "1.0.0"}),
        "index.json": _json(index),
        "manifest.json": _json([for_docker]),
    } | {_blob_path(blob): blob for blob in (manifest, config, layer)}
    with tarfile.open(file, "w") as tar:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mtime = len(content), made_at
            tar.addfile(entry, io.BytesIO(content))
