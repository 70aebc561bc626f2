"""The registry that the node pulls from, and its images."""

import hashlib
import json
import os
import subprocess
import tarfile
import tempfile
from pathlib import Path

from one_node import network
from support.bed import Bed
from support.helm import run_tool

_PORT = 5000
REGISTRY = f"{network.HOST}:{_PORT}"
PAUSE_IMAGE = f"{REGISTRY}/pause:1"
_POD_SCRIPTS = Path(__file__).parents[1] / "pods"


def start_registry(bed: Bed) -> None:
    storage = {"filesystem": {"rootdirectory": str(bed.dir / "registry")}}
    settings = bed.write(
        "registry.yaml", json.dumps({"version": 0.1, "storage": storage, "http": {"addr": f":{_PORT}"}})
    )
    bed.start("registry", "docker-registry", "serve", settings, port=_PORT)
    _push(bed, _busybox_image(bed), PAUSE_IMAGE)


def push_spate(bed: Bed) -> dict[str, str]:
    """Pushes the image as the installation guide does, and returns the chart's `image` values.

    The tag with "-next" appended is the same image, to upgrade to.
    """
    archive = Path(os.environ["SPATE_IMAGE"])
    repository, tag = f"{REGISTRY}/spate", _tag_for(archive)
    for name in (tag, f"{tag}-next"):
        _push(bed, f"oci-archive:{archive}", f"{repository}:{name}")
    return {"repository": repository, "tag": tag}


def push_worker(bed: Bed) -> str:
    """Returns the name of an image with busybox and the scripts in pods/."""
    name = f"{REGISTRY}/worker:{_tag_for(*sorted(_POD_SCRIPTS.iterdir()))}"
    _push(bed, _busybox_image(bed), name)
    return name


def _tag_for(*files: Path) -> str:
    """A node that is kept between runs pulls an image again only if its tag is new."""
    return "sha-" + hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def _push(bed: Bed, source: str, name: str) -> None:
    run_tool(bed, "skopeo", "copy", "--dest-tls-verify=false", source, f"docker://{name}")


def _busybox_image(bed: Bed) -> str:
    """Returns its name for skopeo. Given no command it only waits, as a pause image must."""
    folder = Path(tempfile.mkdtemp(dir=bed.dir))
    busybox = Path(os.environ["GUEST_SYSTEM"], "busybox")
    with tarfile.open(folder / "layer.tar", "w") as layer:
        layer.add(busybox, "bin/busybox")
        for applet in set(subprocess.check_output([busybox, "--list"], text=True).split()) - {"busybox"}:
            link = tarfile.TarInfo(f"bin/{applet}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            layer.addfile(link)
        for script in _POD_SCRIPTS.iterdir():
            layer.add(script, f"bin/{script.name}")
    layout = folder / "layout"
    image = f"--image={layout}:1"
    run_tool(bed, "umoci", "init", f"--layout={layout}")
    run_tool(bed, "umoci", "new", image)
    run_tool(bed, "umoci", "raw", "add-layer", image, folder / "layer.tar")
    run_tool(bed, "umoci", "config", image, "--config.env=PATH=/bin", "--config.cmd=pause.sh")
    return f"oci:{layout}:1"
