"""What a replica is given, and what happens when it ends."""

import base64
import re
from pathlib import Path

import pytest

from support.manifests import as_yaml, workload
from support.reaper import is_running
from support.wait import reaches, stays, until
from support.workers import ANNOUNCE, IDLE, alive, lines, prints, queue_scaler, runs, shell_workload, starts


def field(name, path):
    return {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "ReplicaSet"])
def test_a_workload_with_no_scaled_object_runs_at_its_own_count(start, kind):
    single = shell_workload(name="single", kind=kind)
    del single["spec"]["replicas"]
    run = start(shell_workload(replicas=2, kind=kind), single, shell_workload(name="off", replicas=0))
    assert set(runs(run, 3)) == {"worker-0", "worker-1", "single-0"}


def test_arguments_are_expanded_as_kubernetes_does_and_meet_no_shell(start):
    words = ["$(OWN)", "$(INHERITED)", "$$(OWN)", "$(UNSET)", "a b; *", "$HOME", "$(POD)", ""]
    env = [{"name": "OWN", "value": "mine"}, field("POD", "metadata.name")]
    run = start(workload("w", 1, command=["printf", "<%s>"], args=words, env=env), env={"INHERITED": "yours"})
    prints(run, "w-0 | <mine><yours><$(OWN)><$(UNSET)><a b; *><$HOME><w-0><>")


def test_the_environment_lies_on_top_of_spates_own(start):
    metadata = {"name": "settings", "namespace": "shop"}
    config = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"COLOUR": "red"}}
    secret = {**config, "kind": "Secret", "data": {"key": base64.b64encode(b"hush").decode()}}
    env = [
        {"name": "BOTH", "value": "$(COLOUR)-$(KEPT)"},
        {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "settings", "key": "key"}}},
        field("POD", "metadata.name"),
        field("SPACE", "metadata.namespace"),
    ]
    script = f"echo $KEPT $BOTH $TOKEN $POD $SPACE $PWD; {IDLE}"
    env_from = [{"configMapRef": {"name": "settings"}}]
    manifest = shell_workload(script, replicas=2, env=env, envFrom=env_from, workingDir="/usr")
    manifest["metadata"]["namespace"] = "shop"
    run = start(config, secret, manifest, env={"KEPT": "kept", "BOTH": "overridden"})
    for name in ("worker-0", "worker-1"):
        prints(run, f"shop.{name} | kept red-kept hush {name} shop /usr")


def test_the_program_is_looked_up_in_the_workers_own_path(bed, start):
    bed.write("tools/ls", "#!/bin/sh\necho my own ls\n").chmod(0o755)
    run = start(workload("w", 1, command=["ls"], env=[{"name": "PATH", "value": f"/nowhere:{bed.dir}/tools"}]))
    prints(run, "w-0 | my own ls")


def test_a_worker_inherits_none_of_spates_signals_files_or_limits(bed, start_through):
    line = 'ulimit -Sn 40; trap "" USR1; exec "$@" <app.yaml 7<app.yaml'
    run = start_through(line, workload("w", 60, command=["sleep", "600"]))
    children = Path(f"/proc/{run.process.pid}/task/{run.process.pid}/children")

    def sleepers():
        processes = [Path("/proc", pid) for pid in children.read_text().split()]
        return [process for process in processes if (process / "comm").read_text() == "sleep\n"]

    reaches(60, lambda: len(sleepers()))  # More than 40 open files would allow.
    worker = sleepers()[-1]
    reaches(["0", "1", "2"], lambda: sorted(file.name for file in (worker / "fd").iterdir()))
    assert str((worker / "fd/0").readlink()) == "/dev/null"
    assert re.search(r"Max open files +40 ", (worker / "limits").read_text())
    assert re.search(r"SigBlk:\t0+\nSigIgn:\t0+\n", (worker / "status").read_text())


def test_each_container_with_a_command_is_a_process_and_the_rest_is_warned_of(start):
    manifest = shell_workload()
    pod = manifest["spec"]["template"]["spec"]
    pod["containers"] += [{**pod["containers"][0], "name": "helper"}, {"name": "proxy", "image": "envoy"}]
    pod["initContainers"] = [{"name": "migrate", "command": ["true"]}]
    run = start(manifest)
    assert set(runs(run, 2)) == {"worker-0/worker", "worker-0/helper"}
    assert re.search(r'app.yaml:\d+: warning: .*"proxy" has no command', run.process.stderr())
    assert re.search(r"app.yaml:\d+: warning: .*initContainers: are not run", run.process.stderr())


