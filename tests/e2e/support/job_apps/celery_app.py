"""A Celery app. Run by itself, it takes the test's orders."""

from celery import Celery, Task, signals
from journal import APP, note, obey, work
from kombu import Queue

app = Celery("celery_app", broker=APP["url"])
app.conf.update({"task_default_queue": APP["queue"]} | APP["settings"])
if "task_queues" in APP["settings"]:
    app.conf.task_queues = [Queue(name) for name in APP["settings"]["task_queues"]]
signals.worker_ready.connect(lambda **_: note("ready"), weak=False)


@app.task(name="job", bind=True)
def job(task: Task, name: str, seconds: float | None, retry_in: float) -> None:
    if retry_in and not task.request.retries:
        note("failed", name)
        raise task.retry(countdown=retry_in)
    work(name, seconds)


def add(name: str, queue: str, seconds: float | None, delay: float, priority: int, retry_in: float) -> None:
    job.apply_async((name, seconds, retry_in), queue=queue, countdown=delay or None, priority=priority or None)


if __name__ == "__main__":
    obey(add=add)
