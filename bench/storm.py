"""Many Redis lists fill in the same instant: the time until all their targets have the right size.

`bare_s` is the time that h2load needs to send as many concurrent writes to /scale, over HTTP/2 and with spate's own
token, seen through the same watch. Rounds alternate between the two, and each has targets of its own; the figures are
medians. `other_writes_meanwhile` counts the statuses and events that spate sent before its last write to /scale.
"""

import json
import statistics
import subprocess
import time

from crowd import populate_idle
from stage import Sightings, create_idle_deployment, new_parser, positive, stage
from support.scene import Scene
from support.wait import until

ITEMS, RIGHT_SIZE = 15, 3
FILL_ALL = "for _, key in ipairs(KEYS) do for _ = 1, ARGV[1] do redis.call('RPUSH', key, 'x') end end return 0"


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--objects", type=positive, default=1000)
    parser.add_argument("--rounds", type=positive, default=3)
    options = parser.parse_args()
    with stage(options) as scene:
        rounds = [run_round(scene, number, options.objects) for number in range(options.rounds)]
        figures = {key: round(statistics.median(one[key] for one in rounds), 2) for key in rounds[0]}
        print(json.dumps(figures | {"ratios": [round(one["spate_s"] / one["bare_s"], 2) for one in rounds]}))


def run_round(scene: Scene, number: int, count: int) -> dict[str, float]:
    bare = [f"bare-{number}-{i}" for i in range(count)]
    scaled = [f"storm-{number}-{i}" for i in range(count)]
    for name in bare:
        create_idle_deployment(scene, name)
    populate_idle(scene, {name: scene.list_trigger(name) for name in scaled})
    seen = Sightings(scene, RIGHT_SIZE)

    wait_for_calm(scene)
    began = time.monotonic()
    write_bare(scene, bare)
    seen.wait_for(bare)
    bare_s = max(seen.right[name] for name in bare) - began

    wait_for_calm(scene)
    earlier = len(scene.requests())
    began = time.monotonic()
    scene.redis.call("EVAL", FILL_ALL, count, *map(scene.key, scaled), ITEMS)
    seen.wait_for(scaled)
    spate_s = max(seen.right[name] for name in scaled) - began
    wait_for_calm(scene)
    writes = [r for r in scene.requests()[earlier:] if r["verb"] in ("patch", "create")]
    scalings = [r["requestReceivedTimestamp"] for r in writes if r["objectRef"].get("subresource") == "scale"]
    last = max(scalings)
    return {
        "bare_s": bare_s,
        "spate_s": spate_s,
        "scale_writes": len(scalings),
        "other_writes_meanwhile": sum(r["requestReceivedTimestamp"] <= last for r in writes) - len(scalings),
    }


def write_bare(scene: Scene, names: list[str]) -> None:
    urls = "".join(f"{scene.cluster.url}{scene.path('apps/v1', 'Deployment', name)}/scale\n" for name in names)
    body = scene.bed.write("scale.json", json.dumps({"spec": {"replicas": RIGHT_SIZE}}))
    headers = [":method: PATCH", f"authorization: Bearer {scene.token}", "content-type: application/merge-patch+json"]
    options = [f"-n{len(names)}", f"-m{len(names)}", f"--data={body}", f"--input-file={scene.bed.write('urls', urls)}"]
    command = ["h2load", *options, *(f"--header={header}" for header in headers)]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if f"{len(names)} 2xx" not in report:
        raise RuntimeError(report)


def wait_for_calm(scene: Scene) -> None:
    """Until nothing in the cluster has changed for three seconds."""

    def version() -> str:
        return str(scene.cluster.get("/api/v1/namespaces?limit=1")["metadata"]["resourceVersion"])

    def is_calm() -> bool:
        before = int(version())
        time.sleep(3)
        return int(version()) - before <= 2  # The API server renews a lease of its own.

    until(is_calm, "calm cluster", within=600)


if __name__ == "__main__":
    main()
