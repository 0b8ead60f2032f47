// The dialog that shows one case, and the model card.

import { agreed, byId, el, sentence } from "./dom.js";
import { focusOn, visible } from "./list.js";
import { cases, changes, isWaiting, remove, update } from "./store.js";
import { verdict } from "./viewer.js";

const dialog = byId("case");
let current = null; // {job, models, settings, order, id, waiting}

/** Previous and Next keep the order that the list had when it was opened. */
export function openCase(job, models, id, settings) {
  current = { job, models, settings, id, order: visible(job).map((item) => item.id) };
  draw();
  dialog.showModal();
}

export function openCard(models) {
  byId("card-body").replaceChildren(...models.flatMap((model) => [
    el("h3", {}, model.name),
    ...model.card.map((paragraph) => el("p", {}, paragraph)),
  ]));
  byId("card").showModal();
}

const servedModel = () => current.models.find(({ name }) => name === cases.get(current.id).model);
const neighbours = () => current.order.filter((id) => cases.has(id));
const neighbour = (step) => neighbours()[neighbours().indexOf(current.id) + step];

function draw() {
  const { job, models, id } = current;
  const item = cases.get(id);
  current.waiting = isWaiting(item);
  byId("case-title").textContent = item.name;
  byId("case-model").textContent = `Model: ${item.model}`;
  byId("case-card").hidden = !servedModel();
  byId("again").hidden = !models.length || current.waiting || Boolean(item.reviewed);
  byId("previous").disabled = !neighbour(-1);
  byId("next").disabled = !neighbour(1);
  byId("case-body").replaceChildren(...(item.answer ? job.detail(item, servedModel()) : [unscored(item)]));
  if (dialog.open && !document.activeElement.matches("#case :enabled:not([hidden])")) {
    dialog.querySelector("[data-close]").focus();
  }
}

function unscored(item) {
  if (isWaiting(item)) return verdict("waiting", "Waiting to be scored");
  const advice = "Nothing is known about this image until it has been scored.";
  return verdict("error", "This file could not be scored", sentence(item.failure), advice);
}

function move(step) {
  current.id = neighbour(step);
  draw();
}

byId("previous").onclick = () => move(-1);
byId("next").onclick = () => move(1);
byId("case-card").onclick = () => openCard([servedModel()]);
byId("again").onclick = () => {
  update(current.id, { ...current.settings(), answer: null, failure: null });
  draw();
};
byId("remove").onclick = async () => {
  const { id, name } = cases.get(current.id);
  if (await agreed(`Remove ${name} from the list? The file on your disk stays.`, "Remove")) remove([id]);
};
dialog.onclose = () => {
  if (dialog.open) return;
  for (const id of ["case-title", "case-body"]) byId(id).replaceChildren();
  focusOn(current.id);
};

changes.addEventListener("change", () => {
  if (!dialog.open) return;
  if (!cases.has(current.id)) dialog.close();
  else if (current.waiting && !isWaiting(cases.get(current.id))) draw();
});
changes.addEventListener("elsewhere", ({ detail: id }) => {
  if (dialog.open && id === current.id) draw();
});
