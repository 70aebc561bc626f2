"""`spate status` and `spate explain` against `spate run`."""

import json
import re

import yaml

from support.jobs import scaled_job
from support.ports import free_port
from support.servers.redis import RedisServer
from support.stand_in import Reply, StandIn
from support.wait import reaches, until
from support.workers import POLITE

CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u202e]")


def table(result):
    assert result.returncode == 0, result.stderr
    return [re.split(r" {3,}", line) for line in result.stdout.splitlines()]


def test_a_new_user_finds_why_a_workload_is_stuck_at_zero(spate, start, worker, redis):
    redis.set_length(worker.key("mailer"), 3)
    run = start(worker("mailer", {"activationListLength": "5", "listLength": "10"}))
    reaches({"mailer": "BelowActivation"}, run.live.states)
    assert table(spate.call("status")) == [
        ["NAME", "READING", "TARGET", "CURRENT", "WANTED", "STATE", "LAST CHANGE"],
        ["mailer", "3", "10", "0", "1", "BelowActivation", "-"],
    ]
    told = spate.call("explain", "mailer").stdout
    assert "the redis trigger reads 3, and activationListLength is 5" in told
    assert "3 items, against a target of 10 a replica. Not active" in told
    assert "Lower the threshold" in told


def test_formats_and_ways_to_name_an_object(spate, start, worker, redis):
    manifests = worker("mailer", maxReplicaCount=2)
    manifests[1]["metadata"]["name"] = "by-queue"
    command = {"command": ["bash", "-c", POLITE.replace("$", "$$")]}
    job = scaled_job(redis.trigger(worker.key("mailer")), name="by-queue", container=command)
    redis.set_length(worker.key("mailer"), 4)
    run = start([*manifests, job])
    reaches({"AtMaximum": 1, "Steady": 1}, lambda: run.live.get("objects")["states"])
    assert [row[:2] for row in table(spate.call("status", "-A", "--no-headers"))] == [
        ["default", "by-queue"],
        ["default", "scaledjob/by-queue"],
    ]
    assert table(spate.call("status", "so/by-queue", "-owide"))[1][9:12] == ["2", "redis", "Deployment default/mailer"]
    assert spate.call("status", "-o=name").stdout == "scaledobject.keda.sh/by-queue\nscaledjob.keda.sh/by-queue\n"
    listed = json.loads(spate.call("status", "-o", "json", f"--server={run.live.url}").stdout)
    assert listed["live"] and [(row["current"], row["wanted"]) for row in listed["items"]] == [(2, 4), (1, 1)]
    assert yaml.safe_load(spate.call("explain", "deploy/mailer", "-o", "yaml").stdout)["state"] == "AtMaximum"
    assert "0 to 1" in spate.call("explain", "scaledjob", "by-queue").stdout
    for arguments, code, words in [
        (["explain", "by-queue"], 1, "choose `scaledjob/by-queue` or `scaledobject/by-queue`"),
        (["explain", "by-qeueu"], 1, 'did you mean "by-queue"?'),
        (["status", "by-queue", "-n", "shop"], 1, "there is one with -n default"),
        (["status", "-n", "shop"], 0, "No ScaledObjects or ScaledJobs found in namespace shop"),
        (["status", "-o", "xml"], 2, "-o must be one of"),
        (["status", f"--server=127.0.0.1:{run.port}"], 1, "not spate's live API"),
    ]:
        result = spate.call(*arguments)
        assert (result.returncode, result.stdout) == (code, "") and words in result.stderr, result.stderr


def test_several_runs_all_start_and_are_found_until_they_end(spate, start, worker):
    first, second = start(worker("one")), start(worker("two"))
    assert first.live.port != second.live.port
    reaches(["one", "two"], lambda: [row[0] for row in table(spate.call("status", "--no-headers"))])
    first.crash()
    reaches((0, "scaledobject.keda.sh/two\n"), lambda: ((r := spate.call("status", "-oname")).returncode, r.stdout))


def test_watch_prints_the_rows_that_change(spate, start, worker, redis):
    run = start([*worker("mailer"), *worker("quiet")])
    reaches({"mailer": "Idle", "quiet": "Idle"}, run.live.states)
    watch = spate.start("status", "--watch").process
    until(lambda: "quiet" in watch.stdout(), "first table")
    redis.set_length(worker.key("mailer"), 2)
    until(lambda: re.search(r"mailer +2 +1 +2 +2 +Steady", watch.stdout()), "new row")
    assert watch.stdout().count("quiet") == watch.stdout().count("NAME") == 1
    run.stop()
    until(lambda: "still trying" in watch.stderr(), "notice")


def test_secrets_are_not_shown(bed, spate, start, worker):
    manifests = worker("mailer", {"address": RedisServer(bed, password="other").address, "passwordFromEnv": "NOTE"})
    manifests[0]["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"] = "hunter2-hunter2"
    with StandIn() as server:
        server.fault = Reply("no", 500)
        url = f"http://user:hunter2-hunter2@{server.address}/load?key=hunter2-hunter2"
        trigger = {"type": "metrics-api", "metadata": {"url": url, "valueLocation": "n", "targetValue": "1"}}
        manifests[1]["spec"]["triggers"].append(trigger)
        run = start(manifests)
        until(lambda: spate.call("explain", "mailer").stdout.count("Failing for") == 2, "two failures")
        shown = [spate.call("explain", "mailer", *format).stdout for format in ([], ["-ojson"])]
    assert "Blind: Held at 0 replicas, because a trigger cannot be read" in shown[0]
    assert not any("hunter2" in text for text in [*shown, run.get("/metrics")[1]])


def test_control_characters_never_reach_the_terminal(spate):
    odd = "a\x1b[2J\x9b\x7f\u2028\u202e\r\nb"
    row = {"kind": "ScaledObject", "namespace": odd, "name": "app", "state": odd, "scales": odd}
    row |= {"triggers": [{"type": odd, "text": odd}], "decisions": [{"reason": odd}], "explanation": {"why": [odd]}}
    with StandIn() as server:
        server.fault = Reply(
            json.dumps({"now": "2030-01-01T00:00:00Z", "notice": odd, "total": 1, "items": [row]} | row)
        )
        for arguments in (["status", "-owide"], ["status", "-ojson"], ["status", "-oyaml"], ["explain", "app"]):
            result = spate.call(*arguments, f"--server={server.url}")
            assert result.returncode == 0 and "[2J" in result.stdout and "[2J" in result.stderr
            assert not CONTROLS.search(result.stdout + result.stderr)


def test_nothing_in_reach_gives_one_line(bed, spate, cluster):
    with StandIn() as silent:
        silent.fault = "silent"
        closed = f"127.0.0.1:{free_port()}"
        configs = [cluster.kubeconfig({}, cluster={"server": url}) for url in (f"https://{closed}", silent.url)]
        flags = [f"--kubeconfig={bed.write(f'{i}.kubeconfig', text)}" for i, text in enumerate(configs)]
        for where in ([], [f"--server={closed}"], *([flag] for flag in flags)):
            result = spate.call("explain", "app", *where)
            assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1), result.stderr
