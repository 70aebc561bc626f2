// Says in the header and the banner whether the page is live, and greys out figures that are stale.

import { GatewayError } from "./api.js";
import { byId, html, update } from "./dom.js";
import { clock } from "./parts.js";

/** @import { Info } from "./api.js" */

/** @param {Info} info */
export function showLive(info) {
  document.body.classList.remove("stale");
  const version = html("span", { class: "version" }, ` · spate ${info.command} ${info.version}`);
  update(byId("about"), [html("i", { class: "dot good" }), html("span", {}, "Live"), version]);
  update(byId("banner"), info.notice ? [html("p", { class: "held" }, info.notice)] : []);
}

/**
 * @param {unknown} error Null while spate is only slow to answer.
 * @param {?number} figuresAt When the figures on the page were fetched. Null if there are none.
 */
export function showStale(error, figuresAt) {
  // The browser's own errors say nothing of use.
  const cause = error instanceof GatewayError && html("bdi", { class: "cause" }, error.message);
  const age = figuresAt === null ? "" : ` These figures are from ${clock(figuresAt)}.`;
  document.body.classList.add("stale");
  update(byId("about"), [
    html("i", { class: "dot bad" }),
    html("span", {}, figuresAt === null ? "Not connected" : "Stale"),
  ]);
  const headline = html("b", {}, cause ? "spate's leader cannot be reached." : "spate does not answer.");
  update(byId("banner"), [html("p", { class: "bad" }, headline, `${age} The page keeps trying.`, cause)]);
}
