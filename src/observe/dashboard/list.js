// The dashboard's list of all objects, a page at a time. The server filters, sorts and pages the list, so the browser's
// work does not grow with the number of objects.

import { get } from "./api.js";
import { html, svg } from "./dom.js";
import { mistakesCard } from "./mistakes.js";
import { ago, badge, chip, empty, link, muted, number, toneOf, UNKNOWN } from "./parts.js";
import { idleCell, usageCaption, usageText } from "./usage.js";

/** @import { Page, Row } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @import { Draw } from "./main.js" */

const PAGE_SIZE = 100;
const GAUGE_WIDTH = 48;

/**
 * `kind` is the CSS class, and `sort` is the value of the API's parameter that sorts by the column.
 * @type {{title: string, kind: string, sort?: string, cell: (row: Row, now: string) => Child[]}[]}
 */
const COLUMNS = [
  { title: "Object", kind: "object", sort: "name", cell: nameCell },
  { title: "State", kind: "state", cell: (row) => [badge(row.state)] },
  { title: "Reading", kind: "figure reading", cell: (row) => [row.reading?.valueText ?? UNKNOWN] },
  { title: "Target", kind: "figure target wide", cell: (row) => [row.reading?.targetText ?? UNKNOWN] },
  { title: "Current", kind: "figure count", cell: (row) => [number(row.current)] },
  { title: "Wanted", kind: "figure count", cell: (row) => [number(row.wanted)] },
  { title: "Of maximum", kind: "maximum widest", cell: gaugeCell },
  { title: "Last change", kind: "figure changed wider", cell: (row, now) => [ago(row.changedAt, now)] },
  {
    title: "Replica-hours",
    kind: "figure hours",
    sort: "replicaHours",
    cell: (row) => [usageText(row.usage, "replicaHours")],
  },
  { title: "Idle", kind: "figure idle", sort: "idle", cell: (row) => idleCell(row.usage) },
  { title: "Mean wait", kind: "figure wait", sort: "wait", cell: (row) => [usageText(row.usage, "meanWaitSeconds")] },
];

/**
 * A link to the list, and to its first page unless `changes` has an offset.
 * @param {URLSearchParams} query
 * @param {Record<string, string>} changes An empty value removes the parameter.
 */
export function listLink(query, changes) {
  return link("", query, { offset: "", ...changes });
}

/**
 * @param {URLSearchParams} query
 * @returns {Promise<Draw>}
 */
export async function loadList(query) {
  const page = await pageOf(query);
  return ({ info }) => {
    const top = [html("h1", { class: "unseen" }, "All objects"), mistakesCard(info.mistakes), filters(page, query)];
    if (page.items.length === 0) return [...top, nothing(query)];
    return [...top, usageCaption(page.items), table(page, query), pager(page, query)];
  };
}

/**
 * Fetches the requested page, or the last page if the list has become too short for the requested one.
 * @param {URLSearchParams} query
 * @returns {Promise<Page>}
 */
async function pageOf(query) {
  const route = `objects?${query}&limit=${PAGE_SIZE}`;
  /** @type {Page} */
  const page = await get(route);
  if (page.items.length > 0 || page.total === 0) return page;
  return get(`${route}&offset=${Math.floor((page.total - 1) / PAGE_SIZE) * PAGE_SIZE}`);
}

/** @param {URLSearchParams} query */
function nothing(query) {
  const isFiltered = [...query.keys()].some((name) => name !== "sort" && name !== "offset");
  if (isFiltered) return empty("No object matches", html("a", { href: "#/" }, "Show all objects"));
  return empty("No objects yet", "A ScaledObject or ScaledJob shows here as soon as spate sees it.");
}

/**
 * @param {Page} page
 * @param {URLSearchParams} query
 */
