// The dashboard's page for one object: its figures, explanation, triggers, chart and recent decisions.

import { get } from "./api.js";
import { chart, decisionKey } from "./chart.js";
import { html } from "./dom.js";
import { ago, badge, chip, clock, move, muted, number, table } from "./parts.js";

/** @import { Detail, History } from "./api.js" */
/** @import { Pointer } from "./chart.js" */

const SPANS = { "5 min": "5", "30 min": "30", "3 h": "180", All: "" };
const CARD_PADDING = 42;

/**
 * @param {string} path The object's kind, namespace and name, separated by slashes.
 * @param {URLSearchParams} query
 */
export async function loadDetail(path, query) {
  /** @type {[Detail, History]} */
  const [object, history] = await Promise.all([get(`objects/${path}`), get(`objects/${path}/history`)]);
  const minutes = query.get("minutes") ?? "";
  /** @type {(pointer: Pointer, width: number) => Element[]} */
  return (pointer, width) => {
    document.title = `${object.namespace}/${object.name} · spate`;
    const spans = Object.entries(SPANS).map(([label, value]) =>
      chip(value ? `#/${path}?minutes=${value}` : `#/${path}`, value === minutes, label),
    );
    const choices = html("nav", { class: "chips", "aria-label": "Span" }, ...spans);
    const title = html("div", { class: "bar" }, html("h2", {}, "History"), choices);
    const picture = chart(object, history, Number(minutes) * 60_000, pointer, width - CARD_PADDING);
    return [
      heading(object),
      html("div", { class: "columns" }, explanation(object), triggers(object)),
      ...waitTarget(object),
      html("section", { class: "card" }, title, ...picture),
      decisions(history, pointer),
    ];
  };
}

/** @param {Detail} object */
function heading(object) {
  const figures = {
    Reading: object.reading?.valueText ?? "–",
    Target: object.reading?.targetText ?? "–",
    Wanted: number(object.wanted),
    Current: number(object.current),
    Ready: number(object.ready),
    Bounds: object.max === null ? `from ${object.min}` : `${object.min}–${object.max}`,
  };
  const title = html("h1", {}, muted(`${object.namespace}/`), object.name, badge(object.state));
  const subtitle = html("p", { class: "muted" }, object.scales ? `${object.kind} for ${object.scales}` : object.kind);
  return html("div", { class: "bar heading" }, html("div", {}, title, subtitle), figureList(figures));
}

/** @param {Record<string, string>} figures */
function figureList(figures) {
  const terms = Object.entries(figures).map(([name, value]) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, value)),
  );
  return html("dl", {}, ...terms);
}

/**
 * The card of an object that has a wait target, or nothing.
 * @param {Detail} object
 */
function waitTarget({ wait, explanation: told }) {
  if (!wait) return [];
  const rough = (/** @type {number} */ value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
  const seconds = (/** @type {?number} */ value) => (value === null ? "–" : `${rough(value)} s`);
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
  const sentences = html("ul", {}, ...told.wait.map((text) => html("li", {}, text)));
  return [html("section", { class: "card", id: "wait" }, title, sentences)];
}

/** @param {Detail} object */
function explanation({ explanation: told, trouble }) {
  /** @type {(title: string, sentences: string[]) => Element[]} */
  const part = (title, sentences) =>
    sentences.length > 0
      ? [html("h2", {}, title), html("ul", {}, ...sentences.map((text) => html("li", {}, text)))]
      : [];
  return html(
    "section",
    { class: trouble ? "card trouble" : "card", id: "explanation" },
    html("p", { class: "summary" }, told.summary),
    ...part("Why", told.why),
    ...part("Next", told.next),
  );
}

/** @param {Detail} object */
function triggers(object) {
  const items = object.triggers.map(({ type, name, text, error }) => {
    const label = html("b", {}, name ? `${name} (${type})` : type);
    return html("li", { class: error ? "failing" : "" }, label, html("p", {}, text));
  });
  return html("section", { class: "card" }, html("h2", {}, "Triggers"), html("ul", { class: "triggers" }, ...items));
}

/**
 * @param {History} history
 * @param {Pointer} pointer
 */
function decisions(history, pointer) {
  const rows = history.decisions.map((decision) => {
    const key = decisionKey(decision);
    return html(
      "tr",
      { "data-key": key, "data-decision": key, class: key === pointer.decision ? "chosen" : "" },
      html("td", { class: "tight" }, clock(Date.parse(decision.at))),
      html("td", { class: "tight muted wide" }, ago(decision.at, history.now)),
      html("td", { class: "tight" }, html("b", {}, move(decision))),
      html("td", { class: "tight wide" }, badge(decision.state)),
      html("td", {}, decision.reason),
    );
  });
  if (rows.length === 0) return html("p", { class: "card muted" }, "No decision has changed or held the count yet.");
  const columns = { Time: "", Age: "wide", Decision: "", State: "wide", Reason: "" };
  return html("div", { class: "card flush" }, table("Decisions, newest first", columns, rows.reverse()));
}
