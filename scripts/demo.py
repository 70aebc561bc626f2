"""Pushes a burst of jobs to a real Redis, and shows `spate run` start workers for it and stop them again."""

import contextlib
import http.client
import json
import re
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[1] / "examples/redis-queue.yaml"
JOBS = 200
PATIENCE_SECONDS = 90


class DemoError(Exception):
    pass


class Transcript:
    """What spate and its workers have printed so far."""

    def __init__(self, output: Iterable[str]) -> None:
        self.lines: list[str] = []
        self.starts: list[tuple[int, float]] = []
        self.finished_jobs = 0
        threading.Thread(target=self._follow, args=[output], daemon=True).start()

    def running_workers(self) -> int:
        return sum(Path(f"/proc/{pid}").exists() for pid, _ in self.starts)

    def _follow(self, output: Iterable[str]) -> None:
        for line in output:
            self.lines.append(line)
            if start := re.search(r"process (\d+) started at (\d+)[.,](\d+)", line):
                self.starts.append((int(start[1]), float(f"{start[2]}.{start[3]}")))
            elif "finished job" in line:
                self.finished_jobs += 1
            elif line.startswith("{") and (record := json.loads(line)).get("msg") == "scaled":
                say("spate: scaled {from} -> {to}: {reason}".format_map(record))


class Queue:
    def __init__(self, port: int) -> None:
        self._stream = socket.create_connection(("127.0.0.1", port), timeout=10).makefile("rwb")

    def push(self, jobs: int) -> None:
        self._count("RPUSH jobs " + " ".join(map(str, range(1, jobs + 1))))

    def length(self) -> int:
        return self._count("LLEN jobs")

    def _count(self, command: str) -> int:
        self._stream.write(f"{command}\r\n".encode())
        self._stream.flush()
        return int(self._stream.readline()[1:])


def say(line: str) -> None:
    print(f"{line}\n", end="", flush=True)  # One write, since two threads print.


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def running(*command: str, folder: str, output: int) -> Iterator[subprocess.Popen[str]]:
    process = subprocess.Popen(
        command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.STDOUT, text=True
    )
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def wait_until(check: Callable[[], object], process: subprocess.Popen[str], failure: str, every: float = 0.05) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(ConnectionError):
            if check():
                return
        time.sleep(every)
    raise DemoError(failure)


def is_ready(port: int) -> bool:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
        connection.request("GET", "/readyz")
        return connection.getresponse().status == 200


def show_burst(queue: Queue, spate: subprocess.Popen[str], transcript: Transcript) -> None:
    time.sleep(1)  # The reaction is measured from rest.
    say(f"The queue is empty and {transcript.running_workers()} workers run. Pushing {JOBS} jobs.\n")
    pushed_at = time.time()
    queue.push(JOBS)

    def show_progress() -> bool:
        workers, done = transcript.running_workers(), transcript.finished_jobs
        counts = f"waiting {queue.length():3}   done {done:3}   workers {workers:2}"
        say(f"{time.time() - pushed_at:5.1f} s   {counts} {'#' * workers}")
        return done == JOBS and workers == 0

    time.sleep(0.5)  # Drawing must not compete with what is being measured.
    wait_until(show_progress, spate, "the workers did not drain the queue and stop", every=0.5)
    delays = sorted((started_at - pushed_at) * 1000 for _, started_at in transcript.starts)
    say(f"\n{JOBS} jobs done by {len(delays)} worker processes, and back to 0.")
    say(f"Reaction: the first worker started {delays[0]:.1f} ms after the push, and the last {delays[-1]:.1f} ms.")


def main(binary: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="spate-demo-") as folder, contextlib.ExitStack() as processes:
        redis_port = free_port()
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(redis_port), "--save", ""]
        redis = processes.enter_context(running(*command, folder=folder, output=subprocess.DEVNULL))
        wait_until(lambda: Queue(redis_port), redis, "redis-server did not start")

        say(f"Redis is on port {redis_port}. Starting: spate run examples/{EXAMPLE.name}")
        Path(folder, EXAMPLE.name).write_text(EXAMPLE.read_text().replace(":6379", f":{redis_port}"))
        health_port = free_port()
        command = [str(binary), "run", EXAMPLE.name, f"--listen=127.0.0.1:{health_port}"]
        spate = processes.enter_context(running(*command, folder=folder, output=subprocess.PIPE))
        transcript = Transcript(spate.stdout or [])
        try:
            wait_until(lambda: is_ready(health_port), spate, "spate did not start")
            show_burst(Queue(redis_port), spate, transcript)
        except DemoError:
            sys.stderr.writelines(transcript.lines[-30:])
            raise


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main(Path(sys.argv[1]).resolve())
    except DemoError as error:
        sys.exit(f"The demo failed: {error}.")
    except KeyboardInterrupt:
        sys.exit(130)
