// The page of a server that stores nothing: files are scored, and shown until the page is left.

import { JOBS } from "../jobs.js";
import { dropZone } from "../list/drop-zone.js";
import { settingsFor } from "../list/settings.js";
import { el, fill, panel, table } from "../parts/dom.js";
import { badge } from "../parts/marks.js";
import { leadingLabels } from "../parts/scores.js";
import { counted, dotted, formatted, labelName, sentence } from "../parts/words.js";
import { bytesOf, request, withQuery } from "../server/api.js";
import { hasOldDatabase } from "../server/moving-in.js";
import { modelsFor } from "../server/service.js";

const NOTHING_STORED = "This server stores nothing, so results go when you leave this page. For a worklist, reviews and monitoring, start cutis serve with --workspace DIR.";
const KEPT = " The list in this browser is untouched, and will move in then.";

export async function showUnstored(page, signal, job = JOBS.screening) {
  const rows = [];
  const [results, progress] = [el("div"), el("p.faint", { id: "progress", role: "status" })];
  let waiting = 0;

  async function take(found) {
    const route = withQuery(job.name === "screening" ? "api/screen" : "api/annotate", settingsFor(job));
    waiting += found.length;
    for (const { path, file } of found) {
      progress.textContent = `Scoring: ${waiting} to go.`;
      try {
        if (!file) throw new Error("it cannot be opened");
        rows.push([path, ...described(await request(route, { method: "POST", body: await bytesOf(file), signal }))]);
      } catch (error) {
        signal.throwIfAborted();
        rows.push([path, badge("failed"), sentence(error.message)]);
      }
      waiting -= 1;
      fill(results, panel("", table("Results", ["File", "Result", "Detail"], rows)));
    }
    if (!waiting) progress.textContent = `${counted(rows.length, "file")}.`;
  }

  const notice = el("p.caution", { id: "unstored" }, NOTHING_STORED);
  const zone = modelsFor(job).length ? dropZone(job, signal, take) : el("p", {}, "No model is served for these.");
  fill(page, el("div.heading", {}, el("h1", {}, job.title)), notice, zone, progress, results);
  if (await hasOldDatabase()) notice.append(KEPT);
}

function described(answer) {
  if (!answer.decision) return [answer.terms.join(", ") || "No term", sentence(answer.note)];
  const scores = leadingLabels(answer, 2).map((label) => `${labelName(label)} ${formatted(answer.probabilities[label])}`);
  return [badge(answer.decision), dotted(...scores, sentence(answer.note))];
}
