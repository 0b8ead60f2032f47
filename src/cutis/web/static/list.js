// The list of cases, with a count of each kind that also filters it.

import { byId, counted, el, sentence } from "./dom.js";
import { casesOf, isWaiting } from "./store.js";

const rows = new WeakMap(); // By case, which is a new object after every change.
let only = "all";

const kindOf = (job, item) =>
  isWaiting(item) ? "waiting" : item.failure ? "error" : job.kindOf(item);

export function ordered(job) {
  const kinds = Object.keys(job.kinds);
  const place = (item) => kinds.indexOf(kindOf(job, item));
  const urgency = (item) => item.answer?.urgency ?? 0;
  return casesOf(job.name).sort((a, b) => place(a) - place(b) || urgency(b) - urgency(a));
}

export const visible = (job) =>
  ordered(job).filter((item) => ["all", kindOf(job, item)].includes(only));

export function showAll() {
  only = "all";
}

export function drawList(job, open) {
  const all = casesOf(job.name);
  const focused = document.activeElement.dataset.key;
  const count = (kind) => all.filter((item) => ["all", kindOf(job, item)].includes(kind)).length;
  if (!count(only)) showAll();

  const filters = Object.entries({ all: "All", ...job.kinds }).filter(([kind]) => count(kind));
  byId("counts").replaceChildren(...filters.map(([kind, title]) => {
    const onclick = () => {
      only = kind;
      drawList(job, open);
    };
    const button = el(`button.${kind}`, { onclick, ariaPressed: kind === only }, `${title} `);
    button.append(el("b", {}, `${count(kind)}`));
    button.dataset.key = kind;
    return button;
  }));
  arrange(byId("list"), visible(job).map((item) => rows.get(item) ?? newRow(job, item, open)));

  const waiting = count("waiting");
  const progress = waiting ? `Scoring: ${waiting} to go.` : `Finished: ${counted(all.length, "file")}.`;
  if (byId("progress").textContent !== progress) byId("progress").textContent = progress;
  byId("work").hidden = !all.length;
  if (focused) focusOn(focused);
}

export function focusOn(key) {
  document.querySelector(`[data-key="${key}"]`)?.focus({ preventScroll: true });
}

/** Moves only the rows that are out of place, so that a click in progress is not lost. */
function arrange(list, wanted) {
  const kept = new Set(wanted);
  for (const row of [...list.children]) if (!kept.has(row)) row.remove();
  let next = list.firstChild;
  for (const row of wanted) {
    if (row === next) next = row.nextSibling;
    else list.insertBefore(row, next);
  }
}

function newRow(job, item, open) {
  const kind = kindOf(job, item);
  const { answer } = item;
  const summary = answer ? job.summary(item) : sentence(item.failure ?? "");
  const button = el(
    "button.row",
    { onclick: () => open(item.id) },
    answer ? el("img.thumbnail", { src: answer.thumbnail, alt: "" }) : el("span.thumbnail"),
    el(`span.badge.${kind}`, {}, job.kinds[kind]),
    el("span", {}, el("bdi.name", {}, item.name), el("span.summary", {}, summary)),
    el("span.figures", {}, ...(answer ? job.figures(item) : [])),
  );
  button.dataset.key = item.id;
  rows.set(item, el("li", {}, button));
  return rows.get(item);
}
