// One case, at its own address, so that Back closes it.

import { placeIn } from "../list/place.js";
import { eraseCases, scoreAgain } from "../list/selection.js";
import { settingsFields } from "../list/settings.js";
import { announce, asked, reporting } from "../parts/dialogs.js";
import { button, el, fill, panel, redrawing } from "../parts/dom.js";
import { badge, verdict } from "../parts/marks.js";
import { number, sentence } from "../parts/words.js";
import { read } from "../server/api.js";
import { onChange, refreshView } from "../server/changes.js";
import { modelsFor } from "../server/service.js";
import { createViewer } from "../viewer/viewer.js";
import { biopsyCase } from "./biopsy.js";
import { photoCase } from "./photo.js";
import { provenance } from "./provenance.js";
import { forgetDrafts, hasDraft } from "./record-form.js";
import { summaryOf } from "./summaries.js";

const UNSCORED = {
  waiting: ["Waiting to be scored"],
  missing: ["The file has not arrived", "Add it again from the list."],
  left_out: ["This file was left out"],
  failed: ["This file could not be scored", "Nothing is known about it until it has been scored."],
};
let lastPressed = null; // So that Enter on Next can be pressed again and again.

export async function showCase(page, signal, job, id) {
  const place = placeIn(job);
  let item = await read(`cases/${id}`, {}, signal);
  if (item.job !== job.name) return location.replace(`#${item.job}/${id}`);
  place.lastOpened = id;
  const close = () => location.replace(`#${job.name}`);
  const viewer = createViewer(id, signal);
  const parts = (job.name === "screening" ? photoCase : biopsyCase)(viewer, signal);
  const [status, state, facts, steps] = [el("span"), el("div"), el("div"), el("div.actions.steps")];
  const title = el("h1", { id: "case-title", tabIndex: -1 }, el("bdi", {}, item.name));
  const patient = el("p.faint");
  const drawStatus = redrawing(status, badge);
  const drawState = redrawing(state, stateNotice);
  const drawFacts = redrawing(facts, provenance);
  const again = button("", "Score again…", reporting(() => askToScoreAgain(job, item)));
  const erase = button("danger", "Erase…", reporting(async () => {
    if (!(await eraseCases(job, [item]))) return;
    forgetDrafts(id);
    close();
  }));

  function draw() {
    const { state: stage, problem, result, added_at, scored_at, history } = item;
    drawStatus(item.status);
    patient.textContent = item.details ? summaryOf("details", item.details, "") : "";
    drawState({ stage, problem, hasResult: Boolean(result), hasModel: modelsFor(job).length > 0 });
    drawFacts({ job: job.name, result, added_at, scored_at, history });
    again.hidden = !item.has_file || !modelsFor(job).length;
    viewer.open(item);
    parts.update(item);
  }

  async function refresh() {
    try {
      item = await read(`cases/${id}`, {}, signal);
      draw();
    } catch (error) {
      if (error.status !== 404) throw error;
      forgetDrafts(id);
      announce("That case has been erased.");
      close();
    }
  }

  fill(
    page,
    el("div.case-head", {}, el("a.back", { href: `#${job.name}` }, `‹ ${job.title}`), el("div.case-name", {}, title, status, patient), steps),
    el(
      `div.case.${job.name}`,
      {},
      el("div.says", {}, state, parts.verdict),
      el("div.looks", {}, el("section.panel.picture", { ariaLabel: "Image" }, viewer.element, parts.layers), parts.below),
      el("div.side", {}, parts.side, panel("About this result", facts, el("div.actions", {}, again, erase))),
    ),
  );
  draw();
  title.focus({ preventScroll: true });
  addEventListener("keydown", ({ key, target }) => {
    const isTyping = target.matches("input:not([type=checkbox], [type=radio]), select");
    if (key === "Escape" && !isTyping && !document.querySelector("dialog[open]")) close();
  }, { signal });
  signal.addEventListener("abort", () => hasDraft(id) && announce(`Your changes to ${item.name} are not saved yet. Open it again to save them.`, true));
  onChange(signal, refresh).catch(() => {}); // The next look for changes reports any failure.
  if (!place.order.includes(id)) place.order = (await read("cases", { job: job.name, ...place.view, limit: 1 }, signal)).order;
  drawSteps(steps, job, place.order, id);
}

/** They keep the order that the list had, and add nothing to the browser's history. */
function drawSteps(steps, job, order, id) {
  const at = order.indexOf(id);
  if (at < 0) return;
  const step = (name, title, to) => Object.assign(button("", title, () => {
    lastPressed = name;
    location.replace(`#${job.name}/${to}`);
  }), { id: name, disabled: !to });
  const position = el("span.faint", {}, `${number(at + 1)} of ${number(order.length)}`);
  fill(steps, position, step("previous", "Previous", order[at - 1]), step("next", "Next", order[at + 1]));
  if (lastPressed) steps.querySelector(`#${lastPressed}`).focus();
  lastPressed = null;
}

function stateNotice({ stage, problem, hasResult, hasModel }) {
  if (stage === "scored") return [];
  if (stage === "waiting" && !hasModel) return el("p.caution", {}, "No model is served for this image, so it is not being scored.");
  if (hasResult) {
    const text = stage === "waiting" ? "It is being scored again." : sentence(`it cannot be scored again: ${problem || "its file has not arrived"}`);
    return el("p.caution", {}, `${text} The result below is the earlier one.`);
  }
  const [title, advice] = UNSCORED[stage];
  return verdict(stage, title, sentence(problem), advice);
}

async function askToScoreAgain(job, item) {
  const content = [el("p", {}, "The model’s result is replaced. What people have recorded stays as it is."), el("div.fields", {}, settingsFields(job))];
  if (await asked("Score again", content, "Score again", { send: () => scoreAgain(job, [item]) })) await refreshView();
}
