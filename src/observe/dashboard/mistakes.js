// Shows the mistakes in the files that `spate run` follows, each with its file, line and fix.

import { html } from "./dom.js";
import { muted, number } from "./parts.js";

/** @import { Mistake } from "./api.js" */

// Any more are folded away, so that the objects stay in sight.
const MOST_UNFOLDED = 3;

/** @param {Mistake[]} mistakes */
export function mistakesCard(mistakes) {
  if (mistakes.length === 0) return null;
  const list = (/** @type {Mistake[]} */ some) => html("ul", { class: "entries" }, ...some.map(entry));
  const folded = mistakes.slice(MOST_UNFOLDED);
  return html(
    "section",
    { class: "card trouble", id: "mistakes" },
    html("h2", {}, "Mistakes in the files"),
    list(mistakes.slice(0, MOST_UNFOLDED)),
    folded.length > 0 && html("details", {}, html("summary", {}, `${number(folded.length)} more`), list(folded)),
  );
}

/** @param {Mistake} mistake */
function entry({ file, line, object, cause, fix }) {
  return html(
    "li",
    { class: "failing" },
    html("p", {}, html("code", {}, line === null ? file : `${file}:${line}`), object && muted(` ${object}`)),
    html("p", {}, cause),
    fix && html("p", {}, html("b", {}, "Fix: "), fix),
  );
}
