"""However spate ends, no process is left behind."""

import os
import signal
import time
from pathlib import Path

import pytest

from support.reaper import is_running
from support.wait import reaches, stays, until
from support.workers import ANNOUNCE, POLITE, STUBBORN, alive, lines, prints, processes_in, runs, shell_workload

# A child, and a daemon that has left the worker's session, environment and family.
OFFSPRING = "sleep 600 & (setsid env -i tail -f /dev/null &)"
GUARDIAN = "worker-guardian"


def named(bed, name):
    return [pid for pid, known_as in processes_in(bed.dir).items() if known_as == name]


def start_families(bed, start, script=POLITE, **options):
    run = start(shell_workload(f"{OFFSPRING}; {script}", replicas=2, **options))
    runs(run, 2)
    reaches(2, lambda: len(named(bed, "tail")))
    return run


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
def test_a_signal_stops_the_workers_gracefully(bed, start, number):
    run = start_families(bed, start, f"trap 'sleep 0.5; echo finished; exit' TERM; {ANNOUNCE}; wait")
    os.killpg(run.process.pid, number)  # As a terminal does.
    assert run.wait() == 0
    assert {"worker-0 | finished", "worker-1 | finished"} <= set(lines(run))
    assert processes_in(bed.dir) == {}


def test_a_second_signal_kills_the_workers(bed, start):
    run = start_families(bed, start, STUBBORN)
    run.process.signal(signal.SIGINT)
    prints(run, "worker-0 | asked to stop")
    stays(2, lambda: len(alive(run)), seconds=1)
    run.stop(signal.SIGINT)
    assert processes_in(bed.dir) == {}


@pytest.mark.parametrize("grace", [0, 1])
def test_shutdown_ends_with_the_grace_period(bed, start, grace):
    start_families(bed, start, STUBBORN, grace=grace).stop()
    assert processes_in(bed.dir) == {}


def test_the_command_that_a_worker_is_running_is_left_to_finish(bed, start):
    job = f"bash -c '{ANNOUNCE}; until [ -e done ]; do sleep 0.1; done'"
    run = start(shell_workload(f"trap 'echo job ended with $?; exit' TERM; {job}"))
    workers = runs(run, 1)
    run.process.signal(signal.SIGTERM)
    stays(workers, lambda: alive(run), seconds=1)
    bed.write("done", "")
    assert run.wait() == 0
    assert "worker-0 | job ended with 0" in lines(run)


def test_a_worker_behind_a_wrapper_gets_sigterm_and_its_grace_period(bed, start):
    bed.write("inner.sh", f"trap 'sleep 0.5; echo finished; exit' TERM; {ANNOUNCE}; sleep 600 & wait")
    run = start(shell_workload("bash inner.sh; echo unreached"))
    runs(run, 1)
    run.stop()
    assert lines(run)[-1] == "worker-0 | finished"


@pytest.mark.parametrize("kill", [os.kill, os.killpg], ids=["spate", "its group"])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGUSR2], ids=lambda number: number.name)
def test_a_killed_spate_leaves_nothing(bed, start, kill, number):
    run = start_families(bed, start, STUBBORN)
    kill(run.process.pid, number)
    assert run.wait() == -number
    reaches({}, lambda: processes_in(bed.dir))


def test_a_spate_killed_in_the_midst_of_starting_workers_leaves_nothing(bed, start):
    run = start(shell_workload(f"{OFFSPRING}; {POLITE}", replicas=200))
    while not lines(run) and run.process.is_running():
        time.sleep(0.005)
    run.crash()
    assert lines(run)
    reaches({}, lambda: processes_in(bed.dir))


def test_the_guardian_does_not_go_by_spates_name_and_is_replaced_if_killed(bed, start):
    run = start_families(bed, start)
    [guardian] = named(bed, GUARDIAN)
    assert "spate" not in Path(f"/proc/{guardian}/cmdline").read_text()
    os.kill(guardian, signal.SIGKILL)
    until(lambda: set(named(bed, GUARDIAN)) - {guardian}, "new guardian")
    run.crash()
    reaches({}, lambda: processes_in(bed.dir))


def test_workers_die_even_if_the_guardian_dies_with_spate(bed, start):
    run = start(shell_workload(f"{ANNOUNCE}; exec sleep 600"))
    runs(run, 1)
    run.process.signal(signal.SIGSTOP)
    os.kill(named(bed, GUARDIAN)[0], signal.SIGKILL)
    run.crash()
    reaches({}, lambda: processes_in(bed.dir))


def test_a_worker_that_loses_its_mark_is_found_by_its_process_group(bed, start):
    run = start(shell_workload(f"ulimit -x 5; sleep 600 & {STUBBORN}"))
    runs(run, 1)
    run.crash()
    reaches({}, lambda: processes_in(bed.dir))


def test_another_spates_workers_are_spared(start):
    first, second = start(shell_workload()), start(shell_workload())
    runs(first, 1)
    worker = runs(second, 1)["worker-0"]
    first.crash()
    runs(first, 0)
    stays(True, lambda: is_running(worker), seconds=1)


def test_under_nohup_a_hangup_is_ignored(start_through):
    run = start_through('exec nohup "$@"', shell_workload())
    workers = runs(run, 1)
    run.process.signal(signal.SIGHUP)
    stays(workers, lambda: alive(run), seconds=1)
