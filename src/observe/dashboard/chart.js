// Draws an object's history as an SVG chart: load, replicas and decisions, on one time axis. Every point is drawn,
// however short it lasts, so no peak is lost at any span.

import { html, svg } from "./dom.js";
import { decisionKey, groupMarks, mark, markKeys, reasons } from "./marks.js";
import { clock, muted, number } from "./parts.js";

/** @import { Decision, Detail, History, Point } from "./api.js" */
/** @import { Group } from "./marks.js" */

/**
 * @typedef {object} Pointer What the user points at, or has focused.
 * @property {?number} x A place in the chart.
 * @property {?string} mark The key of a mark's first decision.
 * @property {?string} decision The key of a row in the table of decisions.
 *
 * @typedef {{at: number, until: number, point: Point}} Stretch A point, and the range of x over which it applies.
 * @typedef {{top: number, bottom: number, ticks: number[], y: (value: number) => number}} Panel
 */

const [LOAD, WANTED, CURRENT, READY] = [1, 2, 3, 4];
const LEFT = 40;
const RIGHT = 12;
const TIME_AXIS = 312;
const MARKS = 334;
const HEIGHT = 358;
// The pointer picks up a peak from this many pixels away.
const REACH = 3;
const SHORTEST_SPAN_MS = 30_000;
// A point takes the values of the 2 s that follow it, so it may be that much older than the decision that it shows.
const POINT_LEAD_MS = 2100;
const TICK_SECONDS = [5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 10_800, 21_600, 43_200, 86_400];
const HINT = "Point at the chart for its values, and at a mark for its reason. Tab also reaches the marks.";
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/**
 * Returns the chart's elements, and the decisions of the mark that the user points at.
 * @param {Detail} object
 * @param {History} history
 * @param {number} span In milliseconds; 0 for the whole history.
 * @param {Pointer} pointer
 * @param {number} room The width in pixels.
 * @returns {{elements: Element[], chosen: Decision[]}}
 */
