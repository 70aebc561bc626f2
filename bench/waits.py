"""What a wait target costs, and whether it is met, on generated loads in `spate simulate`. It needs no cluster.

`cost` is replica-seconds over the seconds of work, so 1 is the floor. A setting has `met` the target if 95% of the
items start within it, and none is interrupted or left unfinished. A removed pod has 30 s to finish its item.

  keda     5 items a replica, or 1 for items that outlast the grace period, at KEDA's pace
  default  the same manifest at spate's own pace
  target   the same manifest with `spate.sh/target-wait`, and with `spate.sh/item-time` on a trigger that counts no
           arrivals
  tuned    the cheapest of 70 pairs of items per replica and scale-in delay that meets the target, found in hindsight

The last line has the geometric means. Its `tuned` covers only the loads on which some pair meets the target.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support.manifests import Json, keda_object
from support.spate import ROOT
from wait_chart import draw
from wait_loads import GENERATED, Load, generate

GRACE_SECONDS, MOST_REPLICAS = 30, 1000
ITEMS_PER_REPLICA, DELAYS = (1, 2, 3, 4, 5, 6, 8, 10, 14, 20), (0, 5, 15, 30, 60, 120, 300)
VARIANTS_PER_CALL = 20
CHART_LOAD = "bursts"


@dataclass(frozen=True)
class Trigger:
    type: str
    metadata: Json
    per_replica: str  # The name of its parameter for the items per replica.
    counts_arrivals: bool


REDIS = {"address": "127.0.0.1:6379"}
TRIGGERS = {
    "group": Trigger("redis-streams", REDIS | {"stream": "q", "consumerGroup": "g"}, "lagCount", True),
    "stream": Trigger("redis-streams", REDIS | {"stream": "q"}, "streamLength", True),
    "sqs": Trigger("aws-sqs-queue", {"queueURL": "q", "awsRegion": "us-east-1"}, "queueLength", False),
    "list": Trigger("redis", REDIS | {"listName": "q"}, "listLength", False),
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--spate", type=Path, default=ROOT / "build/spate", metavar="BINARY")
    add("--flag", action="append", default=[], help="an extra flag for `spate simulate`, as --flag=--prefetch=4")
    add("--load", action="append", choices=GENERATED, help="only this load; repeatable")
    add("--traces", type=Path, metavar="FOLDER", help="play the CSV files in this folder instead")
    add("--item-time", type=float, metavar="SECONDS", help="replaces each load's own, which is 2 for a trace")
    add("--target-wait", type=float, default=30, metavar="SECONDS", help="default 30")
    add("--start-time", type=float, default=15, metavar="SECONDS", help="default 15")
    add("--trigger", choices=TRIGGERS, default="stream", help="a Redis stream by default; `group` has a consumer group")
    add("--spread", type=float, default=0.3, help="the item times' standard deviation over their mean; default 0.3")
    add("--seed", type=int, default=1)
    add("--no-tuned", action="store_true", help="skip the search for fixed settings, which takes most of the time")
    add("--chart", type=Path, nargs="?", const=ROOT / "docs/design/wait-target.svg", help="also draw an SVG file")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    with tempfile.TemporaryDirectory() as folder:
        names = options.load or ([] if options.traces else GENERATED)
        chosen = [generate(name, options.seed, Path(folder)) for name in names]
        if options.traces:
            chosen += [Load(path.stem, str(path), 2) for path in sorted(options.traces.glob("*.csv"))]
        results = {load.name: result for load in chosen if (result := measure(options, load))}
    if not results:
        sys.exit("No load was simulated.")
    print(json.dumps({"load": "all"} | summarise(list(results.values()))))
    if options.chart:
        shown = CHART_LOAD if CHART_LOAD in results else next(iter(results))
        options.chart.write_text(draw(results, shown, options.target_wait, options.start_time))


def measure(options: argparse.Namespace, load: Load) -> dict[str, Json] | None:
    """Prints the load's line, and returns the whole result of each setting."""
    trigger = TRIGGERS[options.trigger]
    item_seconds = options.item_time or load.item_seconds
    settings = f"target-wait={options.target_wait:g}s"
    if not trigger.counts_arrivals:
        settings += f",item-time={item_seconds:g}s"
    try:
        default, target, keda = simulate(options, load, [f"--set={settings}", "--pace=both", "--timeline"])
        result = {"keda": keda, "default": default, "target": target}
        if not options.no_tuned and (tuned := tune(options, load)):
            result["tuned"] = tuned | {"settings": tuned["label"]}
    except subprocess.CalledProcessError as error:
        if error.returncode != 1:
            raise
        # A trace may have more items than `spate simulate` takes.
        print(json.dumps({"load": load.name, "error": error.stderr.strip()}), flush=True)
        return None
    print(json.dumps({"load": load.name} | {name: brief(variant) for name, variant in result.items()}), flush=True)
    return result


