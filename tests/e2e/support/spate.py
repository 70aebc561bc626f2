"""The program under test."""

import http.client
import json
import os
import re
import signal
import subprocess
from pathlib import Path
from typing import Any

from .bed import Bed, Environment, Process
from .ports import free_port
from .wait import PATIENCE, reaches, until

ROOT = Path(__file__).resolve().parents[3]
# The Debian package of each library that spate loads at first use, by soname.
LOADED_LIBRARIES = dict(line.split() for line in (ROOT / "scripts/packages/loaded.libs").read_text().splitlines())
_SANITIZER_REPORT = re.compile(r"(ERROR|SUMMARY): \w+Sanitizer|:\d+: runtime error: ")


def spate_binary() -> Path:
    return Path(os.environ.get("SPATE") or ROOT / "build/debug/spate").resolve()


class Instance:
    """One spate process."""

    def __init__(self, process: Process, port: int | None) -> None:
        self.process, self.port = process, port
        self.is_finished = False

    def logs(self, **fields: Any) -> list[dict[str, Any]]:
        """The JSON log lines that have all these fields."""
        complete_lines = self.process.stderr().split("\n")[:-1]
        records = [json.loads(line) for line in complete_lines if line.startswith('{"time"')]
        return [record for record in records if fields.items() <= record.items()]

    def get(self, path: str) -> tuple[int, str]:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            connection.request("GET", path)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        finally:
            connection.close()

    def libraries(self) -> set[str]:
        """The sonames of what it has mapped."""
        return set(re.findall(r"/(lib[^/\s]+\.so\.\d+)", Path(f"/proc/{self.process.pid}/maps").read_text()))

    def wait_until_ready(self) -> None:
        until(lambda: not self.process.is_running() or self.get("/readyz")[0] == 200, "200 from /readyz")
        assert self.process.is_running(), f"spate exited with {self.process.popen.returncode}"

    def wait(self) -> int:
        """Waits for spate to end by itself, and returns its exit code."""
        self.is_finished = True
        reaches(False, self.process.is_running)
        assert not _SANITIZER_REPORT.search(self.process.stderr()), "a sanitizer found a fault in spate"
        return self.process.popen.returncode

    def stop(self, number: int = signal.SIGTERM) -> None:
        assert self.process.is_running(), f"spate had already exited, with {self.process.popen.returncode}"
        self.process.signal(number)
        exit_code = self.wait()
        assert exit_code == 0

    def crash(self) -> None:
        """Kills spate alone, and not its children."""
        self.process.signal(signal.SIGKILL)
        self.wait()


class Spate:
    def __init__(self, bed: Bed) -> None:
        self.bed = bed
        self._instances: list[Instance] = []

    def start(self, *arguments: object, listen: bool = False, env: Environment | None = None) -> Instance:
        port = free_port() if listen else None
        address = [f"--listen=127.0.0.1:{port}"] if listen else []
        # A home of its own keeps spate away from the user's ~/.kube and ~/.aws.
        variables = {"HOME": str(self.bed.dir), "UBSAN_OPTIONS": "print_stacktrace=1", **(env or {})}
        instance = Instance(self.bed.start("spate", spate_binary(), *arguments, *address, env=variables), port)
        self._instances.append(instance)
        return instance

    def run(self, *arguments: object, listen: bool = False, env: Environment | None = None) -> Instance:
        return self.start("run", *arguments, listen=listen, env=env)

    def call(self, *arguments: object, env: Environment | None = None) -> subprocess.CompletedProcess[str]:
        """Runs a command that ends by itself, such as `check`."""
        instance = self.start(*arguments, env=env)
        exit_code, process = instance.wait(), instance.process
        return subprocess.CompletedProcess(process.popen.args, exit_code, process.stdout(), process.stderr())

    def stop_all(self) -> None:
        for instance in self._instances:
            if not instance.is_finished:
                instance.stop()
