"""Schedules in `spate run`."""

from support.jobs import scaled_job
from support.schedules import from_now, hold, schedule
from support.spate import ROOT
from support.wait import reaches, stays
from support.workers import alive, lines, queue_scaler, runs, shell_workload


def test_a_floor_follows_edits(save, start, redis, queue):
    scaled = shell_workload(replicas=0), queue_scaler(redis.address, queue)
    run = start(*scaled, hold(target="worker", floor=3))
    runs(run, 3)
    save(*scaled, hold(target="worker", floor=5))
    workers = runs(run, 5)
    save(*scaled, hold(target="wroker", floor=1))
    reaches(True, lambda: 'did you mean \\"worker\\"' in run.process.stderr())
    stays(workers, lambda: alive(run))
    save(*scaled)
    runs(run, 0)


def test_jobs_start_once_through_a_reload_and_a_restart(save, start, spate_run, redis, queue):
    trigger = {"type": "redis", "metadata": {"address": redis.address, "listName": queue}}
    job = scaled_job(trigger, container={"command": ["echo", "done"]})
    run = start(job)
    reaches(True, lambda: bool(run.logs(msg="running")))
    # Only a firing that is still to come when the file is read counts.
    plan = schedule(at=from_now(12), jobs=3)
    save(job, plan)
    reaches(3, lambda: len(lines(run)))
    path = save(job, plan, shell_workload(replicas=0))
    reaches(2, lambda: len(run.logs(msg="reloaded the files")))
    stays(3, lambda: len(lines(run)), seconds=1)
    run.stop()
    again = spate_run(path)
    reaches(True, lambda: bool(again.logs(msg="schedule", event="Missed")))
    stays([], lambda: lines(again), seconds=1)


def test_off_it_says_once_how_to_turn_it_on(save, spate_run, redis, queue):
    manifests = shell_workload(replicas=0), queue_scaler(redis.address, queue), hold(target="worker", floor=3)
    redis.set_length(queue, 1)
    run = spate_run(save(*manifests), "--scheduler=false")
    runs(run, 1)
    save(*manifests, shell_workload(name="other", replicas=0))
    reaches(True, lambda: bool(run.logs(msg="reloaded the files")))
    stays(1, lambda: len(alive(run)))
    assert run.process.stderr().count("without --scheduler=false") == 1


def test_the_example_and_a_dry_run_pass_the_check(spate, bed):
    arguments = ["nightly", "--target=sj/reports", "--cron=0 2 * * *", "--zone=Asia/Tokyo", "--jobs=4", "--dry-run"]
    printed = bed.write("nightly.yaml", spate.call("schedule", "add", *arguments).stdout)
    checked = spate.call("check", ROOT / "examples/schedules.yaml", printed)
    assert checked.stdout.endswith("5 objects in 2 files: 0 errors, 0 warnings\n")
    printed.write_text(printed.read_text().replace("Asia/Tokyo", "Asia/Tokio"))
    assert "error: Schedule default/nightly: spec.timeZone: unknown time zone" in spate.call("check", printed).stdout