def fixed_settings(trigger: str) -> list[list[str]]:
    """The `--set` flags of the search in hindsight, in a list for each call of `spate simulate`."""
    parameter = TRIGGERS[trigger].per_replica
    flags = [
        f"--set={parameter}={items},scaleDown.stabilizationWindowSeconds={delay},cooldownPeriod={delay}"
        for items in ITEMS_PER_REPLICA
        for delay in DELAYS
    ]
    return [flags[first : first + VARIANTS_PER_CALL] for first in range(0, len(flags), VARIANTS_PER_CALL)]


def tune(options: argparse.Namespace, load: Load) -> Json | None:
    variants = []
    for flags in fixed_settings(options.trigger):
        # The first variant of each call is the manifest as written.
        variants += simulate(options, load, ["--pace=fast", *flags])[1:]
    good = [variant for variant in variants if variant["met"]]
    return min(good, key=lambda variant: float(variant["cost"])) if good else None


def simulate(options: argparse.Namespace, load: Load, flags: list[str]) -> list[Json]:
    item_seconds = options.item_time or load.item_seconds
    trigger = TRIGGERS[options.trigger]
    metadata = trigger.metadata | {trigger.per_replica: "1" if item_seconds > GRACE_SECONDS else "5"}
    triggers = [{"type": trigger.type, "metadata": metadata, "authenticationRef": {"name": "unused"}}]
    spec = {"scaleTargetRef": {"name": "app"}, "maxReplicaCount": MOST_REPLICAS, "triggers": triggers}
    model = {
        "load": load.source,
        "item-time": f"{item_seconds:g}s",
        "item-spread": options.spread,
        "start-time": f"{options.start_time:g}s",
        "grace": f"{GRACE_SECONDS}s",
        "seed": options.seed,
        "runs": 1,
        "output": "json",
    }
    command = [options.spate, "simulate", "-", *(f"--{key}={value}" for key, value in model.items())]
    manifest = json.dumps(keda_object("ScaledObject", "app", spec))
    done = subprocess.run([*command, *flags, *options.flag], input=manifest, capture_output=True, text=True, check=True)
    report = json.loads(done.stdout)
    return [
        variant
        | {
            "cost": variant["replica_s"] / report["work_s"],
            "item_s": report["work_s"] / report["items"],
            "met": variant["p95_wait_s"] <= options.target_wait and variant["interrupted"] + variant["unfinished"] == 0,
        }
        for variant in report["variants"]
    ]


def brief(variant: Json) -> Json:
    figures = {"cost": round(variant["cost"], 2), "p95_wait_s": round(variant["p95_wait_s"], 1), "met": variant["met"]}
    return figures | {key: variant[key] for key in ("interrupted", "unfinished", "settings") if variant.get(key)}


def summarise(results: list[dict[str, Json]]) -> Json:
    summary: Json = {"loads": len(results)}
    for name in ("keda", "default", "target", "tuned"):
        if variants := [result[name] for result in results if name in result]:
            summary[name] = {
                # A trigger that never wakes its target costs nothing, which a geometric mean cannot take.
                "cost": round(statistics.geometric_mean(max(variant["cost"], 1e-9) for variant in variants), 2),
                "worst_p95_wait_s": round(max(variant["p95_wait_s"] for variant in variants), 1),
                "met": sum(variant["met"] for variant in variants),
            }
    if ratios := [result["target"]["cost"] / result["tuned"]["cost"] for result in results if "tuned" in result]:
        summary["worst_over_tuned"] = round(max(ratios), 2)
    return summary


if __name__ == "__main__":
    main()
