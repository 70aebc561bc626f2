"""cpu and memory, from a stand-in for metrics-server."""

import time

from support.manifests import QUICK_DOWN
from support.metrics_server import pod_metrics, serve_metrics, timestamp

REQUESTS = {"requests": {"cpu": "200m", "memory": "100Mi"}}
CPU = {"type": "cpu", "metricType": "Utilization", "metadata": {"value": "50"}}


def long_running(scene, replicas):
    """Pods that became Ready ten minutes ago."""
    scene.deployment(replicas, resources=REQUESTS)
    scene.reaches(replicas, lambda: scene.pods("Running"))
    long_ago = timestamp(time.time() - 600)
    status = {
        "startTime": long_ago,
        "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": long_ago}],
    }
    names = [pod["metadata"]["name"] for pod in scene.items("v1", "Pod")]
    for name in names:
        scene.cluster.call("PATCH", scene.path("v1", "Pod", name) + "/status", {"status": status})
    return names


# One test, because the metrics API belongs to a whole control plane, and those are costly.
def test_usage_sizes_targets_even_when_metrics_are_late(private_scene):
    late, idle, memory = private_scene, private_scene.neighbour(), private_scene.neighbour()
    now = time.time()
    samples = {
        late.namespace: [pod_metrics(name, now, 30, cpu="150m") for name in long_running(late, 8)[:5]],
        idle.namespace: [pod_metrics(name, now, 30, cpu="1m") for name in long_running(idle, 4)[:3]],
        memory.namespace: [pod_metrics(name, now, 30, memory="60Mi") for name in long_running(memory, 2)],
    }
    server = serve_metrics(late.cluster, samples.__getitem__)
    late.start_spate(whole_cluster=True)
    for sample in samples[late.namespace]:
        sample["timestamp"] = timestamp(time.time())
    late.scaled_object(CPU, pollingInterval=1)
    idle.scaled_object(CPU, pollingInterval=1, advanced=QUICK_DOWN)
    memory.scaled_object({"type": "memory", "metadata": {"type": "AverageValue", "value": "40Mi"}}, pollingInterval=1)

    # The HPA would take the three silent pods for idle, and stay at 8.
    late.reaches(12)
    memory.reaches(3)
    idle.reaches(True, lambda: "1 of 4 pods have had no metrics since " in str(idle.condition("MetricsMissing")))
    # Past the 15 s after which a new sample could be acted on.
    late.stays(12, seconds=17)
    assert (idle.replicas(), memory.replicas()) == (4, 3)
    server.shutdown()


def test_missing_metrics_block_scale_in_but_not_another_triggers_scale_out(scene):
    scene.deployment(1, resources=REQUESTS)
    scene.fill(30)
    scene.scaled_object(CPU, scene.list_trigger(), minReplicaCount=1, advanced=QUICK_DOWN, pollingInterval=1)
    scene.reaches(6)
    scene.tells("cpu", "metrics-server")
    scene.fill(5)
    scene.stays(6)
