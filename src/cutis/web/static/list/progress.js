// How far a list's files have come, and what to do about those that are stuck.

import { reporting } from "../parts/dialogs.js";
import { button, el, redrawing } from "../parts/dom.js";
import { counted, number } from "../parts/words.js";
import { post } from "../server/api.js";
import { expectScores, lookForChanges } from "../server/changes.js";
import { modelsFor } from "../server/service.js";
import { unsent } from "../server/uploads.js";
import { settingsFor } from "./settings.js";

/** Gives its element, and a function that takes the count of cases in each state. */
export function progress(job) {
  const status = el("p.faint", { id: "progress", role: "status" });
  const troubles = el("div.troubles");
  const retry = reporting(async () => {
    await post("scoring", { failed: job.name, ...settingsFor(job) });
    await lookForChanges();
  });
  const drawTroubles = redrawing(troubles, ({ missing, failed }) => [
    missing && el("p.caution", {}, `${counted(missing, "file")} ${missing === 1 ? "has" : "have"} not arrived. Unless someone is sending them now, add the same files again: nothing is listed twice.`),
    failed && el("p.caution.bar", {}, `${counted(failed, "file")} could not be scored.`, button("", "Retry all failed", retry)),
  ]);

  function update({ missing = 0, waiting = 0, failed = 0, scored = 0, left_out: leftOut = 0 }) {
    const sending = Math.min(unsent[job.name], missing);
    const total = missing + waiting + failed + scored + leftOut;
    const isBusy = sending || (waiting && modelsFor(job).length);
    const text = isBusy
      ? `Scoring: ${number(waiting + sending)} to go. ${sending ? `Keep this page open while it sends ${counted(sending, "more file")}.` : "This goes on if you close the page."}`
      : scored === total ? `Finished: ${counted(total, "file")}.` : `Scored ${number(scored)} of ${counted(total, "file")}.`;
    if (status.textContent !== text) status.textContent = text;
    status.classList.toggle("busy", Boolean(isBusy));
    expectScores(isBusy ? waiting + sending : 0);
    drawTroubles({ missing: missing - sending, failed });
  }

  return { status, troubles, update };
}
