"""One run of the test suite, as each of its workers sees it."""

import fcntl
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import reaper
from .bed import Bed


class Run:
    def __init__(self, folder: Path) -> None:
        self.dir = folder
        self._reaper: subprocess.Popen[bytes] | None = None
        self._alive = open(folder / reaper.ALIVE, "a")  # noqa: SIM115
        fcntl.flock(self._alive, fcntl.LOCK_SH)

    @classmethod
    def begin(cls) -> "Run":
        folder = Path(tempfile.mkdtemp(prefix="spate-e2e-"))
        folder.chmod(0o711)  # Some servers refuse to run as root, and must still reach their files.
        (folder / reaper.GROUPS).mkdir()
        run = cls(folder)
        run._reaper = subprocess.Popen(
            [sys.executable, "-I", reaper.__file__, folder], stdin=subprocess.DEVNULL, start_new_session=True
        )
        return run

    def leave(self) -> None:
        self._alive.close()
        if self._reaper:
            self._reaper.wait()

    def new_bed(self, name: str) -> Bed:
        folder = Path(tempfile.mkdtemp(prefix=f"{name[:40]}-", dir=self.dir))
        folder.chmod(0o711)
        return Bed(folder, self.dir / reaper.GROUPS)

    def shared(self, name: str, launch: Callable[[Bed], dict[str, Any]]) -> dict[str, Any]:
        """Calls `launch` in the first worker to ask, and gives every worker its result, by way of JSON.

        What `launch` starts lives until the run ends. It must be processes, not threads: its worker may leave early.
        """
        record = self.dir / f"{name}.json"
        with open(self.dir / f"{name}.lock", "a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not record.exists():
                try:
                    record.write_text(json.dumps({"server": launch(self.new_bed(name))}))
                except Exception as error:
                    record.write_text(json.dumps({"error": str(error)}))
                    raise
            outcome = json.loads(record.read_text())
        if "error" in outcome:
            raise RuntimeError(f"{name} did not start: {outcome['error']}")
        return dict(outcome["server"])
