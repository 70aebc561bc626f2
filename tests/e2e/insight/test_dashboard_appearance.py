"""Each view of the dashboard fits its window and can be read, in light and dark."""

import itertools
import re

from support.wait import reaches, until
from support.workers import shell_workload

LONG = "invoices-" + "x" * 50
OVERFLOWING = """[...document.querySelectorAll('body *:not(.unseen, input, svg *)')].filter(e => {
    const box = e.getBoundingClientRect(), outer = e.parentElement.closest('.card, body').getBoundingClientRect();
    const excess = Math.max(box.right - outer.right, outer.left - box.left, e.scrollWidth - e.clientWidth);
    return box.width > 0 && excess > 1;
}).map(e => e.outerHTML.slice(0, 80))"""
# The colour of each text and of what lies behind it, as a canvas paints them.
COLOURS = """[...document.querySelectorAll('body *')].filter(e => e.checkVisibility()
        && [...e.childNodes].some(child => child instanceof Text && child.data.trim())).map(e => {
    let behind = e;
    while (getComputedStyle(behind).backgroundColor === 'rgba(0, 0, 0, 0)') behind = behind.parentElement;
    const canvas = new OffscreenCanvas(1, 1).getContext('2d');
    const [text, ground] = [getComputedStyle(e)[e instanceof SVGElement ? 'fill' : 'color'],
                            getComputedStyle(behind).backgroundColor].map(colour => {
        canvas.fillStyle = colour;
        canvas.fillRect(0, 0, 1, 1);
        return [...canvas.getImageData(0, 0, 1, 1).data].slice(0, 3);
    });
    return [e.textContent, text, ground];
})"""


def luminance(colour):
    """As WCAG 2 defines it."""
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in (c / 255 for c in colour))
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def contrast(*colours):
    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


def test_every_view_fits_and_has_enough_contrast(browser, start, worker, redis):
    redis.call("SET", worker.key(LONG), "not a list")
    redis.set_length(worker.key("mailer"), 12345)
    manifests = worker(LONG) + worker("steady", minReplicaCount=1) + worker("mailer", maxReplicaCount=2)
    manifests[-1]["metadata"]["annotations"] = {"spate.sh/target-wait": "30s", "spate.sh/item-time": "1.5s"}
    manifests += [shell_workload("exit 3", "crashing"), worker("crashing", minReplicaCount=1)[1]]
    browser.open(start([*manifests, shell_workload(name="unscaled", replicas="many" * 20)]).live.url)

    views = {"list": ("", "#mistakes"), "object": ("ScaledObject/default/mailer", "#wait")}
    views["blind"] = (f"ScaledObject/default/{LONG}", "#triggers .failing")
    views["failing"] = ("ScaledObject/default/crashing", "#workers")
    windows = [(360, "dark"), (360, "light"), (1000, "light"), (1200, "light"), (1440, "dark")]
    for (view, (fragment, sign)), (width, scheme) in itertools.product(views.items(), windows):
        browser.go(fragment)
        until(lambda: browser.text(sign), view)  # noqa: B023
        browser.emulate(width, 900, scheme)
        reaches([], lambda: browser.evaluate(OVERFLOWING))
        assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert (int(re.search(r"\d+", browser.style("body", "backgroundColor"))[0]) < 50) == (scheme == "dark")
        assert [words for words, *colours in browser.evaluate(COLOURS) if contrast(*colours) < 4.5] == []
        browser.screenshot(f"{view}-{width}-{scheme}")

    browser.emulate(60, 900, "light")
    until(lambda: browser.boxes("#chart")[0]["width"] < 200, "chart in a window that is narrower than its margins")
    assert browser.errors() == []