function filters(page, query) {
  const counts = Object.entries(page.states);
  const sum = (/** @type {typeof counts} */ some) => some.reduce((total, [, count]) => total + count, 0);
  const chosen = query.get("state") ?? "";
  // Keep showing the selected filter, even when no object is in that state any more.
  if (chosen && chosen !== "trouble" && !(chosen in page.states)) counts.push([chosen, 0]);
  /** @type {(state: string, label: string, count: number, tone: string) => Element} */
  const filter = (state, label, count, tone) => {
    const dot = tone !== "" && html("i", { class: `dot ${tone}` });
    const choice = chip(listLink(query, { state }), state === chosen, dot, label, html("b", {}, number(count)));
    choice.setAttribute("data-key", state);
    return choice;
  };
  const troubled = counts.filter(([state]) => toneOf(state) === "bad");
  const others = counts.filter(([state]) => toneOf(state) !== "bad");
  return html(
    "nav",
    { class: "chips", id: "filters", "aria-label": "Filter by state" },
    filter("", "All", sum(counts), ""),
    (sum(troubled) > 0 || chosen === "trouble") && filter("trouble", "Needs mending", sum(troubled), "bad"),
    ...[...troubled, ...others].map(([state, count]) => filter(state, state, count, toneOf(state))),
  );
}

/**
 * @param {Page} page
 * @param {URLSearchParams} query
 */
function table(page, query) {
  const chosen = query.get("sort") ?? "name";
  const headings = COLUMNS.map(({ title, kind, sort }) => {
    const order = sort === chosen && (sort === "name" ? "ascending" : "descending");
    const href = listLink(query, { sort: sort === "name" ? "" : (sort ?? "") });
    return html("th", { scope: "col", class: kind, "aria-sort": order }, sort ? html("a", { href }, title) : title);
  });
  return html(
    "div",
    { class: chosen === "name" ? "card flush" : "card flush ranked", id: "objects" },
    html(
      "table",
      { "aria-label": "Objects" },
      html("thead", {}, html("tr", {}, ...headings)),
      ...page.items.map((row) => rowGroup(row, page.now)),
    ),
  );
}

/**
 * An object's row, and under it the note, which needs the table's whole width.
 * @param {Row} row
 * @param {string} now
 */
function rowGroup(row, now) {
  const cells = COLUMNS.map(({ title, kind, cell }) =>
    html("td", { class: kind, "data-title": title }, ...cell(row, now)),
  );
  const note = row.note && html("td", { colspan: COLUMNS.length }, html("p", { title: row.note }, row.note));
  return html(
    "tbody",
    { "data-key": hrefOf(row), class: toneOf(row.state) },
    html("tr", {}, ...cells),
    note && html("tr", { class: "note" }, note),
  );
}

/** @param {Row} row */
function hrefOf(row) {
  return `#/${[row.kind, row.namespace, row.name].map(encodeURIComponent).join("/")}`;
}

/**
 * The name, and what else a search may have matched: the trigger types, and the workload if it has another name.
 * @param {Row} row
 */
function nameCell(row) {
  const workload = row.kind === "ScaledJob" ? "Jobs" : (row.scales?.replace(`${row.namespace}/`, "") ?? "");
  const about = [...new Set(row.triggerTypes)].join(", ");
  const parts = [about, workload.endsWith(` ${row.name}`) ? "" : workload].filter((part) => part !== "");
  return [
    html("a", { href: hrefOf(row) }, muted(`${row.namespace}/`), row.name),
    " ",
    html("span", { class: "about" }, parts.join(" · ")),
  ];
}

/** @param {Row} row */
function gaugeCell({ current, ready, max }) {
  if (!max) return [UNKNOWN];
  /** @type {(kind: string, count: ?number) => Element} */
  const bar = (kind, count) =>
    svg("rect", { class: kind, width: GAUGE_WIDTH * Math.min((count ?? 0) / max, 1), height: 6, rx: 3 });
  const bars = [bar("track", max), bar("current", current), bar("ready", ready)];
  const size = { width: GAUGE_WIDTH, height: 6 };
  return [
    svg("svg", { class: "gauge", ...size, role: "img", "aria-label": `${number(ready)} ready` }, ...bars),
    muted(number(max)),
  ];
}

/**
 * @param {Page} page
 * @param {URLSearchParams} query
 */
function pager({ offset, total, items }, query) {
  /** @type {(to: number, label: string) => Element} */
  const turn = (to, label) => chip(listLink(query, { offset: to > 0 ? String(to) : "" }), false, label);
  return html(
    "nav",
    { id: "pager", "aria-label": "Pages" },
    muted(`${number(offset + 1)} to ${number(offset + items.length)} of ${number(total)}`),
    offset > 0 && turn(offset - PAGE_SIZE, "Previous"),
    offset + items.length < total && turn(offset + PAGE_SIZE, "Next"),
  );
}
