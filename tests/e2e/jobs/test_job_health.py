"""The state of a ScaledJob on a cluster whose Jobs fail, cannot start or are deleted."""

import pytest

from support.jobs import health_of, scaled_job
from support.live import Live


def health(scene):
    return health_of(Live(scene.controller), scene.namespace)


def test_jobs_that_are_oom_killed_are_counted_again_after_a_restart(scene, jobs):
    pods = jobs.start(3)
    jobs.finish(pods[0])
    scene.reaches(1, lambda: sum("completionTime" in job["status"] for job in jobs.all()))
    end = {"terminated": {"exitCode": 137, "reason": "OOMKilled", "message": "too big"}}
    for pod in pods[1:]:
        jobs.set_container(pod, phase="Failed", state=end)
    expected = ("Failing", 2, ["exit code 137: OOMKilled: too big"] * 2)
    scene.reaches(expected, lambda: health(scene))
    scene.shows("WorkersFailing", "True", "ScaledJob")
    scene.reaches(2, lambda: sum(job["status"].get("failed", 0) for job in jobs.all()))

    scene.controller.stop()
    scene.start_spate()
    scene.reaches(expected, lambda: health(scene))
    told = scene.spate.call("explain", "app", f"--server={Live(scene.controller).url}").stdout
    assert "Failing: 2 of 3 Jobs failed" in told


def test_a_failed_job_outlives_a_history_limit_of_zero(scene, jobs):
    [pod] = jobs.start(1, failedJobsHistoryLimit=0)
    jobs.finish(pod, 3)
    scene.reaches(([], []), lambda: (jobs.all(), scene.items("v1", "Pod")))
    scene.reaches(("Failing", 1, ["exit code 3"]), lambda: health(scene))


def test_a_job_that_is_retried_is_failing_until_it_succeeds(scene, jobs):
    [pod] = jobs.start(1, restart="OnFailure", job={"backoffLimit": 9})
    end = {"terminated": {"exitCode": 3, "reason": "Error"}}
    jobs.set_container(pod, restartCount=2, state={"waiting": {"reason": "CrashLoopBackOff"}}, lastState=end)
    scene.reaches(("Failing", 1, ["exit code 3: Error, after 2 restarts"]), lambda: health(scene))
    jobs.finish(pod)
    scene.reaches(("Idle", 0, []), lambda: health(scene))


def test_a_job_without_its_image_is_failing_until_it_starts(scene, jobs):
    [pod] = jobs.start(1, pending=True)
    jobs.set_container(pod, state={"waiting": {"reason": "ImagePullBackOff", "message": "no such image"}})
    scene.reaches(("Failing", 1, ["ImagePullBackOff: no such image"]), lambda: health(scene))
    jobs.set_container(pod, phase="Running", state={"running": {}})
    scene.reaches(("Steady", 0, []), lambda: health(scene))


def test_a_job_whose_pod_a_quota_refuses_is_failing(scene, jobs):
    jobs.allow_no_pods()
    jobs.create()
    scene.fill(1)
    scene.reaches(("Failing", 1), lambda: health(scene)[:2])
    assert "exceeded quota" in health(scene)[2][0]


@pytest.mark.parametrize(("exit_code", "outcome"), [(143, ("Idle", 0, [])), (137, ("Killed", 0, ["exit code 137"]))])
def test_a_job_that_a_rollout_deletes_drains_and_may_be_killed(scene, jobs, exit_code, outcome):
    manifest = scaled_job(scene.list_trigger(listLength="1"), rollout={"strategy": "immediate"})
    # The API server gives a grace period only to a pod that has a node.
    manifest["spec"]["jobTargetRef"]["template"]["spec"] |= {"nodeName": "node", "terminationGracePeriodSeconds": 1}
    scene.fill(1)
    scene.create(manifest)
    scene.reaches(("Steady", 1), lambda: (health(scene)[0], scene.pods("Running")))
    scene.fill(0)
    scene.shows("Active", "False", "ScaledJob")
    scene.patch({"spec": {"jobTargetRef": {"backoffLimit": 1}}}, "ScaledJob")
    scene.reaches(("Draining", 0, []), lambda: health(scene))
    [pod] = scene.items("v1", "Pod")
    jobs.finish(pod, exit_code)
    scene.cluster.call("DELETE", scene.path("v1", "Pod", pod["metadata"]["name"]) + "?gracePeriodSeconds=0")
    scene.reaches(outcome, lambda: health(scene))
