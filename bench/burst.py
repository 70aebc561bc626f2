"""Time from a burst on an empty Redis list to the first replica and to the right number, on a real API server.

500 items at 5 a replica need 100 replicas. Each trial is its own Deployment at zero, and trials start at
random moments, so that they fall anywhere in a polling cycle. `floor` is one bare write to /scale, seen
through the same watch: no autoscaler can be faster.
"""

import json
import random
import statistics
import time

from crowd import populate
from stage import Sightings, create_idle_deployment, elapsed, new_parser, positive, stage
from support.manifests import Json, behavior
from support.scene import Scene

ITEMS, RIGHT_SIZE = 500, 100
NO_LIMIT = {"stabilizationWindowSeconds": 0, "policies": [{"type": "Pods", "value": 1000, "periodSeconds": 1}]}
TUNED = {"pollingInterval": 1, "advanced": behavior(scaleUp=NO_LIMIT)}


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--tuned", action="store_true", help="poll every second and lift the scale-up limit")
    parser.add_argument("--trials", type=positive, default=9)
    parser.add_argument("--crowd", type=int, default=0, metavar="N", help="with N other ScaledObjects on the cluster")
    options = parser.parse_args()
    with stage(options) as scene:
        populate(scene, options.crowd)
        print(json.dumps(measure(scene, options.trials, TUNED if options.tuned else {})))


def measure(scene: Scene, count: int, settings: Json) -> dict[str, float]:
    trials = [f"trial-{i}" for i in range(count)]
    floors = [f"floor-{i}" for i in range(count)]
    for name in trials + floors:
        create_idle_deployment(scene, name)
    for name in trials:
        scene.scaled_object(scene.list_trigger(name), name=name, **settings)
    seen = Sightings(scene, RIGHT_SIZE)
    time.sleep(10)

    began: dict[str, float] = {}
    for trial, floor in zip(trials, floors, strict=True):
        scale = f"{scene.path('apps/v1', 'Deployment', floor)}/scale"
        time.sleep(random.uniform(1, 3))
        began[floor] = time.monotonic()
        scene.cluster.call("PATCH", scale, {"spec": {"replicas": RIGHT_SIZE}})
        time.sleep(random.uniform(1, 3))
        began[trial] = time.monotonic()
        scene.redis.put(scene.key(trial), ITEMS)
    seen.wait_for(trials + floors)
    return {
        "floor_s": statistics.median(elapsed(floors, began, seen.right)),
        "first_replica_s": statistics.median(elapsed(trials, began, seen.first)),
        "right_size_s": statistics.median(elapsed(trials, began, seen.right)),
        "right_size_worst_s": max(elapsed(trials, began, seen.right)),
    }


if __name__ == "__main__":
    main()
