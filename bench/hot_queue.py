"""What a hot list costs: redis-benchmark pushes and pops flat out on a list that spate watches.

Short rounds alternate between a Redis that spate watches and a twin that it does not know, so that both meet the same
noise. `lost_percent` compares their throughput, as the median over the pairs of rounds, and `lost_error` is about the
standard error of that. `commands_percent` is the share of the watched server's commands that were spate's.
"""

import json
import math
import random
import statistics
import subprocess
import time

from cost import cpu_seconds
from crowd import populate_idle
from stage import new_parser, positive, stage
from support.servers.redis import Redis, RedisServer

KEY = "mylist"  # The one that redis-benchmark uses.
REQUESTS = 50_000


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--rounds", type=positive, default=40)
    options = parser.parse_args()
    with stage(options) as scene:
        watched, twin, pid = scene.redis, RedisServer(scene.bed), scene.controller.process.pid
        populate_idle(scene, {"hot": watched.trigger(KEY, listLength="5")})
        cpu, commands = cpu_seconds(pid), watched.statistic("total_commands_processed")
        pairs = [{one: hammer(one) for one in random.sample([watched, twin], 2)} for _ in range(options.rounds)]
        cpu, commands = cpu_seconds(pid) - cpu, watched.statistic("total_commands_processed") - commands
        losses = [100 * (1 - pair[twin] / pair[watched]) for pair in pairs]
        watched_s = sum(pair[watched] for pair in pairs)
        figures = {
            "commands_per_s": round(commands / watched_s),
            "spate_core_percent": round(100 * cpu / watched_s, 2),
            "commands_percent": round(100 * (1 - 2 * REQUESTS * options.rounds / commands), 3),
            "lost_percent": round(statistics.median(losses), 1),
            "lost_error": round(1.25 * statistics.pstdev(losses) / math.sqrt(options.rounds), 1),
        }
        print(json.dumps(figures))


def hammer(redis: Redis) -> float:
    """The seconds that it takes to push all the requests' items, and to pop them again."""
    began = time.monotonic()
    command = ["redis-benchmark", "-h", "127.0.0.1", "-p", str(redis.port), "-n", str(REQUESTS), "-t", "lpush,lpop"]
    subprocess.run([*command, "-q"], stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - began


if __name__ == "__main__":
    main()
