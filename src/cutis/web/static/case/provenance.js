// Where a case's result came from, and who has changed its records.

import { el } from "../parts/dom.js";
import { counted, moment } from "../parts/words.js";
import { summaryOf } from "./summaries.js";

const microns = (mpp) => `${Number(mpp.toPrecision(3))} microns per pixel`;

function scale({ mpp, working_mpp: working }) {
  if (working && mpp) return `${microns(mpp)}, read at ${Number(working.toPrecision(3))}`;
  return mpp ? `${microns(mpp)}, read unchanged` : "Not known, so read unchanged";
}

export function provenance({ job, result, added_at: added, scored_at: scored, history }) {
  const facts = [
    result && ["Model", el("a", { href: "#models" }, result.model)],
    result && job === "annotation" && ["Scale", scale(result)],
    result && ["Scored", moment(scored)],
    ["Added", moment(added)],
  ].filter(Boolean);
  const edits = history.toSorted((a, b) => Date.parse(b.at) - Date.parse(a.at) || b.revision - a.revision);
  const lines = edits.map(({ kind, content, who, at }) =>
    el("li", {}, summaryOf(kind, content), el("span.faint", {}, `${who}, ${moment(at)}`)));
  return [
    el("dl.facts", {}, facts.flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, value)])),
    lines.length && el("details.history", {}, el("summary", {}, `History: ${counted(lines.length, "edit")}`), el("ol", {}, lines)),
  ];
}
