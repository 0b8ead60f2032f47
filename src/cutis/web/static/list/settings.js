// The model and the scale with which images are scored.

import { el, field, select } from "../parts/dom.js";
import { modelsFor } from "../server/service.js";

const SCALE_HELP = "For files that do not state their scale. At 20× it is about 0.5, and at 40× about 0.25.";
// Not kept over a reload, as yesterday's scale would silently mislabel today's images.
let scale = "";

/** The model that this browser last chose, if it is still served. */
export function chosenModel(job) {
  const models = modelsFor(job);
  const stem = (name) => name?.replace(/@[^@]*$/, "");
  const wanted = localStorage.getItem(`model for ${job.name}`);
  return models.find(({ name }) => name === wanted) ?? models.find(({ name }) => stem(name) === stem(wanted)) ?? models[0];
}

const needsScale = (job) => modelsFor(job).some(({ mpp }) => mpp);

export function settingsFor(job) {
  if (document.querySelector("input.mpp")?.reportValidity() === false) {
    throw new Error("the microns per pixel must be from 0.05 to 20");
  }
  return { model: chosenModel(job)?.name ?? "", mpp: needsScale(job) && scale ? Number(scale) : null };
}

export function settingsFields(job) {
  const models = modelsFor(job);
  const names = Object.fromEntries(models.map(({ name }) => [name, name]));
  const onchange = ({ target }) => localStorage.setItem(`model for ${job.name}`, target.value);
  const oninput = ({ target }) => (scale = target.value);
  const limits = { type: "number", min: 0.05, max: 20, step: "any" };
  return [
    models.length > 1 && field("Model", select(names, chosenModel(job).name, { onchange })),
    needsScale(job) && field("Microns per pixel", el("input.mpp", { ...limits, value: scale, oninput, title: SCALE_HELP, placeholder: "0.5 at 20×" })),
  ].filter(Boolean);
}
