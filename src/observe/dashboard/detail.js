// The dashboard's page for one object: its figures, explanation, workers, triggers, chart, cost and decisions.

import { get } from "./api.js";
import { chart } from "./chart.js";
import { html } from "./dom.js";
import { decisionKey } from "./marks.js";
import { ago, badge, chip, clock, figureList, link, move, muted, number, rough, sentences, UNKNOWN } from "./parts.js";
import { usageCard } from "./usage.js";

/** @import { Decision, Detail, History } from "./api.js" */
/** @import { Draw, Surroundings } from "./main.js" */

const SPANS = { "5 min": "5", "30 min": "30", "3 h": "180", All: "" };
const FIRST_DECISIONS = 50;

/**
 * @param {string} path The object's kind, namespace and name, separated by slashes.
 * @returns {Promise<Draw>}
 */
export async function loadDetail(path) {
  /** @type {[Detail, History]} */
  const [object, history] = await Promise.all([get(`objects/${path}`), get(`objects/${path}/history`)]);
  return (surroundings) => {
    const { query, pointer, cardWidth, lastList } = surroundings;
    const minutes = query.get("minutes") ?? "";
    const spans = Object.entries(SPANS).map(([label, value]) =>
      chip(link(path, query, { minutes: value }), value === minutes, label),
    );
    const choices = html("nav", { class: "chips", "aria-label": "Span" }, ...spans);
    const title = html("div", { class: "bar" }, html("h2", {}, "History"), choices);
    const { elements, chosen } = chart(object, history, Number(minutes) * 60_000, pointer, cardWidth);
    return [
      heading(object, lastList),
      html(
        "div",
        { class: "columns", id: "now" },
        explanation(object),
        html("div", { class: "stack" }, workers(object), triggers(object)),
      ),
      html("section", { class: "card", id: "history" }, title, ...elements),
      waitTarget(object),
      usageCard(object),
      ...decisions(history, chosen, path, surroundings),
    ];
  };
}

/**
 * @param {Detail} object
 * @param {string} lastList The link back.
 */
function heading(object, lastList) {
  const figures = {
    Reading: object.reading?.valueText ?? UNKNOWN,
    Target: object.reading?.targetText ?? UNKNOWN,
    Wanted: number(object.wanted),
    Current: number(object.current),
    Ready: number(object.ready),
    Bounds: object.max === null ? `${object.min} or more` : `${object.min}–${object.max}`,
  };
  const title = html("h1", {}, html("span", {}, muted(`${object.namespace}/`), object.name), badge(object.state));
  const back = html("a", { href: lastList, "aria-keyshortcuts": "Escape" }, "← Objects");
  const subtitle = html(
    "p",
    { class: "muted" },
    back,
    " · ",
    object.scales ? `${object.kind} for ${object.scales}` : object.kind,
  );
  return html("div", { class: "bar", id: "heading" }, html("div", {}, title, subtitle), figureList(figures));
}

/** @param {Detail} object */
function explanation({ explanation: told, trouble }) {
  /** @type {(title: string, texts: (Element | string)[]) => Element[]} */
  const part = (title, texts) => (texts.length > 0 ? [html("h2", {}, title), sentences(texts)] : []);
  return html(
    "section",
    { class: trouble ? "card trouble" : "card", id: "explanation" },
    html("p", { class: "summary" }, told.summary),
    ...part("Why", told.why),
    ...part("Next", told.next.map(withCommands)),
  );
}

/**
 * spate's advice has commands between backticks.
 * @param {string} text
 */
function withCommands(text) {
  const pieces = text.split(/`([^`]+)`/).map((piece, index) => (index % 2 === 1 ? html("code", {}, piece) : piece));
  return html("span", {}, ...pieces);
}

/** @param {Detail} object */
function triggers(object) {
  const items = object.triggers.map(({ type, name, source, text, error }) =>
    html(
      "li",
      { class: error ? "failing" : "" },
      html("b", {}, name ? `${name} (${type})` : type),
      source ? html("p", { class: "source" }, source) : null,
      html("p", {}, text),
    ),
  );
  return html(
    "section",
    { class: "card", id: "triggers" },
    html("h2", {}, "Triggers"),
    html("ul", { class: "entries" }, ...items),
  );
}

/**
 * The card of an object whose workers fail or drain, or nothing.
 * @param {Detail} object
 */
function workers({ kind, health, explanation: told }) {
  const { failing = 0, killed = 0, draining = 0 } = health ?? {};
  if (told.workers.length === 0 && failing + killed + draining === 0) return null;
  const counts = Object.entries({ failing, killed, draining }).filter(([, count]) => count > 0);
  const summary = counts.map(([name, count]) => `${number(count)} ${name}`).join(", ");
  return html(
    "section",
    { class: failing + killed > 0 ? "card trouble" : "card", id: "workers" },
    html("h2", {}, kind === "ScaledJob" ? "Jobs " : "Workers ", muted(summary)),
    sentences(told.workers),
  );
}

/**
 * The card of an object that has a wait target, or nothing.
 * @param {Detail} object
 */
function waitTarget({ wait, explanation: told }) {
  if (!wait) return null;
  const seconds = (/** @type {?number} */ value) => (value === null ? UNKNOWN : `${rough(value)} s`);
  const figures = figureList({
    Target: seconds(wait.targetSeconds),
    Expected: seconds(wait.expectedSeconds),
    Arrivals: `${rough(wait.arrivalsPerSecond)}/s`,
    "Item time": seconds(wait.itemSeconds),
    "At once": rough(wait.itemsAtOnce),
    "Start time": seconds(wait.startSeconds),
    Needed: number(wait.needed),
  });
  const title = html("div", { class: "bar" }, html("h2", {}, "Wait target"), figures);
  return html("section", { class: "card", id: "wait" }, title, sentences(told.wait));
}

/**
 * The table of decisions, newest first, and the link that shows the older ones too.
 * @type {(history: History, chosen: Decision[], path: string, surroundings: Surroundings) => Element[]}
 */
function decisions({ decisions: all, now }, chosen, path, { query }) {
  if (all.length === 0) return [html("p", { class: "card muted" }, "No decision has changed or held the count yet.")];
  const showsAll = query.get("decisions") === "all";
  const rows = (showsAll ? all : all.slice(-FIRST_DECISIONS)).map((decision) =>
    html(
      "tr",
      { "data-key": decisionKey(decision), class: chosen.includes(decision) && "chosen" },
      html("td", { class: "tight" }, clock(Date.parse(decision.at))),
      html("td", { class: "tight muted age" }, ago(decision.at, now)),
      html("td", { class: "tight" }, html("b", {}, move(decision))),
      html("td", { class: "tight" }, badge(decision.state)),
      html("td", { class: "reason" }, decision.reason),
    ),
  );
  const headings = ["Time", "Age", "Decision", "State", "Reason"].map((title) => html("th", { scope: "col" }, title));
  const table = html(
    "table",
    { "aria-label": "Decisions, newest first" },
    html("thead", {}, html("tr", {}, ...headings)),
    html("tbody", {}, ...rows.reverse()),
  );
  const card = html("div", { class: "card flush", id: "decisions" }, table);
  if (all.length <= FIRST_DECISIONS) return [card];
  const count = muted(`${number(rows.length)} of ${number(all.length)} decisions`);
  const toggle = chip(
    link(path, query, { decisions: showsAll ? "" : "all" }),
    false,
    showsAll ? "Show fewer" : "Show all",
  );
  return [card, html("nav", { id: "pager", "aria-label": "Decisions" }, count, toggle)];
}
