"""What the rest of a big cluster costs: pods and Secrets that no ScaledObject uses.

Each object takes its Redis address from a Secret of its own. A ScaledJob and a kubernetes-workload trigger are there
too, so that spate has reason to watch pods. Memory is read before the unrelated objects are made and after, each time
both in the running process and after a restart; requests are counted at rest, as in the fleet benchmark.
"""

import json
import time
from concurrent.futures import ThreadPoolExecutor

from cost import rss_mib
from crowd import populate_idle
from fleet import at_rest
from stage import new_parser, positive, stage
from support.jobs import scaled_job
from support.manifests import Json, keda_object, pod_template
from support.node import PENDING_LABEL
from support.scene import Scene

SETTLE_SECONDS = 30


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--objects", type=positive, default=1000)
    parser.add_argument("--pods", type=int, default=20_000)
    parser.add_argument("--secrets", type=int, default=5_000)
    options = parser.parse_args()
    with stage(options) as scene:
        triggers = {f"worker-{i}": trigger_with_secret(scene, f"worker-{i}") for i in range(options.objects)}
        triggers["follower"] = {"type": "kubernetes-workload", "metadata": {"podSelector": "app=front", "value": "1"}}
        scene.create(scaled_job(scene.list_trigger("jobs")))
        populate_idle(scene, triggers)
        figures = {"before_mib": settled_rss(scene), "before_restarted_mib": restarted_rss(scene, options.flag)}
        add_unrelated(scene, options.pods, options.secrets)
        figures["after_mib"] = settled_rss(scene)
        figures["api_requests_per_min"] = at_rest(scene, 60)["api_requests_per_min"]
        print(json.dumps(figures | {"after_restarted_mib": restarted_rss(scene, options.flag)}))


def trigger_with_secret(scene: Scene, name: str) -> Json:
    scene.secret(name, address=scene.redis.address)
    reference = {"parameter": "address", "name": name, "key": "address"}
    scene.create(keda_object("TriggerAuthentication", name, {"secretTargetRef": [reference]}))
    return scene.list_trigger(name, address=None) | {"authenticationRef": {"name": name}}


def add_unrelated(scene: Scene, pods: int, secrets: int) -> None:
    """A tenth of them are in the objects' own namespace."""
    namespaces = [scene.namespace, *(scene.cluster.create_namespace("other") for _ in range(9))]
    pod = pod_template({"app": "other", PENDING_LABEL: "true"}) | {"apiVersion": "v1", "kind": "Pod"}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {}, "stringData": {"key": "x" * 2000}}

    def create(number: int) -> None:
        manifest: Json = pod if number < pods else secret
        metadata = manifest["metadata"] | {"name": f"other-{number}"}
        scene.cluster.create(manifest | {"metadata": metadata}, namespaces[number % len(namespaces)])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(create, range(pods + secrets)))


def restarted_rss(scene: Scene, flags: list[str]) -> float:
    scene.controller.stop()
    scene.start_spate(*flags, whole_cluster=True)
    return settled_rss(scene)


def settled_rss(scene: Scene) -> float:
    time.sleep(SETTLE_SECONDS)
    return rss_mib(scene.controller.process.pid)


if __name__ == "__main__":
    main()
