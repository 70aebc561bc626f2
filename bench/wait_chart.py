"""Draws the wait target's benchmark as an SVG file: the replicas through one load, and the cost of every load."""

import itertools
import math
from html import escape

from support.manifests import Json

# The orange and the blue are those of the burst's chart, and colour-blind readers can tell them apart.
COLOURS = {"default": "#c2410c", "target": "#0b6bcb"}
WORK_COLOUR = "#cfd4da"
WIDTH, LEFT, RIGHT = 720, 50, 690
COURSE_TOP, COURSE_HEIGHT = 100, 170
BARS_TOP, BARS_LEFT, BARS_WIDTH, ROW_HEIGHT = 348, 130, 400, 32


def draw(results: dict[str, dict[str, Json]], shown: str, target: float, start: float) -> str:
    """`results` has each load's variants by setting, and `shown` is the load whose course is drawn."""
    height = BARS_TOP + ROW_HEIGHT * len(results) + 34
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" '
        'font-size="13" role="img">',
        "<title>Replicas and their cost, with and without a wait target</title>",
        # A background of its own keeps the chart legible on a dark page.
        f'<rect width="{WIDTH}" height="{height}" fill="#fff"/>',
        *legend(target),
        *course(shown, results[shown]),
        *bars(results, target),
        label(LEFT, height - 12, f"From spate simulate, with pods that take {start:g} s to start.", colour="#666"),
    ]
    return "\n".join([*parts, "</svg>\n"])


def legend(target: float) -> list[str]:
    entries = (
        (LEFT, COLOURS["default"], "spate's defaults"),
        (220, COLOURS["target"], f"spate.sh/target-wait: {target:g}s"),
        (450, WORK_COLOUR, "the work itself"),
    )
    return [rectangle(x, 18, 20, 10, colour) + label(x + 27, 28, text) for x, colour, text in entries]


def course(name: str, result: dict[str, Json]) -> list[str]:
    timeline = result["target"]["timeline"]
    step: float = timeline["step_s"]
    work = [count * result["target"]["item_s"] / step for count in timeline["arrived"]]
    lines = {setting: result[setting]["timeline"]["mean_replicas"] for setting in COLOURS}
    highest = max(*work, *itertools.chain(*lines.values()), 4)
    grid = round_step(highest / 4)
    most: int = math.ceil(highest / grid) * grid
    seconds = step * len(work)

    def x_of(time: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * time / seconds, 1)

    def y_of(value: float) -> float:
        return round(COURSE_TOP + COURSE_HEIGHT * (1 - value / most), 1)

    def outline(values: list[float]) -> str:
        changes = [(i, value) for i, value in enumerate(values) if i == 0 or value != values[i - 1]]
        return f"M{LEFT} {y_of(0)}" + "".join(f"H{x_of(i * step)}V{y_of(value)}" for i, value in changes) + f"H{RIGHT}"

    saving = 1 - result["target"]["cost"] / result["default"]["cost"]
    without, within = (f"{result[setting]['p95_wait_s']:.0f} s" for setting in COLOURS)
    parts = [
        label(LEFT, COURSE_TOP - 34, f"Replicas under the load “{name}”", bold=True),
        label(
            LEFT,
            COURSE_TOP - 16,
            f"With the target: {abs(saving):.0%} {'less' if saving >= 0 else 'more'} replica time, "
            f"and a p95 wait of {within} instead of {without}.",
            colour="#666",
        ),
    ]
    for value in range(0, most + 1, grid):
        parts.append(f'<path d="M{LEFT} {y_of(value)}H{RIGHT}" stroke="#e6e6e6"/>')
        parts.append(label(LEFT - 8, y_of(value) + 4, str(value), "end"))
    unit, unit_name = (3600, "h") if seconds > 4 * 3600 else (60, "min")
    for tick in range(0, int(seconds / unit) + 1, round_step(seconds / unit / 8)):
        parts.append(label(x_of(tick * unit), y_of(0) + 18, f"{tick} {unit_name}", "middle"))
    parts.append(f'<path d="{outline(work)}V{y_of(0)}" fill="{WORK_COLOUR}"/>')
    for setting, values in lines.items():
        parts.append(f'<path d="{outline(values)}" fill="none" stroke="{COLOURS[setting]}" stroke-width="1.6"/>')
    return parts


def bars(results: dict[str, dict[str, Json]], target: float) -> list[str]:
    scale = BARS_WIDTH / max(result[setting]["cost"] for result in results.values() for setting in COLOURS)
    parts = [
        label(LEFT, BARS_TOP - 14, "Replica time over the work, and the p95 wait", bold=True),
        rectangle(BARS_LEFT, BARS_TOP - 2, scale, ROW_HEIGHT * len(results), WORK_COLOUR),
    ]
    for row, (name, result) in enumerate(results.items()):
        top = BARS_TOP + ROW_HEIGHT * row
        parts.append(label(BARS_LEFT - 8, top + 17, name[:16], "end"))
        for y, (setting, colour) in zip((top + 2, top + 15), COLOURS.items(), strict=True):
            variant = result[setting]
            text = f"{variant['cost']:.1f}×, {variant['p95_wait_s']:.0f} s{shortfall(variant, target)}"
            parts.append(rectangle(BARS_LEFT, y, scale * variant["cost"], 10, colour))
            parts.append(label(BARS_LEFT + scale * max(variant["cost"], 1) + 6, y + 9, text, colour=colour, size=12))
    return parts


def shortfall(variant: Json, target: float) -> str:
    """A short bar must not look like a saving if the work was late or lost."""
    faults = {
        "late": variant["p95_wait_s"] > target,
        "interrupted": variant["interrupted"],
        "unfinished": variant["unfinished"],
    }
    found = [name for name, fault in faults.items() if fault]
    return f" ({', '.join(found)})" if found else ""


def round_step(least: float) -> int:
    """The first of 1, 2, 5, 10, 20… that is at least `least`."""
    steps = (factor * 10**power for power in itertools.count() for factor in (1, 2, 5))
    return int(next(step for step in steps if step >= least))


def rectangle(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def label(
    x: float, y: float, text: str, anchor: str = "start", colour: str = "#333", bold: bool = False, size: int = 13
) -> str:
    style = f'text-anchor="{anchor}" fill="{colour}" font-size="{size}"' + (' font-weight="bold"' if bold else "")
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(text, quote=False)}</text>'
