"""Workers' output, and readers who are slow or gone."""

import os

import pytest

from support.wait import reaches, until
from support.workers import IDLE, lines, prints, processes_in, queue_scaler, shell_workload


def test_both_streams_arrive_as_whole_lines_and_none_is_lost(start):
    run = start(shell_workload(f"seq 50000; echo complaint >&2; {IDLE}", replicas=2))
    for prefix in ("worker-0 | ", "worker-1 | "):
        prints(run, f"{prefix}complaint")
        own = [line.removeprefix(prefix) for line in lines(run) if line.startswith(prefix)]
        assert own == [*map(str, range(1, 50001)), "complaint"]


def test_a_line_with_no_end_is_shown(start):
    run = start(
        shell_workload(f"printf prompt; {IDLE}", name="waits"),
        shell_workload("printf 'last words'", name="ends"),
        shell_workload("while :; do printf .; sleep 0.2; done", name="dots"),
    )
    prints(run, "waits-0 | prompt")
    prints(run, "ends-0 | last words")
    until(lambda: any(line.startswith("dots-0 | .") for line in lines(run)), "dots")


def test_a_very_long_line_is_cut_into_pieces(start):
    run = start(shell_workload(f"head -c 1000000 /dev/zero | tr '\\0' x; echo; echo end; {IDLE}"))
    prints(run, "worker-0 | end")
    pieces = [line.removeprefix("worker-0 | ") for line in lines(run)[:-1]]
    assert "".join(pieces) == "x" * 1000000
    assert max(map(len, pieces)) <= 65536


def test_a_slow_reader_loses_nothing(bed, start_through):
    reader = 'while IFS= read -r -N 20000 piece; do printf %s "$piece"; sleep 0.02; done; printf %s "$piece"'
    run = start_through(f'exec "$@" > >({reader})', shell_workload(f"seq 100000; touch written; {IDLE}"))
    until((bed.dir / "written").exists, "end of the output")
    run.stop()
    reaches(100000, lambda: len(lines(run)))


@pytest.mark.parametrize(
    "redirection",
    [">/dev/null", ">stalled", ">stalled 2>&1", "> >(true)", "<&- >&- 2>&-", ">/dev/full"],
)
def test_scaling_and_shutdown_go_on_beside_a_chatty_worker(bed, start_through, redis, queue, redirection):
    os.mkfifo(bed.dir / "stalled")
    with open(bed.dir / "stalled", "r+b", buffering=0):
        # It gets past its first megabytes only if output that nobody reads is dropped.
        chatter = "yes $(seq 99) | head -c 3000000; touch spoke; exec nice yes $(seq 99)"
        run = start_through(
            f'exec "$@" {redirection}',
            shell_workload(chatter, name="chatty"),
            shell_workload("echo hello; exec tail -f /dev/null", replicas=0),
            queue_scaler(redis.address, queue),
        )
        until((bed.dir / "spoke").exists, "progress of the chatty worker")
        for count in (3, 0):
            redis.set_length(queue, count)
            reaches(count, lambda: list(processes_in(bed.dir).values()).count("tail"))
        run.stop()
    assert processes_in(bed.dir) == {}
    if redirection in (">stalled", "> >(true)", ">/dev/full"):
        assert len(run.logs(msg="dropping workers' output")) == 1
