"""How long `spate advise` takes, and how its advice compares with a search in hindsight. It needs no cluster.

Each load is advised for a manifest with default settings, and `over_today` is the cost of the advice over theirs.
`tuned` is the cheapest of the 70 fixed settings of the `waits` benchmark that meets the wait on the same arrivals, and
`over_tuned` is the advice's cost over that. `cpu_s` is the CPU time of `spate advise`, and `wall_s` its real time.

`busy-day` has 3.4 million items. It is too slow to tune, so it is only advised.
"""

import argparse
import json
import math
import resource
import shlex
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from support.manifests import Json, keda_object, pod_template
from support.spate import ROOT
from wait_loads import GENERATED, MINUTE, Load, generate
from waits import GRACE_SECONDS, MOST_REPLICAS, TRIGGERS, fixed_settings

BUSY_DAY = "busy-day"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--spate", type=Path, default=ROOT / "build/spate", metavar="BINARY")
    add("--flag", action="append", default=[], help="an extra flag for `spate advise`, as --flag=--prefetch=4")
    add("--load", action="append", choices=[*GENERATED, BUSY_DAY], help="only this load; repeatable")
    add(
        "--trace", type=Path, action="append", default=[], metavar="FILE", help="play this CSV file instead; repeatable"
    )
    add("--item-time", type=float, metavar="SECONDS", help="replaces each load's own, which is 2 for a trace")
    add("--wait", type=float, default=30, metavar="SECONDS", help="default 30")
    add("--start-time", type=float, default=15, metavar="SECONDS", help="default 15")
    add("--trigger", choices=TRIGGERS, default="stream", help="a Redis stream by default; `group` has a consumer group")
    add("--jobs", action="store_true", help="advise a ScaledJob, which is not tuned")
    add("--seed", type=int, default=1)
    add("--no-tuned", action="store_true", help="skip the search in hindsight, which takes most of the time")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        names = options.load or ([] if options.trace else [*GENERATED, BUSY_DAY])
        loads = [busy_day(folder) if name == BUSY_DAY else generate(name, options.seed, folder) for name in names]
        rows = [
            measure(options, load, folder) for load in loads + [Load(path.stem, str(path), 2) for path in options.trace]
        ]
    summary: Json = {
        "load": "all",
        "met": sum(row["met"] for row in rows),
        "most_cpu_s": max(row["cpu_s"] for row in rows),
    }
    if ratios := [row["over_tuned"] for row in rows if "over_tuned" in row]:
        summary |= {"over_tuned": round(statistics.geometric_mean(ratios), 2), "worst_over_tuned": max(ratios)}
    print(json.dumps(summary))


def busy_day(folder: Path) -> Load:
    """15 items a second at night and 85 in the afternoon, with 100 more for a minute every three hours."""
    rows = []
    for minute in range(24 * 60):
        daylight = max(math.sin((minute / 60 - 6) / 16 * math.pi), 0)
        rate = 15 + 70 * daylight**2 + (100 if minute % 180 == 30 else 0)
        rows.append(f"{minute * MINUTE},{round(rate * MINUTE)}\n")
    path = folder / f"{BUSY_DAY}.csv"
    path.write_text("seconds,items\n" + "".join(rows))
    return Load(BUSY_DAY, str(path), 2)


def write_manifest(options: argparse.Namespace, item_seconds: float, folder: Path) -> Path:
    trigger = TRIGGERS[options.trigger]
    metadata = trigger.metadata | {trigger.per_replica: "1" if item_seconds > GRACE_SECONDS else "5"}
    triggers = [{"type": trigger.type, "metadata": metadata, "authenticationRef": {"name": "unused"}}]
    target: Json = (
        {"jobTargetRef": {"template": pod_template({})}} if options.jobs else {"scaleTargetRef": {"name": "app"}}
    )
    spec = target | {"maxReplicaCount": MOST_REPLICAS, "triggers": triggers}
    path = folder / "app.json"
    path.write_text(json.dumps(keda_object("ScaledJob" if options.jobs else "ScaledObject", "app", spec)))
    return path


def call(options: argparse.Namespace, *arguments: object) -> Json:
    command = [options.spate, *map(str, arguments), "--output=json"]
    return dict(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(options: argparse.Namespace, load: Load, folder: Path) -> Json:
    item_seconds = options.item_time or load.item_seconds
    flags = [f"--load={load.source}", f"--wait={options.wait:g}s", f"--item-time={item_seconds:g}s"]
    flags += [f"--start-time={options.start_time:g}s", f"--seed={options.seed}", *options.flag]
    manifest = write_manifest(options, item_seconds, folder)
    cpu, began = cpu_of_children(), time.monotonic()
    advice = call(options, "advise", manifest, *flags)
    row = {"load": load.name, "cpu_s": round(cpu_of_children() - cpu, 1), "wall_s": round(time.monotonic() - began, 1)}
    chosen = advice["after"] or advice["before"]
    row |= {"verdict": advice["verdict"], "settings": advice["settings"], "met": chosen["meets_wait"]}
    row |= {
        "p95_wait_s": chosen["p95_wait_s"],
        "over_today": round(chosen["replica_s"] / advice["before"]["replica_s"], 2),
    }
    tuned = None if options.no_tuned or options.jobs or load.name == BUSY_DAY else tune(options, advice)
    if tuned is not None:
        row |= {"tuned": tuned["label"], "over_tuned": round(chosen["replica_s"] / tuned["replica_s"], 2)}
    print(json.dumps(row), flush=True)
    return row


def tune(options: argparse.Namespace, advice: Json) -> Json | None:
    repeat = [word for word in shlex.split(advice["simulate"])[1:] if not word.startswith("--set=")]
    variants = []
    for flags in fixed_settings(options.trigger):
        variants += call(options, *repeat, "--pace=fast", *flags)["variants"]
    good = [
        row for row in variants if row["p95_wait_s"] <= options.wait and row["interrupted"] + row["unfinished"] == 0
    ]
    return min(good, key=lambda row: float(row["replica_s"])) if good else None


if __name__ == "__main__":
    main()
