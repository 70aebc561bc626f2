// Shows what an object has cost and how long its items have waited, in the list's cells and in a card.

import { html } from "./dom.js";
import { figureList, muted, period, rough, UNKNOWN } from "./parts.js";

/** @import { Row, Usage } from "./api.js" */

const KEY = "~ marks an estimate from the queue's readings. A dash means not known.";
const wholeNumber = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

/** @param {number} value */
function hours(value) {
  if (value > 0 && value < 0.01) return "<0.01";
  return value >= 100 ? wholeNumber.format(value) : value.toFixed(value === 0 ? 0 : value < 10 ? 2 : 1);
}

/** @param {number} seconds */
function wait(seconds) {
  if (seconds === 0) return "0 s";
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 120) return `${rough(Math.round(seconds * 10) / 10)} s`;
  return seconds < 7200 ? `${rough(Math.round(seconds / 6) / 10)} min` : `${rough(Math.round(seconds / 360) / 10)} h`;
}

/** @type {Record<Exclude<keyof Usage, "seconds" | "estimated">, (value: number) => string>} */
const FORMATS = {
  replicaHours: hours,
  idleReplicaHours: (value) => `${hours(value)} h`,
  idleShare: (value) => `${Math.round(value * 100)}%`,
  items: wholeNumber.format,
  meanWaitSeconds: wait,
  longestWaitSeconds: wait,
};

/**
 * One figure, with "~" in front if it is an estimate.
 * @param {?Usage} usage
 * @param {keyof typeof FORMATS} field
 */
export function usageText(usage, field) {
  const value = usage?.[field] ?? null;
  if (value === null) return UNKNOWN;
  const text = FORMATS[field](value);
  return usage?.estimated.includes(field) ? `~${text.replace("<0.01", "0.00")}` : text;
}

/**
 * The idle replica-hours, by which the list sorts, and their share.
 * @param {?Usage} usage
 */
export function idleCell(usage) {
  const share = usageText(usage, "idleShare");
  return [usageText(usage, "idleReplicaHours"), share !== UNKNOWN && muted(` (${share})`)];
}

/**
 * Says what the figures of these rows cover, and how to read them.
 * @param {Row[]} rows
 */
export function usageCaption(rows) {
  const periods = rows.flatMap(({ usage }) => (usage ? [usage.seconds] : []));
  if (periods.length === 0) return null;
  const [shortest, longest] = [period(Math.min(...periods)), period(Math.max(...periods))];
  const covered = shortest === longest ? longest : `${longest}, or less for newer objects`;
  return html(
    "p",
    { class: "caption" },
    `Replica-hours, idle time and waits are of the last ${covered}. ${KEY} `,
    html("code", {}, "spate advise NAME"),
    " finds better settings.",
  );
}

/** @param {Row} object */
export function usageCard({ usage, kind, namespace, name }) {
  if (!usage) return null;
  const figures = figureList({
    "Replica-hours": usageText(usage, "replicaHours"),
    Idle: html("span", {}, ...idleCell(usage)),
    Items: usageText(usage, "items"),
    "Mean wait": usageText(usage, "meanWaitSeconds"),
    "Longest wait": usageText(usage, "longestWaitSeconds"),
  });
  const title = html("h2", {}, "Cost and waits", muted(` in the last ${period(usage.seconds)}`));
  const prefix = kind === "ScaledJob" ? "scaledjob/" : "";
  const command = html("code", {}, `spate advise ${prefix}${name}${namespace === "default" ? "" : ` -n ${namespace}`}`);
  // Advice needs the traffic of a queue.
  const advice = usage.items === null ? [] : [command, " finds better settings for this traffic."];
  return html(
    "section",
    { class: "card", id: "usage" },
    html("div", { class: "bar" }, title, figures),
    html("p", { class: "caption" }, `${KEY} `, ...advice),
  );
}
