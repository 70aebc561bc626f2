"""What a fleet of ScaledObjects costs at rest: spate's memory, CPU and API requests, and its load on Redis.

Watches and leases are left out of the requests.
"""

import json
import time

from cost import cpu_seconds, rss_mib
from crowd import populate
from stage import new_parser, positive, stage
from support.scene import Scene


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--objects", type=int, default=1000)
    parser.add_argument("--seconds", type=positive, default=60, help="how long to settle, and then how long to measure")
    options = parser.parse_args()
    with stage(options) as scene:
        time.sleep(5)
        figures = {"objects": options.objects, "empty_rss_mib": rss_mib(scene.controller.process.pid)}
        figures |= populate(scene, options.objects)
        time.sleep(options.seconds)
        print(json.dumps(figures | at_rest(scene, options.seconds)))


def at_rest(scene: Scene, seconds: int) -> dict[str, float]:
    pid, redis = scene.controller.process.pid, scene.redis
    earlier = len(scene.requests())
    cpu, commands = cpu_seconds(pid), redis.statistic("total_commands_processed")
    time.sleep(seconds)
    # The first INFO is among the commands.
    cpu, commands = cpu_seconds(pid) - cpu, redis.statistic("total_commands_processed") - commands - 1
    later = scene.requests()[earlier:]
    verbs = [r["verb"] for r in later if r["verb"] != "watch" and r.get("objectRef", {}).get("resource") != "leases"]
    per_minute = 60 / seconds
    return {
        "rss_mib": rss_mib(pid),
        "cpu_s_per_min": round(cpu * per_minute, 3),
        "api_requests_per_min": round(len(verbs) * per_minute),
        "api_writes_per_min": round(sum(verb not in ("get", "list") for verb in verbs) * per_minute),
        "redis_commands_per_min": round(commands * per_minute),
        "redis_connections": redis.statistic("connected_clients") - 1,
    }


if __name__ == "__main__":
    main()
