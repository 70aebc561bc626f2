"""How `spate simulate` reads traces, and what its table and chart show."""

import json
import re

import pytest

from support.browser import open_browser
from support.manifests import as_yaml, keda_object

TRIGGER = {"type": "redis", "metadata": {"address": "127.0.0.1:1", "listName": "jobs"}}
NEVER_WAKES = "activationListLength=1000"

RECORDING = """# Traffic of ScaledObject default/worker
# note: The items are estimated from the queue's length.
time,items
2027-01-04T08:00:00.000Z,0
2027-01-04T08:03:10.400Z,12.5
2027-01-04T08:03:10.500Z,0
2027-01-04T09:59:59.900Z,7.5
2027-01-04T10:00:00.000Z,0
"""


@pytest.fixture
def simulate(spate, bed):
    bed.write(
        "app.yaml",
        as_yaml(keda_object("ScaledObject", "app", {"scaleTargetRef": {"name": "app"}, "triggers": [TRIGGER]})),
    )

    def call(*flags, trace=None):
        if trace is not None:
            bed.write("load.csv", trace)
            flags += ("--load=load.csv", "--runs=1", "--pace=fast")
        return spate.call("simulate", "app.yaml", *flags)

    return call


def report(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    ("trace", "total", "reading"),
    [
        ("date,items\n20270104,5\n20270105,0\n", "5 items over 24.0 h", '"date" as dates'),
        ("time,rpm\n0,30\n600,0\n", "300 items over 10 min", '"rpm" as a rate per minute'),
        ("time,RequestsPerSecond\n0,2\n60,0\n", "120 items over 60 s", "as a rate per second"),
        ("week,items\n1,5\n2,0\n", "5 items over 168.0 h", '"week" as weeks'),
    ],
)
def test_what_is_certain_is_read_and_said(simulate, trace, total, reading):
    lines = simulate("--duration=1s", trace=trace).stdout.splitlines()
    assert total in lines[0]
    assert reading in lines[1]


@pytest.mark.parametrize(
    ("trace", "column", "flag", "total"),
    [
        ("time,items\n20270104,5\n20270105,0\n", '"time"', "--time-format ymd", "5 items over 24.0 h"),
        ("time,duration\n0,250\n30,310\n", '"duration"', "--values rows", "2 items over 30 s"),
        ("time,items\n0,1,200\n60,0\n", '"items"', "--decimal point", "1,200 items over 60 s"),
        ("time,jobs_total\n0,900\n60,950\n", '"jobs_total"', "--values total", "50 items over 60 s"),
    ],
)
def test_what_is_uncertain_names_the_column_and_a_flag_that_works(simulate, trace, column, flag, total):
    refused = simulate(trace=trace)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert re.search(rf"load\.csv:\d: .*{column}.*{flag}", refused.stderr)
    assert total in simulate(*flag.split(), "--duration=1s", trace=trace).stdout


def test_a_recording_keeps_its_bursts_and_its_notes(simulate):
    [variant] = report(simulate("--timeline", "-o", "json", trace=RECORDING))["variants"]
    assert [count for count in variant["timeline"]["arrived"] if count] == [13, 7]
    table = simulate(trace=RECORDING).stdout
    assert "20 items over 2.0 h" in table
    assert "The items are estimated from the queue's length." in table


def test_a_recording_with_no_traffic_is_refused(simulate):
    result = simulate(trace=re.sub(r",[\d.]+\n", ",0\n", RECORDING))
    assert result.returncode == 1
    assert "no item arrives" in result.stderr


def test_a_variant_that_finishes_nothing_has_the_worst_waits(simulate):
    flags = (f"--set={NEVER_WAKES}", "--runs=1")
    written, stuck, keda = report(simulate(*flags, "-o", "json"))["variants"]
    for figure in ("mean_wait_s", "p95_wait_s", "longest_wait_s"):
        assert stuck[figure] > max(written[figure], keda[figure])
    assert [row["waits_are_lower_bounds"] for row in (written, stuck, keda)] == [False, True, False]
    table = simulate(*flags).stdout
    assert re.search(rf"^{NEVER_WAKES} +≥ \d", table, re.MULTILINE)
    assert f'Warning: "{NEVER_WAKES}" finishes no item.' in table


@pytest.fixture
def open_chart(simulate, bed):
    """Returns a function that opens the chart of a run in the browser, and returns the browser and the figures."""
    with open_browser(bed) as browser:

        def call(*flags):
            figures = report(simulate(*flags, "--chart=chart.html", "-o", "json"))
            browser.driver.get((bed.dir / "chart.html").as_uri())
            return browser, figures

        yield call


def drawn_costs(browser, seconds):
    """The area under each line of the replicas, by the labels of the panel's own axis."""
    panel = '.plot[aria-label="Replicas"]'
    top = float(browser.texts(f'{panel} .tick[text-anchor="end"]')[-1])
    outlines = browser.evaluate(f"[...document.querySelectorAll('{panel} .line')].map(e => e.getAttribute('d'))")
    costs = []
    for outline in reversed(outlines):
        x, y, area = 0.0, 100.0, 0.0
        for command, number in re.findall(r"([HV])([^HV]+)", outline):
            if command == "H":
                area, x = area + (float(number) - x) * (100 - y), float(number)
            else:
                y = float(number)
        costs.append(area / 100 / 100 * top * seconds)
    return costs


@pytest.mark.optimized
def test_the_area_under_a_line_is_the_cost_in_the_table(open_chart):
    for flags, shows_peaks in (
        (["--load=day", "--set=cooldownPeriod=5,maxReplicaCount=20"], True),
        (["--load=waves"], True),
        (["--load=long", "--grace=2m", "--set=listLength=1,cooldownPeriod=10", "--runs=1"], False),
        (["--duration=1100ms", "--pace=fast"], False),
    ):
        browser, figures = open_chart(*flags)
        costs = [variant["replica_s"] for variant in figures["variants"]]
        assert drawn_costs(browser, figures["duration_s"]) == pytest.approx(costs, rel=0.002), flags
        assert ("Peak replicas" in browser.text("h2")) == shows_peaks, flags


@pytest.mark.optimized
def test_24_variants_can_be_told_apart_on_any_screen(open_chart):
    settings = [f"--set=maxReplicaCount={count}" for count in range(4, 25)]
    browser, _ = open_chart(*settings, f"--set={NEVER_WAKES}", "--runs=1")
    panel = '.plot[aria-label="Replicas"]'
    styles = f"[...document.querySelectorAll('{panel} .line')].map(e => getComputedStyle(e))"
    assert browser.texts(f"{panel} .number") == [str(number) for number in range(1, 25)]
    assert browser.texts("tr.v22 .warning") == browser.texts("td .warning") == ["finishes no item"]
    for width, scheme in ((1120, "light"), (360, "dark")):
        browser.emulate(width, 900, scheme)
        assert len(set(browser.evaluate(f"{styles}.map(style => style.stroke + style.strokeDasharray)"))) == 24
        assert browser.evaluate("document.documentElement.scrollWidth") <= width
        assert browser.evaluate("document.querySelector('td:last-child').getBoundingClientRect().right") <= width
        assert browser.evaluate("document.querySelector('.tick').getBoundingClientRect().height") >= 12
    browser.driver.find_element("css selector", "tr.v6 td").click()
    assert browser.evaluate(f"{styles}.map(style => style.opacity)").count("1") == 1
