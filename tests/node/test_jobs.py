import re

from support.jobs import scaled_job


def test_status_shows_how_each_job_ended(scene):
    for name, item in {"succeeds": 0, "fails": 3, "grows": "grow"}.items():
        container = scene.redis_client("job.sh", scene.key(name)) | {"resources": {"limits": {"memory": "48Mi"}}}
        scene.redis.call("RPUSH", scene.key(name), item)
        scene.create(scaled_job(scene.list_trigger(name, listLength="1"), name, container=container))

    scene.reaches((1, 2), lambda: (scene.pods("Succeeded"), scene.pods("Failed")))
    scene.reaches({"succeeds": "Idle", "fails": "Failing", "grows": "Failing"}, scene.live_states)
    table = scene.ask("status")
    assert re.search(r"fails .*exit code 3\b", table), table
    assert re.search(r"grows .*exit code 137: OOMKilled", table), table
    assert len(scene.items("batch/v1", "Job")) == 3
