// A case's row in the list.

import { summaryOf } from "../case/summaries.js";
import { el } from "../parts/dom.js";
import { badge, thumbnail } from "../parts/marks.js";
import { decidingScores } from "../parts/scores.js";
import { capitalised, dotted, formatted, sentence } from "../parts/words.js";

const SHOWN_SCORES = 2;
const UNSCORED = { missing: "The file has not reached the server.", waiting: "" };

function row(item, onTick) {
  const tick = el("input", { type: "checkbox", ariaLabel: `Select ${item.name}`, onchange: onTick });
  const lines = (item.job === "screening" ? photoLines(item) : biopsyLines(item)).filter(Boolean);
  const link = el(
    "a.row",
    { href: `#${item.job}/${item.id}`, id: `case-${item.id}` },
    thumbnail(item),
    el("span.about", {}, el("bdi.name", {}, item.name), lines.map((line) => el("span.summary", {}, line))),
    el("span.figures", {}, figures(item)),
    badge(item.status),
  );
  return el("li", {}, el("label.tick", {}, tick), link);
}

function trouble({ problem, state, result }) {
  if (state === "failed" && result) return `Could not be scored again: ${problem}.`;
  if (state === "waiting" && result) return "Being scored again.";
  return sentence(problem) || UNSCORED[state];
}

function photoLines(item) {
  const said = (kind) => item[kind] && summaryOf(kind, { ...item[kind], note: "" }, "");
  return [said("details"), dotted(said("decision"), said("histology")), trouble(item) || sentence(item.result?.note)];
}

function biopsyLines(item) {
  const { terms, result } = item;
  const suggested = result && (Object.keys(result.probabilities).length
    ? `Suggested: ${result.terms.join(", ") || "no term"}`
    : sentence(result.note));
  return [terms ? summaryOf("terms", terms) : suggested, trouble(item)];
}

function figures({ job, result }) {
  if (job !== "screening" || !result) return [];
  return decidingScores(result, SHOWN_SCORES).map(({ name, score, isReason }) =>
    el(isReason ? "span.reason" : "span", {}, `${capitalised(name)} `, el("b", {}, formatted(score))));
}

/** Keeps the rows that are unchanged and in place, so that focus and a click in progress survive. */
export function rowKeeper(list, onTick) {
  let rows = new Map();
  return (items, isTicked) => {
    const focused = list.contains(document.activeElement) && document.activeElement.id;
    rows = new Map(items.map((item) => {
      const key = JSON.stringify(item);
      const element = rows.get(key) ?? row(item, ({ target }) => onTick(item, target.checked));
      element.querySelector("input").checked = isTicked(item);
      return [key, element];
    }));
    const wanted = new Set(rows.values());
    for (const element of [...list.children]) if (!wanted.has(element)) element.remove();
    let next = list.firstChild;
    for (const element of wanted) {
      if (element === next) next = element.nextSibling;
      else list.insertBefore(element, next);
    }
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  };
}
