"""Ends what a test run started, however pytest ends. Runs as `python reaper.py RUN_DIR`."""

import contextlib
import fcntl
import os
import shutil
import signal
import sys
import time
from pathlib import Path

ALIVE = "alive.lock"
GROUPS = "process-groups"


def kill_group(group: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)


def is_running(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def main(run_dir: Path) -> None:
    with open(run_dir / ALIVE) as alive:
        fcntl.flock(alive, fcntl.LOCK_EX)  # Granted when the last pytest process has gone.
    groups = [int(entry.name) for entry in (run_dir / GROUPS).iterdir()]
    for group in groups:
        kill_group(group)
    deadline = time.monotonic() + 10
    while any(map(is_running, groups)) and time.monotonic() < deadline:
        time.sleep(0.05)
    if os.environ.get("KEEP_LOGS"):
        print(f"logs are kept in {run_dir}", file=sys.stderr)
    else:
        shutil.rmtree(run_dir, ignore_errors=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
