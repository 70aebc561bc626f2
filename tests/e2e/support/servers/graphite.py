"""A real graphite-web, which reads Whisper files that the test writes."""

import sys

import pytest
import whisper

from ..bed import Bed
from ..ports import free_port


class Graphite:
    def __init__(self, bed: Bed) -> None:
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self._series = bed.dir / "whisper"
        self._series.mkdir()
        settings = {"SECRET_KEY": "test", "STORAGE_DIR": str(bed.dir), "LOG_DIR": str(bed.dir), "CARBONLINK_HOSTS": []}
        bed.write("test_settings.py", "".join(f"{name} = {value!r}\n" for name, value in settings.items()))
        serve = (
            "from graphite.wsgi import application; from wsgiref.simple_server import make_server; "
            f"make_server('127.0.0.1', {port}, application).serve_forever()"
        )
        bed.start("graphite", sys.executable, "-c", serve, port=port, env={"GRAPHITE_SETTINGS_MODULE": "test_settings"})

    def record(self, name: str, value: float | None) -> None:
        """None only makes the series."""
        path = self._series / f"{name}.wsp"
        if not path.exists():
            whisper.create(str(path), [(1, 3600)])
        if value is not None:
            whisper.update(str(path), value)


@pytest.fixture
def graphite(bed: Bed) -> Graphite:
    return Graphite(bed)
