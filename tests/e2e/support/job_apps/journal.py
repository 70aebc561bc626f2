"""What the Celery and RQ apps share. `support/frameworks.py` describes the journal, the jobs and the orders."""

import json
import math
import os
import sys
import time
from collections.abc import Callable
from typing import Any

APP = json.loads(os.environ["APP"])


def note(event: str, job: str = "-") -> None:
    with open(APP["journal"], "a") as journal:
        journal.write(f"{event} {job} {os.environ['POD']} {os.getpid()} {time.time()}\n")


def work(name: str, seconds: float | None) -> None:
    note("started", name)
    deadline = time.monotonic() + (math.inf if seconds is None else seconds)
    while time.monotonic() < deadline and not os.path.exists(f"{APP['journal']}.{name}"):
        time.sleep(0.05)
    note("finished", name)


def obey(**actions: Callable[..., Any]) -> None:
    for line in sys.stdin:
        action, arguments = json.loads(line)
        actions[action](**arguments)
        print("done", flush=True)
