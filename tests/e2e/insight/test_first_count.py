"""Only a change of a count that really happened is shown as one."""

import pytest

from support.live import Live, series
from support.wait import reaches
from support.workers import runs


def changes(live, namespace="default"):
    decisions = live.get(f"objects/ScaledObject/{namespace}/app").get("decisions", [])
    return [(decision["from"], decision["to"]) for decision in decisions if decision["state"] == "Scaling"]


@pytest.mark.parametrize(("items", "state", "expected"), [(0, "Idle", []), (3, "Steady", [(0, 3)])])
def test_a_local_workload_never_had_the_count_of_its_manifest(start, worker, redis, items, state, expected):
    workload, scaler = worker("app")
    del workload["spec"]["replicas"]
    redis.set_length(worker.key("app"), items)
    run = start([workload, scaler])
    runs(run, items)
    reaches({"app": state}, run.live.states)
    assert changes(run.live) == [(record["from"], record["to"]) for record in run.logs(msg="scaled")] == expected
    assert (run.live.get("objects")["items"][0]["changedAt"] is None) == (not expected)
    assert {point[3] for point in run.live.get("objects/ScaledObject/default/app/history")["points"]} <= {0, items}
    assert sum(series(run, "spate_reaction_seconds_count")) == len(expected)


def test_on_a_cluster_a_real_change_stays_and_another_target_is_no_change(scene):
    live = Live(scene.controller)
    scene.deployment(1)
    scene.scaled_object()
    scene.reaches(({"app": "Idle"}, [(1, 0)]), lambda: (live.states(), changes(live, scene.namespace)))

    def current():
        return live.get("objects")["items"][0]["current"]

    scene.patch({"metadata": {"annotations": {"autoscaling.keda.sh/paused": "true"}}})
    scene.reaches({"app": "Paused"}, live.states)
    scene.cluster.call("DELETE", scene.target)
    scene.reaches(None, current)
    scene.deployment(1)
    scene.reaches(1, current)
    scene.deployment(0, name="other")
    scene.patch({"spec": {"scaleTargetRef": {"name": "other"}}})
    scene.reaches(0, current)
    assert changes(live, scene.namespace) == [(1, 0)]

    scene.controller.stop()
    live = Live(scene.start_spate())
    scene.reaches({"app": "Paused"}, live.states)
    assert changes(live, scene.namespace) == []