export function chart(object, history, span, pointer, room) {
  if (history.points.length === 0)
    return { elements: [html("p", {}, muted("Nothing has been read yet."))], chosen: [] };
  const width = Math.max(room, 2 * (LEFT + RIGHT));
  const end = Date.parse(history.now);
  const start = end - (span > 0 ? span : Math.max(end - history.points[0][0], SHORTEST_SPAN_MS) * 1.02);
  const right = width - RIGHT;
  const x = (/** @type {number} */ time) => LEFT + (Math.max(time - start, 0) / (end - start)) * (right - LEFT);
  const stretches = history.points
    .map((point, index) => ({ at: x(point[0]), until: x(history.points[index + 1]?.[0] ?? end), point }))
    .filter(({ until }) => until > LEFT);
  const peaks = highest(stretches);
  const load = panel(24, 120, peaks[LOAD] ?? 0, 0);
  // Limit the axis, because a demand far above the maximum would flatten the other lines.
  const wanted = Math.min(peaks[WANTED] ?? 0, 1.5 * (object.max ?? Number.POSITIVE_INFINITY));
  const replicas = panel(156, 292, Math.max(peaks[CURRENT] ?? 0, peaks[READY] ?? 0, wanted), 1);
  const isCutOff = (peaks[WANTED] ?? 0) > (replicas.ticks.at(-1) ?? 0);
  const groups = groupMarks(
    history.decisions.filter(({ at }) => Date.parse(at) >= start),
    x,
  );
  const holding = (/** @type {?string} */ key) =>
    groups.find(({ decisions }) => decisions.some((each) => decisionKey(each) === key));
  const chosen = pointer.mark === null ? undefined : holding(pointer.mark);
  const lit = chosen ?? (pointer.decision === null ? undefined : holding(pointer.decision));
  const pointed = stretches.filter(
    ({ at, until }) => !lit && pointer.x !== null && at - REACH <= pointer.x && pointer.x <= until + REACH,
  );
  const cursor = lit?.x ?? (pointed.length > 0 ? pointer.x : null);
  const gaps = gapsOf(stretches, object, history.decisions, x);
  const counted = object.kind === "ScaledJob" ? "Jobs" : "Replicas";
  const picture = svg(
    "svg",
    { id: "chart", width, height: HEIGHT, role: "group", "aria-label": `Load and ${counted.toLowerCase()} over time` },
    axis(load, right, history.loadUnit === "reading" ? "Load" : "Load ÷ target", peakText(peaks[LOAD])),
    axis(replicas, right, counted, peakText(peaks[CURRENT]) + (isCutOff ? `, wanted ${number(peaks[WANTED])} ↑` : "")),
    timeAxis(start, end, x, width),
    svg("path", { class: "unread", d: boxes(gaps.unread, load) }),
    svg("path", { class: "blind", d: boxes(gaps.blind, load) }),
    svg("path", { class: "area load", d: area(stretches, LOAD, load) }),
    svg("path", { class: "line load", d: line(stretches, LOAD, load) }),
    svg("path", { class: "area ready", d: area(stretches, READY, replicas) }),
    svg("path", { class: "line wanted", d: line(stretches, WANTED, replicas) }),
    svg("path", { class: "line current", d: line(stretches, CURRENT, replicas) }),
    svg("path", { class: "cursor", d: cursor ? `M${cursor},${load.top}V${replicas.bottom}` : "" }),
    svg("g", { id: "marks" }, ...groups.map((group) => mark(group, MARKS, group === lit))),
  );
  const time = start + (((pointer.x ?? 0) - LEFT) / (right - LEFT)) * (end - start);
  const told = chosen
    ? reasons(chosen)
    : [pointed.length > 0 ? valuesAt(highest(pointed), time) : html("p", {}, muted(HINT))];
  return {
    elements: [picture, legend(gaps, groups), html("div", { id: "readout" }, ...told)],
    chosen: chosen?.decisions ?? [],
  };
}

/**
 * The highest value of each column, or null where it has none.
 * @param {Stretch[]} stretches
 */
function highest(stretches) {
  return [0, LOAD, WANTED, CURRENT, READY].map((column) => {
    const values = stretches.flatMap(({ point }) => point[column] ?? []);
    return values.length > 0 ? Math.max(...values) : null;
  });
}

/** @param {?number} peak */
function peakText(peak) {
  return peak === null ? "" : `peak ${number(peak)}`;
}

/**
 * @param {number} top
 * @param {number} bottom
 * @param {number} most
 * @param {number} smallestStep
 * @returns {Panel}
 */
