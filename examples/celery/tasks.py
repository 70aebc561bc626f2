"""A Celery task that sleeps. `python3 tasks.py SECONDS...` sends one for each number."""

import os
import sys
import time

from celery import Celery

app = Celery("tasks", broker=os.environ.get("REDIS_URL", "redis://127.0.0.1:6379"))


@app.task
def nap(seconds: float) -> None:
    print(f"started a nap of {seconds:g} s")
    time.sleep(seconds)
    print(f"finished a nap of {seconds:g} s")


if __name__ == "__main__":
    for seconds in sys.argv[1:]:
        nap.delay(float(seconds))
