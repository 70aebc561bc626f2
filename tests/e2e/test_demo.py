"""`make demo`, and with it the example that it runs."""

import re

from support.spate import ROOT, spate_binary
from support.wait import reaches


def test_the_demo_drains_its_burst_and_reports_the_reaction(bed):
    demo = bed.start("demo", ROOT / "scripts/demo", env={"SPATE": str(spate_binary())})
    reaches(0, demo.popen.poll, within=120)
    assert "200 jobs done by 20 worker processes" in demo.stdout()
    assert re.search(r"first worker started [\d.]+ ms after the push", demo.stdout())
