"""How fast the dashboard shows a list of many objects in Chromium, and what an open page costs spate.

The objects are Redis lists under `spate run`, at zero replicas.
"""

import contextlib
import json
import os
import statistics
import time

from cost import cpu_seconds, rss_mib
from stage import new_parser, positive
from support.browser import Browser, open_browser
from support.live import Live
from support.run import Run
from support.servers.redis import RedisServer
from support.spate import Spate
from support.wait import reaches, until
from support.workers import queue_scaler, shell_workload

VIEWS = {"by_name": "", "by_idle": "?sort=idle", "search": "?q=worker-12"}
LOADS = 5
LISTS = "performance.getEntriesByType('resource').filter(entry => entry.name.includes('/objects?'))"
# The list is the largest thing that the page paints.
PAINTED_AT = """new Promise(resolve => new PerformanceObserver(seen => resolve(seen.getEntries().at(-1).startTime))
    .observe({type: 'largest-contentful-paint', buffered: true}))"""


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--objects", type=positive, default=10_000)
    parser.add_argument("--seconds", type=positive, default=20, help="how long to measure each view")
    options = parser.parse_args()
    os.environ["SPATE"] = str(options.spate.resolve())
    run = Run.begin()
    with contextlib.ExitStack() as stack:
        stack.callback(run.leave)
        bed = stack.enter_context(contextlib.closing(run.new_bed("bench")))
        redis = RedisServer(bed)
        names = [f"worker-{number}" for number in range(options.objects)]
        manifests = [shell_workload(name=name, replicas=0) for name in names]
        manifests += [queue_scaler(redis.address, name, name) for name in names]
        spate = Spate(bed).run(bed.write("app.yaml", "\n---\n".join(map(json.dumps, manifests))), *options.flag)
        live, pid = Live(spate), spate.process.pid
        reaches({"Idle": options.objects}, lambda: live.get("objects?limit=0")["states"], within=300)
        print(json.dumps({"view": "closed", "objects": options.objects} | cost(pid, options.seconds)))
        browser = stack.enter_context(open_browser(bed))
        for view, fragment in VIEWS.items():
            figures = {"view": view, "load_ms": statistics.median(load(browser, live, fragment) for _ in range(LOADS))}
            figures |= cost(pid, options.seconds)
            times = browser.evaluate(f"{LISTS}.map(entry => entry.duration)")
            print(json.dumps(figures | {"refreshes": len(times) - 1, "fetch_ms": round(statistics.median(times))}))


def load(browser: Browser, live: Live, fragment: str) -> int:
    """The milliseconds from the start of a navigation until the list is painted."""
    browser.driver.get("about:blank")
    browser.open(live.url, fragment)
    until(lambda: browser.text("#pager"), "list")
    time.sleep(0.5)
    return round(float(browser.evaluate(PAINTED_AT)))


def cost(pid: int, seconds: int) -> dict[str, float]:
    before = cpu_seconds(pid)
    time.sleep(seconds)
    return {"cpu_percent": round(100 * (cpu_seconds(pid) - before) / seconds, 2), "rss_mib": rss_mib(pid)}


if __name__ == "__main__":
    main()
