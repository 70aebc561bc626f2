"""Each framework's example, run by the commands in its header."""

import os
import re
import sys
from pathlib import Path

import pytest

from support.frameworks import node_path
from support.live import Live
from support.spate import ROOT
from support.wait import reaches, until


@pytest.mark.parametrize("name", ["celery", "sidekiq", "bullmq", "rq"])
def test_the_example_finishes_a_job_and_returns_to_zero(bed, broker, spate, name):
    example = (ROOT / f"examples/{name}/spate.yaml").read_text().replace("127.0.0.1:6379", broker.address)
    (bed.dir / "examples").symlink_to(ROOT / "examples")
    env = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "NODE_PATH": node_path(bullmq=6),
        "REDIS_URL": f"redis://{broker.address}",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    run = spate.run(bed.write("spate.yaml", example), env=env)
    reaches({f"{name}-worker": "Idle"}, Live(run).states)
    producer = re.search(r"^#   (\S+) (examples/\S+) 20 3 3 ", example, re.MULTILINE).groups()
    reaches(0, bed.start("producer", *producer, 1, env=env).popen.poll)
    until(lambda: "finished a nap of 1 s" in run.process.stdout(), "finished job")
    reaches([1, 0], lambda: [int(record["to"]) for record in run.logs(msg="scaled")][-2:])
