"""An RQ job that sleeps. `python3 jobs.py SECONDS...` enqueues one for each number."""

import os
import sys
import time

from redis import Redis
from rq import Queue


def nap(seconds: float) -> None:
    print(f"started a nap of {seconds:g} s")
    time.sleep(seconds)
    print(f"finished a nap of {seconds:g} s")


if __name__ == "__main__":
    queue = Queue(connection=Redis.from_url(os.environ.get("REDIS_URL", "redis://127.0.0.1:6379")))
    for seconds in sys.argv[1:]:
        # RQ itself ends a job after 3 minutes, unless it is given a longer timeout.
        queue.enqueue("jobs.nap", float(seconds), job_timeout="24h")
