"""A scratch folder and the processes started in it."""

import os
import shutil
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path

from .ports import is_open
from .reaper import kill_group
from .wait import until

Environment = Mapping[str, str | None]


def environment(changes: Environment | None = None) -> dict[str, str]:
    """Ours with `changes`, where None removes a variable. The user's own cluster, cloud and proxy stay out."""
    foreign = ("KUBE", "KEDA_", "AWS_", "AZURE_", "GOOGLE_", "GCE_", "CLOUDSDK_", "VAULT_", "XDG_STATE_HOME")
    ours = {k: v for k, v in os.environ.items() if not k.startswith(foreign) and not k.upper().endswith("_PROXY")}
    merged = {**ours, "AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true", **(changes or {})}
    return {name: value for name, value in merged.items() if value is not None}


class Process:
    """A program in a process group of its own, with its output in files."""

    def __init__(self, name: str, popen: subprocess.Popen[bytes], folder: Path, groups: Path) -> None:
        self.name, self.popen, self.pid = name, popen, popen.pid
        self._folder = folder
        self._registration = groups / str(popen.pid)
        self._registration.touch()

    def is_running(self) -> bool:
        return self.popen.poll() is None

    def signal(self, number: int) -> None:
        self.popen.send_signal(number)

    def kill(self) -> None:
        """Ends the whole group at once."""
        if self._registration.exists():
            kill_group(self.pid)
            self.popen.wait()
            self._registration.unlink()

    def stdout(self) -> str:
        return (self._folder / f"{self.name}.out").read_text(errors="replace")

    def stderr(self) -> str:
        return (self._folder / f"{self.name}.err").read_text(errors="replace")

    def tail(self) -> str:
        lines = 150 if self.name.startswith("spate") else 15
        return "\n".join(self.stdout().splitlines()[-lines:] + self.stderr().splitlines()[-lines:])

    def wait_until(self, check: Callable[[], object], what: str) -> None:
        """Waits for a server to be usable, and fails at once, with its output, if it exits."""
        until(lambda: not self.is_running() or check(), f"{what} from {self.name}", within=180)
        if not self.is_running():
            raise RuntimeError(f"{self.name} exited with {self.popen.returncode}:\n{self.tail()}")


class Bed:
    def __init__(self, folder: Path, groups: Path) -> None:
        self.dir = folder
        self.processes: list[Process] = []
        self._groups = groups

    def start(
        self, name: str, *argv: object, port: int | None = None, env: Environment | None = None, user: str | None = None
    ) -> Process:
        """Starts a program in this folder, and waits for `port` if one is given. It must not daemonize."""
        words, variables = [str(word) for word in argv], environment(env)
        if not shutil.which(words[0], path=variables.get("PATH")):
            raise RuntimeError(f"{words[0]} was not found; `make test` builds and installs what the tests need")
        name = f"{name}-{len(self.processes)}"
        with open(self.dir / f"{name}.out", "ab") as out, open(self.dir / f"{name}.err", "ab") as err:
            popen = subprocess.Popen(
                words,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                cwd=self.dir,
                env=variables,
                user=user,
                start_new_session=True,
            )
        process = Process(name, popen, self.dir, self._groups)
        self.processes.append(process)
        if port:
            process.wait_until(lambda: is_open(port), f"answer on port {port}")
        return process

    def write(self, name: str, text: str) -> Path:
        """Replaces the file in one step, so that a reader never sees half of it."""
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.draft")
        draft.write_text(text)
        return draft.replace(path)

    def close(self) -> None:
        for process in reversed(self.processes):
            process.kill()