@pytest.mark.parametrize(("ending", "status"), [("exit 3", "exit code 3"), ("kill -USR1 $$", "signal SIGUSR1")])
def test_a_process_that_ends_is_restarted_ever_later(start, ending, status):
    run = start(shell_workload(ending))
    until(lambda: len(run.logs(msg="process ended")) >= 3, "third exit")
    ends = run.logs(msg="process ended", object="default.worker", replica="worker-0", status=status)
    assert [end["restart_in"] for end in ends[:3]] == ["250 ms", "500 ms", "1 s"]


def test_what_a_crashed_process_left_behind_is_killed_and_its_neighbours_are_spared(start):
    daemon = f"(NOTE=daemon setsid bash -c '{ANNOUNCE}; touch $0; exec env -i sleep 600' $POD &)"
    script = f"[ -e $POD ] && {{ {IDLE}; }}; {daemon}; until [ -e crash-$POD ]; do sleep 0.1; done"
    run = start(shell_workload(script, replicas=2, env=[field("POD", "metadata.name")]))
    daemons = runs(run, 2)
    Path(f"/proc/{run.process.pid}/cwd/crash-worker-0").touch()
    reaches(False, lambda: is_running(daemons["worker-0"]))
    stays(True, lambda: is_running(daemons["worker-1"]), seconds=1)


@pytest.mark.parametrize(
    ("container", "cause"),
    [
        ({"command": ["no-such-program"]}, "not found in PATH"),
        ({"command": ["sleep 5"]}, "list each word by itself"),
        ({"command": ["./app.yaml"]}, "Permission denied"),
        ({"command": ["true"], "workingDir": "/no/such"}, 'workingDir "/no/such": No such file'),
        ({"command": ["echo", "a\0b"]}, "NUL byte"),
        ({"command": ["$(TOKEN)"], "env": [{"name": "TOKEN", "value": "hush"}]}, "not found in PATH"),
    ],
)
def test_a_command_that_cannot_start_is_told_once(start, container, cause):
    run = start(workload("broken", 5, **container), shell_workload())
    runs(run, 1)
    [told] = until(lambda: run.logs(level="error"), "error")
    assert told["object"] == "default.broken"
    assert cause in told["error"]
    stays([told], lambda: run.logs(level="error"), seconds=1)
    assert "hush" not in run.process.stderr()


def test_a_command_that_appears_later_is_started(bed, start):
    run = start(workload("w", 1, command=["./late"]))
    until(lambda: run.logs(msg="cannot start the command"), "error")
    bed.write("late", f"#!/bin/bash\n{ANNOUNCE}; {IDLE}").chmod(0o755)
    runs(run, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            as_yaml(workload("w", 1)),
            r"app.yaml:\d+: error: Deployment default/w: .*no container has a command.*\n  fix: add",
        ),
        (as_yaml(workload("w", 1, command="sleep 5")), r"app.yaml:\d+: error: .*command: .*list"),
        (as_yaml(shell_workload(replicas=-1)), r"app.yaml:6: error: .*spec.replicas"),
        (as_yaml(shell_workload(envFrom=[{"secretRef": {"name": "keys"}}])), r"error: .*Secret default/keys"),
        (
            as_yaml(queue_scaler("127.0.0.1:1", "jobs")),
            r"app.yaml:\d+: error: .*Deployment default/worker is not in the",
        ),
        (as_yaml(shell_workload(replicas=0), queue_scaler("127.0.0.1:1", "")), r"app.yaml:\d+: error: .*listName"),
        ("kind: [", r"app.yaml:\d+: error: "),
        ("", "nothing to run"),
    ],
    ids=["no command", "no list", "negative", "no secret", "no target", "bad trigger", "syntax", "empty"],
)
def test_spate_exits_if_nothing_can_run(bed, spate, text, message):
    result = spate.call("run", bed.write("app.yaml", text).name)
    assert result.returncode == 1
    assert re.search(message, result.stderr)


def test_a_missing_file_and_a_bare_folder_are_named(bed, spate):
    (bed.dir / "bare").mkdir()
    result = spate.call("run", "absent.yaml", "bare")
    assert result.returncode == 1
    assert "absent.yaml: error: cannot be read" in result.stderr
    assert "bare: error: holds no .yaml" in result.stderr


def test_good_objects_run_beside_bad_ones(start):
    run = start(workload("bad", 1), queue_scaler("127.0.0.1:1", "jobs", target="workr"), shell_workload())
    runs(run, 1)
    assert "no container has a command" in run.process.stderr()
    assert 'did you mean "worker"?' in run.process.stderr()


def test_manifests_may_come_from_a_pipe(start_through):
    run = start_through('exec "$1" run - < <(cat app.yaml)', shell_workload())
    workers = runs(run, 1)
    stays(workers, lambda: alive(run), seconds=1)
    assert len(starts(run)) == len(lines(run)) == 1
    assert not run.logs(level="error")
