// A lesion photo's case: its picture with outline and heat maps, the result, and the records.

import { button, el, fill, panel, press, redrawing } from "../parts/dom.js";
import { leadingLabels } from "../parts/scores.js";
import { labelName, sentence } from "../parts/words.js";
import { read } from "../server/api.js";
import { colourKey } from "../viewer/colour-key.js";
import { decisionForm, detailsForm, histologyForm } from "./outcome-forms.js";
import { photoScores, photoVerdict } from "./photo-result.js";
import { visitPanels } from "./visits.js";

const MOST_HEAT_MAPS = 3;
const HEAT = "The map is violet if the lesion as a whole lowers the score. Even a low score can have areas that raise it. The colours show what moved the model, not where disease is.";

/** The parts of the case's page, and a function that takes each new state of the case. */
export function photoCase(viewer, signal) {
  const [verdict, scores, layers, visits] = [el("div"), el("div"), el("div.layers"), el("div.stack")];
  const forms = [decisionForm(), histologyForm(), detailsForm()];
  const titles = ["Clinician’s decision", "Histology", "Patient and lesion"];
  const drawVerdict = redrawing(verdict, (result) => result && photoVerdict(result));
  const drawScores = redrawing(scores, (result) => result && photoScores(result));
  const drawLayers = redrawing(layers, ({ id, result }) => layerControls(viewer, id, result, signal));
  const drawVisits = redrawing(visits, visitPanels);

  function update(item) {
    const { id, result, date, details, patient_photos } = item;
    drawVerdict(result);
    drawScores(result);
    drawLayers({ id, result });
    drawVisits({ id, date, details, patient_photos });
    for (const form of forms) form.update(item);
  }

  const side = [scores, ...forms.map(({ form }, k) => panel(titles[k], form))];
  return { verdict, layers, side, below: visits, update };
}

function layerControls(viewer, id, result, signal) {
  viewer.showTint(null);
  viewer.showOutline([]);
  const labels = result ? leadingLabels(result, MOST_HEAT_MAPS) : [];
  if (!labels.length) return [];
  const controls = el("div", {}, el("p.faint", {}, "Drawing the heat maps…"));
  read(`cases/${id}/heat`, {}, signal).then(
    (heat) => controls.isConnected && fill(controls, heatControls(viewer, heat, labels)),
    (error) => fill(controls, el("p.faint", {}, sentence(error.message))),
  );
  return controls;
}

function heatControls(viewer, heat, labels) {
  const key = el(
    "div",
    { hidden: true },
    colourKey("heat", "Raises the score a little", "Raises it most"),
    colourKey("lowering", "Lowers it a little", "Lowers it most"),
    el("p.faint", {}, HEAT),
  );
  const choices = [null, ...labels].map((label) => button("", label ? `Heat: ${labelName(label)}` : "Photo", ({ currentTarget }) => {
    press(choices, currentTarget);
    viewer.showTint(label && heat.tints[label], heat.box);
    key.hidden = !label;
  }));
  press(choices, choices[0]);
  const onchange = ({ target }) => viewer.showOutline(target.checked ? heat.outline : []);
  const outline = heat.outline.length && el("label.choice", {}, el("input", { type: "checkbox", checked: true, onchange }), "Lesion outline");
  viewer.showOutline(heat.outline);
  return [el("div.bar", {}, el("div.segments", { role: "group", ariaLabel: "Overlay" }, choices), outline), key];
}
