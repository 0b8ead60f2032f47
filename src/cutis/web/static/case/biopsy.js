// A biopsy image's case: its terms, the evidence for each, and the pathologist's review.

import { JOBS } from "../jobs.js";
import { chosenModel } from "../list/settings.js";
import { button, el, field, fill, panel, press, redrawing } from "../parts/dom.js";
import { scoreBar, verdict } from "../parts/marks.js";
import { capitalised, sentence } from "../parts/words.js";
import { read } from "../server/api.js";
import { service } from "../server/service.js";
import { colourKey } from "../viewer/colour-key.js";
import { recordForm } from "./record-form.js";

const isScored = (result) => Boolean(result && Object.keys(result.probabilities).length);

/** The parts of the case's page, and a function that takes each new state of the case. */
export function biopsyCase(viewer, signal) {
  const [notes, layers, diagnoses] = [el("div"), el("div.layers"), el("div")];
  const showEvidence = evidenceShower(viewer, layers, signal);
  const review = recordForm({
    kind: "terms",
    fields: (content, item) => termFields(content, item, (term) => showEvidence(item, term)),
    read: readTerms,
    basis: ({ result }) => result,
    buttons: ({ terms }) => [
      el("button.primary", { value: "confirm" }, "Confirm terms"),
      terms?.confirmed && el("button.quiet", { value: "withdraw" }, "Undo review"),
    ],
  });
  const drawNotes = redrawing(notes, (result) => result?.note && (isScored(result)
    ? el("p.caution", {}, sentence(result.note))
    : verdict("declined", "The model declined this image", sentence(result.note), "You can still label it.")));
  const drawDiagnoses = redrawing(diagnoses, (names) => names?.length &&
    panel("Diagnoses that fit", el("ol", {}, names.map((name) => el("li", {}, capitalised(name))))));
  let scoredAt;

  function update(item) {
    drawNotes(item.result);
    drawDiagnoses(item.result?.diagnoses);
    review.update(item);
    if (scoredAt !== item.scored_at) showEvidence(item, null);
    scoredAt = item.scored_at;
  }

  return { verdict: notes, layers, side: [panel("Terms", review.form), diagnoses], update };
}

/** The scored terms, likeliest first; with no scores, those of the model or the vocabulary. */
function offeredFor({ result }, content) {
  const model = chosenModel(JOBS.annotation);
  const own = isScored(result)
    ? Object.keys(result.probabilities).sort((a, b) => result.probabilities[b] - result.probabilities[a])
    : model ? Object.keys(model.thresholds) : service.workspace.terms;
  return [...new Set([...own, ...(content?.offered ?? [])])];
}

/** Once a person has ticked terms, no model's suggestions are ticked for them. */
function termFields(content, item, light) {
  const { result } = item;
  const present = content?.present ?? result?.terms ?? [];
  const buttons = [];
  const rows = offeredFor(item, content).map((term) => {
    const box = el("input", { type: "checkbox", name: "term", value: term, checked: present.includes(term), ariaLabel: `${term} is present` });
    const isNew = item.terms && !item.terms.offered.includes(term);
    if (!result || !(term in result.probabilities)) {
      return el("li.term", {}, el("label.plain", {}, el("span.tick", {}, box), capitalised(term)));
    }
    const remark = [result.terms.includes(term) && "suggested", isNew && "not yet reviewed"].filter(Boolean).join(", ");
    const bar = scoreBar(term, result.probabilities[term], { threshold: result.thresholds[term], remark });
    const lamp = button("", bar, () => {
      const isLit = lamp.ariaPressed !== "true";
      press(buttons, isLit && lamp);
      light(isLit ? term : null);
    });
    buttons.push(lamp);
    return el("li.term", {}, el("label.tick", {}, box), lamp);
  });
  press(buttons, null);
  const help = isScored(result)
    ? "Tick the terms that are present. A term is suggested from the mark on its bar."
    : "Tick the terms that are present.";
  const patient = el("input", { name: "patient", value: content?.patient ?? "", maxLength: 200 });
  return [el("p.faint", {}, help), el("ul.terms", {}, rows), field("Patient id, which keeps a patient’s images together in training", patient)];
}

function readTerms(form, submitter) {
  const boxes = [...form.querySelectorAll("[name=term]")];
  return {
    present: boxes.filter((box) => box.checked).map((box) => box.value),
    offered: boxes.map((box) => box.value),
    patient: form.elements.patient.value,
    confirmed: submitter?.value !== "withdraw",
  };
}

/** Gives a function that lays one term's evidence over the image, or none. */
function evidenceShower(viewer, layers, signal) {
  let latest;
  return async (item, term) => {
    const mine = (latest = {});
    viewer.showTint(null);
    viewer.showOutline([]);
    const idle = isScored(item.result) && "Select a term to see its evidence and its top tiles.";
    fill(layers, el("p.faint", {}, term ? "Drawing…" : idle));
    if (!term) return;
    const layer = await read(`cases/${item.id}/evidence`, { term }, signal).catch((error) => error);
    if (mine !== latest) return;
    fill(layers, layer instanceof Error ? el("p.faint", {}, sentence(layer.message)) : evidenceControls(viewer, term, layer));
  };
}

function evidenceControls(viewer, term, { tint, outline, top_tiles: tiles, is_absolute: isAbsolute }) {
  const show = (isOn) => {
    viewer.showTint(isOn && tint);
    viewer.showOutline(isOn ? outline : []);
  };
  show(true);
  const jumps = tiles.map(({ box, picture }, k) => button("tile", el("img", { src: picture, alt: `Top tile ${k + 1} for ${term}` }), () => {
    press(jumps, jumps[k]);
    viewer.goTo(box);
  }));
  const toggle = el("input", { type: "checkbox", checked: true, onchange: () => show(toggle.checked) });
  const ends = isAbsolute ? ["Little evidence", "Strong evidence"] : ["Weakest in this image", "Strongest"];
  return [
    el("div.tiles", { role: "group", ariaLabel: `Top tiles for ${term}` }, jumps),
    el("div.bar", {}, colourKey("evidence", ...ends), el("label.choice", {}, toggle, `Show evidence for ${term}`)),
    el("p.faint.aside", {}, `${outline.length ? "The yellow line marks what counts most. " : ""}The shade fades as you zoom in. Every image has top tiles, even if the term is absent.`),
  ];
}
