"""The same readings go to the direct driver at KEDA's pace and to the real HPA controller. Both must pass through
the same counts.

Nothing here depends on speed. Each window and period is either over before the next reading, or outlasts the test.
And a reading is held until both sides have looked at it several times since anything could last have changed.
"""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from support.gauges import Gauges
from support.hpa_driver import HpaDriver
from support.manifests import pod_template

FIRST_SEED = int(os.environ.get("SEED", "0"))
TARGET = 100
SHORT, ENDLESS = 2, 1800
LOOKS = 3
# No controller acts on this kind in the test cluster, so a count costs no pods.
KIND = {"apiVersion": "v1", "kind": "ReplicationController"}


@dataclass
class Case:
    name: str
    behavior: dict | None
    start: int
    loads: list[float]  # In replicas' worth.
    is_relative: bool = False  # The loads are multiples of the count at the time.
    bounds: tuple[int, int] = (1, 60)
    wait: int = SHORT  # For a window or period to end.


def policy(unit, value, period=SHORT):
    return {"type": unit, "value": value, "periodSeconds": period}


def stepping_case(seed):
    """Policies, with no tolerance: the HPA measures that against a count that lags while it takes steps."""
    dice = random.Random(seed)

    def rules(percents):
        period = (SHORT, SHORT, SHORT, ENDLESS)
        pods = policy("Pods", dice.randint(3, 6), dice.choice(period))
        percent = policy("Percent", dice.choice(percents), dice.choice(period))
        return {
            "policies": dice.choice(([pods], [percent], [pods, percent], [percent, pods])),
            "selectPolicy": dice.choice(["Max"] * 5 + ["Min"] * 4 + ["Disabled"]),
            "stabilizationWindowSeconds": dice.choice([0] * 6 + [SHORT] * 3 + [ENDLESS]),
            "tolerance": "0",
        }

    behavior = {"scaleUp": rules((50, 70, 100, 150)), "scaleDown": rules((30, 45, 60, 90))}
    loads = [dice.uniform(*span) for span in ((12, 24), (0, 8), (9, 20), (0, 12))]
    return Case(f"steps-{seed}", behavior, dice.randint(3, 9), loads, bounds=(dice.randint(1, 3), dice.randint(16, 30)))


def tolerance_case(seed):
    """Tolerance, with policies that allow any change in one step."""
    dice = random.Random(seed)

    def rules(percent):
        tolerance = dice.choice(({}, {"tolerance": "0.05"}, {"tolerance": "0.2"}))
        return {"policies": [policy("Percent", percent)], "stabilizationWindowSeconds": 0, **tolerance}

    loads = dice.sample((0.75, 0.85, 0.93, 0.97, 1.03, 1.07, 1.15, 1.25), 6)
    behavior = {"scaleUp": rules(1000), "scaleDown": rules(100)}
    return Case(f"tolerance-{seed}", behavior, dice.randint(20, 40), loads, is_relative=True)


def stepwise(up, down, **down_rules):
    rules = {"tolerance": "0", "stabilizationWindowSeconds": 0}
    return {"scaleUp": rules | {"policies": [up]}, "scaleDown": rules | {"policies": [down]} | down_rules}


CASES = [
    Case("absent", None, 1, [12, 2, 12.9, 30, 500]),
    Case("empty", {}, 1, [8.5, 2], wait=15),
    Case("window", stepwise(policy("Pods", 4), policy("Pods", 4), stabilizationWindowSeconds=ENDLESS), 4, [9, 2, 11]),
    Case("disabled", stepwise(policy("Pods", 4), policy("Pods", 4), selectPolicy="Disabled"), 4, [9, 2, 11]),
    # A policy counts changes in the other direction too, but the HPA forgets those by their own direction's period.
    Case("forgets-rises", stepwise(policy("Pods", 4), policy("Pods", 1, ENDLESS)), 4, [15, 1]),
    Case("forgets-falls", stepwise(policy("Pods", 1, ENDLESS), policy("Pods", 4)), 15, [4, 20]),
    *(stepping_case(FIRST_SEED + seed) for seed in range(9)),
    *(tolerance_case(FIRST_SEED + seed) for seed in range(3)),
]


