"""What a ScaledJob tells of pods that fail or cannot start."""


def test_a_failure_is_told_once_even_if_it_happened_while_spate_was_down(scene, jobs):
    first, second = jobs.start(2)
    name, job = first["metadata"]["name"], first["metadata"]["labels"]["job-name"]
    jobs.finish(first, 137)
    scene.settles(1, lambda: jobs.warnings(job, name, "worker", "exit code 137"))
    [record] = scene.controller.logs(level="warning")
    assert (record["object"], record["pod"], record["exit_code"]) == (f"{scene.namespace}.app", name, 137)

    scene.controller.stop()
    jobs.finish(second, 9)
    scene.start_spate()
    scene.settles((2, 1), lambda: (jobs.warnings(), jobs.warnings("exit code 9")))
    assert [record["exit_code"] for record in scene.controller.logs(level="warning")] == [9]


def test_each_restart_in_place_is_told_once(scene, jobs):
    [pod] = jobs.start(1, restart="OnFailure", job={"backoffLimit": 9})
    for run in range(2):
        end = {
            "terminated": {"exitCode": 137, "reason": "OOMKilled", "message": "too big", "containerID": f"c://{run}"}
        }
        jobs.set_container(pod, restartCount=run, state=end)
        jobs.set_container(pod, restartCount=run, state={"waiting": {"reason": "CrashLoopBackOff"}}, lastState=end)
        jobs.set_container(pod, restartCount=run + 1, state={"running": {}}, lastState=end)
    scene.settles((2, 2), lambda: (jobs.warnings(), jobs.warnings("137", "OOMKilled", "too big")))


def test_an_image_that_cannot_be_pulled_is_told_once(scene, jobs):
    [pod] = jobs.start(1, pending=True)
    for reason in ["ErrImagePull", "ImagePullBackOff"] * 2:
        jobs.set_container(pod, state={"waiting": {"reason": reason, "message": "no such image"}})
    scene.settles((1, 1), lambda: (jobs.warnings(), jobs.warnings("cannot start", "no such image")))


def test_a_job_past_its_deadline_is_told(scene, jobs):
    [pod] = jobs.start(1)
    path = scene.path("batch/v1", "Job", pod["metadata"]["labels"]["job-name"])
    scene.cluster.call("PATCH", path, {"spec": {"activeDeadlineSeconds": 1}})
    scene.settles(1, lambda: jobs.warnings(pod["metadata"]["name"], "DeadlineExceeded"))


def test_a_pod_that_a_quota_refuses_is_told_once(scene, jobs):
    jobs.allow_no_pods()
    jobs.create()
    scene.shows("Ready", "True", "ScaledJob")
    scene.fill(1)
    scene.settles(1, lambda: jobs.warnings("cannot start", "exceeded quota"))
    scene.controller.stop()
    scene.start_spate()
    scene.stays((1, []), lambda: (jobs.warnings(), scene.controller.logs(level="warning")), seconds=8)