function panel(top, bottom, most, smallestStep) {
  const rough = Math.max((most || 1) / 4, smallestStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const steps = Math.ceil((most || 1) / step);
  const ticks = Array.from({ length: steps + 1 }, (_, index) => index * step);
  return { top, bottom, ticks, y: (value) => bottom - Math.min(value / (steps * step), 1) * (bottom - top) };
}

/** @type {(panel: Panel, right: number, title: string, peak: string) => Element} */
function axis({ top, ticks, y }, right, title, peak) {
  return svg(
    "g",
    {},
    svg(
      "text",
      { x: LEFT, y: top - 10 },
      svg("tspan", { class: "title" }, title),
      svg("tspan", { class: "peak", dx: 10 }, peak),
    ),
    svg("path", { class: "grid", d: ticks.map((tick) => `M${LEFT},${y(tick)}H${right}`).join("") }),
    ...ticks.map((tick) => svg("text", { x: LEFT - 8, y: y(tick) + 4, "text-anchor": "end" }, compact.format(tick))),
  );
}

/**
 * @param {number} start
 * @param {number} end
 * @param {(time: number) => number} x
 * @param {number} width
 */
function timeAxis(start, end, x, width) {
  const rough = (end - start) / 1000 / (width / 110);
  const step = 1000 * (TICK_SECONDS.find((seconds) => seconds >= rough) ?? Math.ceil(rough / 86_400) * 86_400);
  const labels = [];
  for (let time = Math.ceil(start / step) * step; time <= end && x(time) < width - 30; time += step) {
    const day =
      end - start > 86_400_000 ? new Date(time).toLocaleDateString("en-GB", { day: "numeric", month: "short" }) : "";
    const text = step < 60_000 ? clock(time) : `${day} ${clock(time).slice(0, 5)}`;
    labels.push(svg("text", { x: x(time), y: TIME_AXIS, "text-anchor": "middle" }, text));
  }
  return svg("g", {}, ...labels);
}

/** @type {(stretches: Stretch[], column: number, panel: Panel) => string} */
function line(stretches, column, { y }) {
  const steps = stretches.map(({ at, until, point }, index) => {
    const value = point[column];
    if (value === null) return "";
    const joined = index > 0 && stretches[index - 1].point[column] !== null;
    return `${joined ? "L" : "M"}${at},${y(value)}H${until}`;
  });
  return steps.join("");
}

/** @type {(stretches: Stretch[], column: number, panel: Panel) => string} */
function area(stretches, column, { y, bottom }) {
  const steps = stretches.map(({ until, point }) => `V${y(point[column] ?? 0)}H${until}`);
  return stretches.length > 0 ? `M${stretches[0].at},${bottom}${steps.join("")}V${bottom}Z` : "";
}

/** @typedef {{blind: number[][], unread: number[][]}} Gaps Ranges of x. */

/**
 * Divides the times without a load into those when reads failed, and those when spate did not read, as in a pause.
 * The decisions tell which state began when.
 * @type {(stretches: Stretch[], object: Detail, decisions: Decision[], x: (time: number) => number) => Gaps}
 */
function gapsOf(stretches, object, decisions, x) {
  const starts = decisions
    .filter(({ state }) => state !== "Scaling")
    .map(({ at, state }) => ({ time: Date.parse(at), state }));
  /** @type {Gaps} */
  const gaps = { blind: [], unread: [] };
  for (const { at, until, point } of stretches.filter(({ point }) => point[LOAD] === null)) {
    const within = starts.filter(({ time }) => time >= point[0] && x(time) < until);
    const first =
      within[0]?.time < point[0] + POINT_LEAD_MS ? within.shift() : starts.findLast(({ time }) => time < point[0]);
    const states = [(first ?? object).state, ...within.map(({ state }) => state)];
    const edges = [at, ...within.map(({ time }) => x(time)), until];
    states.forEach((state, index) => {
      const kind = state === "Blind" || state === "Fallback" ? "blind" : "unread";
      if (edges[index] < edges[index + 1]) gaps[kind].push([edges[index], edges[index + 1]]);
    });
  }
  return gaps;
}

/** @type {(ranges: number[][], panel: Panel) => string} */
function boxes(ranges, { top, bottom }) {
  return ranges.map(([from, to]) => `M${from},${top}H${Math.max(to, from + 2)}V${bottom}H${from}Z`).join("");
}

/** @type {(gaps: Gaps, groups: Group[]) => Element} */
function legend({ blind, unread }, groups) {
  /** @type {(kind: string, label: string) => Element} */
  const key = (kind, label) => html("span", {}, html("i", { class: `key ${kind}` }), label);
  return html(
    "p",
    { id: "legend" },
    ...["load", "wanted", "current", "ready"].map((name) => key(name, name)),
    blind.length > 0 && key("blind", "reads failed"),
    unread.length > 0 && key("unread", "not read"),
    ...markKeys(groups),
  );
}

/** @type {(values: (number | null)[], time: number) => Element} */
function valuesAt(values, time) {
  const series = ["load", "wanted", "current", "ready"].map((name, index) =>
    html("span", {}, `${name} `, html("b", {}, number(values[index + 1]))),
  );
  return html("p", {}, clock(time), ...series);
}
