"""The loads of the wait target's benchmark. Each is a rate over time, from which the arrivals are drawn at random."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

MINUTE, HOUR, DAY = 60, 3600, 86_400

# The items that arrive in each second.
Counts = list[int]


@dataclass(frozen=True)
class Load:
    name: str
    source: str  # For `--load`: a CSV file, or one of spate's own patterns.
    item_seconds: float


def poisson(rng: random.Random, rates: list[float]) -> Counts:
    counts = []
    until_next = rng.expovariate(1)
    for rate in rates:
        count = 0
        until_next -= rate
        while until_next <= 0:
            count += 1
            until_next += rng.expovariate(1)
        counts.append(count)
    return counts


def add(rates: list[float], first: float, seconds: float, rate: float) -> None:
    for second in range(round(first), min(round(first + seconds), len(rates))):
        rates[second] += rate


def steady(rng: random.Random) -> Counts:
    return poisson(rng, [5.0] * HOUR)


def daily(rng: random.Random) -> Counts:
    """A trickle at night, and up to 2 items a second in the afternoon."""
    daylight = (max(math.sin((second / HOUR - 6) / 16 * math.pi), 0) for second in range(DAY))
    return poisson(rng, [0.05 + 2 * light**2 for light in daylight])


def bursts(rng: random.Random) -> Counts:
    """An item a second, and every few minutes 5 to 20 more for up to a minute and a half."""
    rates = [1.0] * HOUR
    first = rng.uniform(MINUTE, 4 * MINUTE)
    while first < HOUR - 2 * MINUTE:
        add(rates, first, rng.uniform(20, 90), rng.uniform(5, 20))
        first += rng.uniform(3 * MINUTE, 9 * MINUTE)
    return poisson(rng, rates)


def self_similar(rng: random.Random) -> Counts:
    """Twelve senders that go on and off for Pareto-distributed times, which is bursty at every time scale."""
    rates = [0.0] * (2 * HOUR)
    for _ in range(12):
        first = rng.uniform(0, 2 * MINUTE)
        while first < len(rates):
            seconds = 8 * rng.paretovariate(1.3)
            add(rates, first, seconds, 1.5)
            first += seconds + 40 * rng.paretovariate(1.3)
    return poisson(rng, rates)


def waves(rng: random.Random) -> Counts:
    """Batches of 200 to 400 items, one to eight minutes apart."""
    counts = [0] * HOUR
    second = 0
    while second < HOUR:
        counts[second] = rng.randint(200, 400)
        second += rng.randint(MINUTE, 8 * MINUTE)
    return counts


def sparse(rng: random.Random) -> Counts:
    """Three items a minute."""
    return poisson(rng, [0.05] * (2 * HOUR))


# Each load's arrivals and the seconds for an item. `slowdown` is spate's own, as a CSV file has no item times.
GENERATED: dict[str, tuple[Callable[[random.Random], Counts] | None, float]] = {
    "steady": (steady, 2),
    "daily": (daily, 10),
    "bursts": (bursts, 2),
    "self-similar": (self_similar, 3),
    "waves": (waves, 2),
    "slowdown": (None, 1),
    "sparse": (sparse, 5),
    "long-items": (sparse, 100),
}


def generate(name: str, seed: int, folder: Path) -> Load:
    make, item_seconds = GENERATED[name]
    if make is None:
        return Load(name, name, item_seconds)
    counts = make(random.Random(f"{name} {seed}"))
    path = folder / f"{name}.csv"
    path.write_text("seconds,items\n" + "".join(f"{second},{count}\n" for second, count in enumerate(counts)))
    return Load(name, str(path), item_seconds)
