"""An RQ app. With `work QUEUE... [--burst]` it is a worker with a scheduler, and otherwise it takes orders."""

import sys
from datetime import timedelta

from journal import APP, note, obey, work
from redis import Redis
from rq import Queue, Retry, Worker, get_current_job, suspension

redis = Redis.from_url(APP["url"])


class NotingWorker(Worker):
    def register_birth(self) -> None:
        super().register_birth()
        note("ready")


def job(name: str, seconds: float | None, fails_once: bool) -> None:
    if fails_once and get_current_job().retries_left:
        note("failed", name)
        raise RuntimeError("the first attempt fails")
    work(name, seconds)


def add(name: str, queue: str, seconds: float | None, delay: float, priority: int, retry_in: float) -> None:
    call = ("rq_app.job", name, seconds, bool(retry_in))
    options = {"job_id": name, "at_front": bool(priority), "retry": Retry(max=1, interval=retry_in)}
    if delay:
        Queue(queue, connection=redis).enqueue_in(timedelta(seconds=delay), *call, **options)
    else:
        Queue(queue, connection=redis).enqueue(*call, **options)


if __name__ == "__main__" and sys.argv[1:2] == ["work"]:
    queues = [word for word in sys.argv[2:] if word != "--burst"]
    NotingWorker(queues, connection=redis, **APP["settings"]).work(with_scheduler=True, burst="--burst" in sys.argv)
elif __name__ == "__main__":
    obey(add=add, pause=lambda: suspension.suspend(redis), resume=lambda: suspension.resume(redis))
