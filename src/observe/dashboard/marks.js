// Draws decisions as marks in a row under the chart. Decisions that would cover one another share one mark.

import { html, svg } from "./dom.js";
import { badge, clock, move, muted, number, toneOf } from "./parts.js";

/** @import { Decision } from "./api.js" */
/** @typedef {{x: number, decisions: Decision[]}} Group One mark's decisions, oldest first. */

const WIDTH = 24;
const MOST_TOLD = 5;

/** @param {Decision} decision */
export function decisionKey(decision) {
  // spate computes `at` from two clocks, so its last digits may differ from one reply to the next.
  return `${Math.floor(Date.parse(decision.at) / 100)} ${decision.state} ${decision.from} ${decision.to}`;
}

/**
 * @param {Decision[]} decisions Oldest first.
 * @param {(time: number) => number} x
 */
export function groupMarks(decisions, x) {
  /** @type {Group[]} */
  const groups = [];
  for (const decision of decisions) {
    const at = x(Date.parse(decision.at));
    const last = groups.at(-1);
    if (last && at - last.x <= WIDTH) last.decisions.push(decision);
    else groups.push({ x: at, decisions: [decision] });
  }
  return groups;
}

/**
 * Trouble comes first, then any other state that holds the count, and then changes of the count.
 * @param {Decision} decision
 */
function rank({ state }) {
  return toneOf(state) === "bad" ? 2 : state === "Scaling" ? 0 : 1;
}

/** @param {Decision[]} decisions */
function foremost(decisions) {
  return decisions.reduce((best, each) => (rank(each) > rank(best) ? each : best));
}

/**
 * A circle for a change of the count, a diamond for a state that holds it, and a triangle for trouble.
 * @param {number} kind As `rank` gives it.
 */
function shape(kind) {
  return kind === 0
    ? svg("circle", { r: 4.5 })
    : svg("path", { d: kind === 1 ? "M0,-6L6,0L0,6L-6,0Z" : "M0,-6L6.5,5.5H-6.5Z" });
}

/**
 * A mark has the shape and colour of its most important decision, and under it their number if there are several.
 * @type {(group: Group, y: number, chosen: boolean) => Element}
 */
export function mark({ x, decisions }, y, chosen) {
  const first = foremost(decisions);
  const several = decisions.length > 1;
  const told = `${clock(Date.parse(first.at))}, ${first.state}, ${move(first)}: ${first.reason}`;
  return svg(
    "g",
    {
      class: `mark ${toneOf(first.state)}${chosen ? " chosen" : ""}`,
      transform: `translate(${x},${y})`,
      tabindex: 0,
      role: "img",
      "aria-label": several ? `${decisions.length} decisions, among them ${told}` : told,
      "data-key": decisionKey(decisions[0]),
    },
    svg("rect", { class: "reach", x: -WIDTH / 2, y: -11, width: WIDTH, height: several ? 33 : 22, rx: 6 }),
    shape(rank(first)),
    several && svg("text", { y: 18, "text-anchor": "middle" }, decisions.length),
  );
}

/**
 * The legend's entries for the shapes that these marks have.
 * @param {Group[]} groups
 */
export function markKeys(groups) {
  const shown = groups.map(({ decisions }) => foremost(decisions));
  return ["count changed", "count held", "trouble began"].map((label, kind) => {
    const example = shown.find((decision) => rank(decision) === kind);
    if (!example) return null;
    const attributes = { class: `shape ${toneOf(example.state)}`, viewBox: "-7 -7 14 14", "aria-hidden": "true" };
    return html("span", {}, svg("svg", attributes, shape(kind)), label);
  });
}

/**
 * The reasons behind a mark.
 * @param {Group} group
 */
export function reasons(group) {
  const told = new Set(group.decisions.toSorted((a, b) => rank(b) - rank(a)).slice(0, MOST_TOLD));
  const lines = group.decisions
    .filter((decision) => told.has(decision))
    .map((each) =>
      html(
        "p",
        {},
        clock(Date.parse(each.at)),
        html("b", {}, move(each)),
        badge(each.state),
        html("span", {}, each.reason),
      ),
    );
  const more = group.decisions.length - told.size;
  return more > 0 ? [...lines, html("p", {}, muted(`and ${number(more)} more, in the table below`))] : lines;
}
