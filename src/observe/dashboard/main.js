// The dashboard's entry point. It shows the view that the URL's fragment names, refreshes that view regularly, keeps
// the user's place in the list, and handles the keyboard and the pointer.

import { ClientError, get } from "./api.js";
import { showLive, showStale } from "./connection.js";
import { loadDetail } from "./detail.js";
import { byId, html, printable, update } from "./dom.js";
import { listLink, loadList } from "./list.js";
import { empty } from "./parts.js";

/** @import { Info } from "./api.js" */
/** @import { Pointer } from "./chart.js" */

/**
 * @typedef {object} Surroundings What a view's drawing depends on, besides the data that the view has fetched.
 * @property {Info} info
 * @property {URLSearchParams} query
 * @property {Pointer} pointer
 * @property {number} cardWidth The room inside a card, in pixels.
 * @property {string} lastList The link to the list as the user left it.
 *
 * @typedef {(surroundings: Surroundings) => (Element | null)[]} Draw
 * @typedef {{source: string, draw: Draw, at: number}} Loaded A view's data: see `route` for `source`.
 */

const REFRESH_MS = 1000;
// With the second between two requests, a spate that hangs is noticed within 4 s.
const PATIENCE_MS = 3000;
// A view that was slow to fetch is kept this many times as long, so that it takes only about a tenth of spate's time.
// Meanwhile the cheap route `info` tells that spate still answers. A hidden tab makes no requests.
const DELAY_FACTOR = 10;
const MAX_DELAY_MS = 10_000;
const TYPING_PAUSE_MS = 150;
// The room that style.css keeps free for the banner when it scrolls to the focus.
const BANNER_HEIGHT = 64;
const NO_POINTER = { x: null, mark: null, decision: null };

const view = byId("view");
const search = /** @type {HTMLInputElement} */ (byId("search"));

/** @type {?Info} */
let info = null;
/** @type {?Loaded} */
let shown = null;
/** @type {Pointer} */
let pointer = NO_POINTER;
/** @type {{loaded: ?Loaded, link: string, top: number}} The list as it was when the user opened an object. */
let lastList = { loaded: null, link: "#/", top: 0 };
let visited = route().source;
let isLive = true;
let latestRequest = 0;
let viewDueAt = 0;
let timer = 0;
let watchdog = 0;
let frame = 0;

/** Two routes with the same `source` are drawn from the same data, which is an object's path or the list's query. */
function route() {
  const [, path, text] = /^#?\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  const query = new URLSearchParams(text);
  return { path, query, source: path || `?${query}` };
}

function paint() {
  const { path, query, source } = route();
  const name = path ? `${path.split("/").slice(1).join("/")} · ` : "";
  document.title = printable(`${isLive ? "" : "(stale) "}${name}spate`);
  if (info && shown?.source === source) {
    const padding = Number.parseFloat(getComputedStyle(view).getPropertyValue("--padding"));
    const cardWidth = view.clientWidth - 2 * (padding + 1);
    update(view, drawn(shown.draw, { info, query, pointer, cardWidth, lastList: lastList.link }));
  } else if (!isLive) {
    update(view, [empty("Waiting for spate", "This view shows by itself as soon as spate answers.")]);
  }
}

/**
 * `spate dashboard` serves its own copy of this page, so a controller of another version may answer in another form.
 * @param {Draw} draw
 * @param {Surroundings} surroundings
 */
function drawn(draw, surroundings) {
  try {
    return draw(surroundings).filter((element) => element !== null);
  } catch (error) {
    reportError(error);
    const advice = `The controller has version ${surroundings.info.version}. Run a spate of that version here too.`;
    return [empty("The page cannot show spate's answer", advice)];
  }
}

/** @returns {Promise<Loaded>} */
async function load() {
  const { path, query, source } = route();
  try {
    return { source, draw: await (path ? loadDetail(path) : loadList(query)), at: Date.now() };
  } catch (error) {
    if (!(error instanceof ClientError)) throw error;
    return {
      source,
      draw: () => [empty(error.message, html("a", { href: "#/" }, "Show all objects"))],
      at: Date.now(),
    };
  }
}

/**
 * Shows newly fetched data. Another view than the last starts at its top, or after a reload where the user was.
 * @param {Loaded} loaded
 */
function show(loaded) {
  const before = shown;
  shown = loaded;
  paint();
  if (before?.source !== loaded.source) scrollTo(0, before ? 0 : (history.state?.top ?? 0));
}

