// Formatters and small components, such as badges and cards, that the dashboard's list and detail views share.

import { html } from "./dom.js";

/** @import { Decision } from "./api.js" */
/** @import { Child } from "./dom.js" */

export const UNKNOWN = "–";

/** @type {Record<string, string[]>} */
const STATES_BY_TONE = {
  good: ["Steady", "AtMinimum"],
  moving: [
    "Scaling",
    "Pending",
    "Starting",
    "CoolingDown",
    "Stabilizing",
    "RateLimited",
    "Busy",
    "AwaitingHPA",
    "Draining",
  ],
  held: ["AtMaximum", "BelowActivation", "Frozen", "Capped", "Scheduled"],
  bad: [
    "Blind",
    "Fallback",
    "Invalid",
    "NoTarget",
    "Conflict",
    "WriteFailed",
    "MissingTarget",
    "EditRefused",
    "Failing",
    "Killed",
    "GatewayError",
  ],
};

// A formatter is slow to make, and a page formats thousands of values.
const decimal = new Intl.NumberFormat("en", { maximumFractionDigits: 3 });
const significant = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const timeOfDay = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });

/**
 * The CSS class that gives a state its colour. It is "bad" for exactly the states that need mending.
 * @param {string} state
 */
export function toneOf(state) {
  return Object.keys(STATES_BY_TONE).find((tone) => STATES_BY_TONE[tone].includes(state)) ?? "quiet";
}

/** @param {string} state */
export function badge(state) {
  return html("span", { class: `badge ${toneOf(state)}` }, state);
}

/** @param {string} text */
export function muted(text) {
  return html("span", { class: "muted" }, text);
}

/** @param {?number} value */
export function number(value) {
  return value === null ? UNKNOWN : decimal.format(value);
}

/**
 * To three significant digits.
 * @param {number} value
 */
export function rough(value) {
  return significant.format(value);
}

/** @param {number} time */
export function clock(time) {
  return timeOfDay.format(time);
}

/**
 * In whole numbers of one unit.
 * @param {number} seconds
 */
export function period(seconds) {
  if (seconds < 120) return `${Math.floor(seconds)} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86_400)} days`;
}

/**
 * @param {?string} time
 * @param {string} now The server's time, because the browser's clock may differ.
 */
export function ago(time, now) {
  return time === null ? UNKNOWN : `${period(Math.max(Date.parse(now) - Date.parse(time), 0) / 1000)} ago`;
}

/** @param {Decision} decision */
export function move({ from, to }) {
  if (from === null && to === null) return UNKNOWN;
  return from === to || to === null ? `stays at ${number(from)}` : `${number(from)} → ${number(to)}`;
}

/**
 * @param {string} title
 * @param {...Child} advice
 */
export function empty(title, ...advice) {
  return html("div", { class: "card empty" }, html("h2", {}, title), html("p", {}, ...advice));
}

/**
 * A link to a view, with some of its parameters changed.
 * @param {string} path An object's kind, namespace and name, separated by slashes. Empty for the list.
 * @param {URLSearchParams} query
 * @param {Record<string, string>} changes An empty value removes the parameter.
 */
export function link(path, query, changes) {
  const kept = Object.entries({ ...Object.fromEntries(query), ...changes }).filter(([, value]) => value !== "");
  return kept.length > 0 ? `#/${path}?${new URLSearchParams(kept)}` : `#/${path}`;
}

/**
 * A link that picks one of several choices.
 * @param {string} href
 * @param {boolean} chosen
 * @param {...Child} label
 */
export function chip(href, chosen, ...label) {
  return html("a", { class: "chip", href, "aria-current": chosen && "true" }, ...label);
}

/** @param {Record<string, Child>} figures The value of each, by its name. */
export function figureList(figures) {
  const terms = Object.entries(figures).map(([name, value]) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, value)),
  );
  return html("dl", {}, ...terms);
}

/** @param {Child[]} texts */
export function sentences(texts) {
  return html("ul", { class: "sentences" }, ...texts.map((text) => html("li", {}, text)));
}