class Side:
    """One case under one driver. Its source is read only when its count is being decided."""

    def __init__(self, scene, gauges, case):
        self.scene, self.gauges, self.case = scene, gauges, case
        self.gauge = f"{scene.namespace}/{case.name}"
        self.path = scene.path(*KIND.values(), case.name)
        self.show(case.start)
        labels = {"app": case.name}
        spec = {"replicas": case.start, "selector": labels, "template": pod_template(labels)}
        scene.create(KIND | {"metadata": {"name": case.name}, "spec": spec})
        self.count = None
        self.is_settled()
        scene.scaled_object(
            gauges.trigger(self.gauge, TARGET),
            name=case.name,
            scaleTargetRef=KIND | {"name": case.name},
            pollingInterval=3600,
            minReplicaCount=case.bounds[0],
            maxReplicaCount=case.bounds[1],
            advanced={"horizontalPodAutoscalerConfig": {} if case.behavior is None else {"behavior": case.behavior}},
        )

    def show(self, load):
        self.gauges.values[self.gauge] = round(load * TARGET)
        self.start_waiting()

    def start_waiting(self):
        self.progress = self.watch_for_quiet()

    def watch_for_quiet(self):
        yield from self.looks(2)  # The second shows that the first is in the windows.
        deadline = time.monotonic() + self.case.wait
        while time.monotonic() < deadline:
            yield False
        yield from self.looks(LOOKS)

    def looks(self, count):
        goal = self.gauges.reads[self.gauge] + count
        while self.gauges.reads[self.gauge] < goal:
            yield False

    def is_settled(self):
        is_quiet = next(self.progress, True)
        count = self.scene.cluster.get(self.path)["spec"]["replicas"]
        if count == self.count:
            return is_quiet
        self.count = count
        self.scene.cluster.call("PATCH", f"{self.path}/status", {"status": {"replicas": count}})
        self.start_waiting()
        return False


def settle(sides):
    deadline = time.monotonic() + 300
    while [side.is_settled() for side in sides] != [True, True]:
        assert time.monotonic() < deadline, f"{sides[0].case} does not settle"
        time.sleep(1)


def play(case, scenes, gauges):
    sides = [Side(scene, gauges, case) for scene in scenes]
    settle(sides)
    for load in case.loads:
        if sides[0].count != sides[1].count:
            break
        for side in sides:
            side.show(load * side.count if case.is_relative else load)
        settle(sides)


def record_counts(scene, changes):
    """Every count that each target has had. A last object marks the end of the watch."""
    labels = {"app": "end"}
    scene.create(KIND | {"metadata": {"name": "end"}, "spec": {"selector": labels, "template": pod_template(labels)}})
    counts = {}
    for _, target in changes:
        if target["metadata"]["name"] == "end":
            break
        seen = counts.setdefault(target["metadata"]["name"], [])
        if seen[-1:] != [target["spec"]["replicas"]]:
            seen.append(target["spec"]["replicas"])
    return counts


def test_kedas_pace_matches_the_real_hpa(private_scene):
    real, ours = scenes = private_scene, private_scene.neighbour()
    patient = {"KEDA_HTTP_DEFAULT_TIMEOUT": "25000"}
    driver = HpaDriver(real)
    driver.start("--pace=keda", env=patient)
    driver.register()
    ours.start_spate("--pace=keda", "--hpa-period=1s", env=patient)
    watches = [s.cluster.watch(s.path(*KIND.values()).removesuffix("/app")) for s in scenes]
    with Gauges() as gauges, ThreadPoolExecutor(len(CASES)) as pool:
        list(pool.map(lambda case: play(case, scenes, gauges), CASES))
    expected, seen = map(record_counts, scenes, watches)
    print(*(f"{case}: {expected[case.name]}" for case in CASES), sep="\n")
    assert {name: (counts, seen[name]) for name, counts in expected.items() if seen[name] != counts} == {}
    assert expected["absent"] == [1, 4, 8, 12, 24, 30, 60]
    assert expected["empty"] == [1, 5, 9]
    assert not any(real.scalings(case.name) for case in CASES)
