// Formatters and small components, such as badges and tables, that the dashboard's list and detail views share.

import { html } from "./dom.js";

/** @import { Decision } from "./api.js" */

/** @type {Record<string, string[]>} */
const STATES_BY_TONE = {
  good: ["Steady", "AtMinimum"],
  moving: ["Scaling", "Pending", "Starting", "CoolingDown", "Stabilizing", "RateLimited", "Busy", "AwaitingHPA"],
  held: ["AtMaximum", "BelowActivation", "Paused", "Frozen", "Capped", "Scheduled"],
  bad: ["Blind", "Fallback", "Invalid", "NoTarget", "Conflict", "WriteFailed", "MissingTarget"],
};

/**
 * The CSS class that gives a state its colour.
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
  return value === null ? "–" : value.toLocaleString("en", { maximumFractionDigits: 3 });
}

/** @param {number} time */
export function clock(time) {
  return new Date(time).toLocaleTimeString("en-GB");
}

/**
 * @param {?string} time
 * @param {string} now The server's time, because the browser's clock may differ.
 */
export function ago(time, now) {
  if (time === null) return "–";
  const seconds = Math.max(Date.parse(now) - Date.parse(time), 0) / 1000;
  if (seconds < 120) return `${Math.floor(seconds)} s ago`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min ago`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)} h ago` : `${Math.floor(seconds / 86_400)} days ago`;
}

/** @param {Decision} decision */
export function move({ from, to }) {
  return from === to || to === null ? `stays at ${number(from)}` : `${number(from)} → ${number(to)}`;
}

/**
 * @param {string} title
 * @param {...(Node | string)} advice
 */
export function empty(title, ...advice) {
  return html("div", { class: "card empty" }, html("h2", {}, title), html("p", {}, ...advice));
}

/**
 * A link that picks one of several choices.
 * @param {string} href
 * @param {boolean} chosen
 * @param {...(Node | string)} label
 */
export function chip(href, chosen, ...label) {
  return html("a", { class: "chip", href, "aria-current": chosen && "true" }, ...label);
}

/**
 * @param {string} label
 * @param {Record<string, string>} columns The CSS class of each column, by its heading.
 * @param {Element[]} rows
 */
export function table(label, columns, rows) {
  const headings = Object.entries(columns).map(([name, kind]) => html("th", { scope: "col", class: kind }, name));
  const head = html("thead", {}, html("tr", {}, ...headings));
  return html("table", { "aria-label": label }, head, html("tbody", {}, ...rows));
}