/** @param {unknown} error */
function goStale(error) {
  isLive = false;
  viewDueAt = 0;
  showStale(error, shown?.source === route().source ? shown.at : null);
  paint();
}

async function refresh() {
  clearTimeout(timer);
  const request = ++latestRequest;
  // A request that replaces an unanswered one, as when the user clicks on, does not get more time.
  watchdog ||= setTimeout(() => isLive && goStale(null), PATIENCE_MS);
  try {
    /** @type {Info} */
    const answered = await get("info");
    if (request !== latestRequest) return;
    const began = performance.now();
    const loaded = shown?.source === route().source && began < viewDueAt ? shown : await load();
    if (request !== latestRequest) return;
    if (loaded !== shown) viewDueAt = began + Math.min(DELAY_FACTOR * (performance.now() - began), MAX_DELAY_MS);
    [info, isLive] = [answered, true];
    showLive(answered);
    show(loaded);
  } catch (error) {
    if (request !== latestRequest) return;
    goStale(error);
  }
  clearTimeout(watchdog);
  watchdog = 0;
  if (!document.hidden) timer = setTimeout(refresh, REFRESH_MS);
}

/** @param {Event} event */
function onPointer(event) {
  // A finger leaves the page as soon as it is lifted, and what it has touched should stay readable.
  if (event.type === "pointerleave" && event instanceof PointerEvent && event.pointerType === "touch") return;
  const target = /** @type {Element} */ (event.target);
  const chart = target.closest("#chart");
  const x = chart && event instanceof MouseEvent ? event.clientX - chart.getBoundingClientRect().left : null;
  const [mark, decision] = [".mark", "#decisions tr"].map(
    (kind) => target.closest(kind)?.getAttribute("data-key") ?? null,
  );
  if (x === pointer.x && mark === pointer.mark && decision === pointer.decision) return;
  pointer = { x, mark, decision };
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(paint);
}

function onNavigate() {
  const { path, query, source } = route();
  search.value = path ? "" : (query.get("q") ?? "");
  if (source !== visited) leave(visited, source);
  visited = source;
  if (isLive) paint();
  else goStale(null);
  refresh();
}

/**
 * Remembers the user's place in a list that is left, and returns to it if `source` is that list again.
 * @param {string} left
 * @param {string} source
 */
function leave(left, source) {
  if (left.startsWith("?") && shown?.source === left) lastList = { loaded: shown, link: `#/${left}`, top: scrollY };
  pointer = NO_POINTER;
  viewDueAt = 0;
  // The link that was followed is about to be removed, so move the keyboard focus to the top of the view.
  const followed = document.activeElement;
  if (view.contains(followed) && !followed?.closest("#filters, th")) view.focus({ preventScroll: true });
  if (lastList.loaded?.source !== source) return;
  show(lastList.loaded);
  scrollTo(0, lastList.top);
  const opened = rowLinks().find((link) => link.hash === `#/${left}`);
  opened?.focus({ preventScroll: true });
}

function onSearch() {
  const { path, query } = route();
  const link = listLink(path ? new URLSearchParams() : query, { q: search.value.trim() });
  history[path ? "pushState" : "replaceState"](null, "", link);
  visited = route().source;
  ++latestRequest;
  clearTimeout(timer);
  timer = setTimeout(refresh, TYPING_PAUSE_MS);
}

function rowLinks() {
  return [.../** @type {NodeListOf<HTMLAnchorElement>} */ (view.querySelectorAll("#objects td a"))];
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const { path } = route();
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "/" && event.target !== search) {
    search.select();
  } else if (event.key === "Escape" && path) {
    location.hash = lastList.link;
  } else if (step && !path) {
    const stops = [search, ...rowLinks()];
    const at = stops.indexOf(/** @type {HTMLAnchorElement} */ (event.target));
    const isInSight = (/** @type {Element} */ link) => link.getBoundingClientRect().top >= BANNER_HEIGHT;
    // From anywhere else, start with the first row in sight, so that the list does not jump.
    (at >= 0 ? stops[at + step] : rowLinks().find(isInSight))?.focus();
  } else {
    return;
  }
  event.preventDefault();
}

// The browser would restore the scroll position before the view has been fetched.
history.scrollRestoration = "manual";
addEventListener("beforeunload", () => history.replaceState({ top: scrollY }, ""));
addEventListener("hashchange", onNavigate);
addEventListener("resize", paint);
addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
search.addEventListener("input", onSearch);
for (const type of ["pointerdown", "pointermove", "pointerleave", "focusin"]) view.addEventListener(type, onPointer);
onNavigate();
