// A biopsy image's case: its terms, the evidence for each, and the pathologist's review.

import { button, el, fill, panel, press, redrawing } from "../parts/dom.js";
import { verdict } from "../parts/marks.js";
import { capitalised, sentence } from "../parts/words.js";
import { read } from "../server/api.js";
import { colourKey } from "../viewer/colour-key.js";
import { recordForm } from "./record-form.js";
import { isDiagnosisFor, isScored, readTerms, termFields } from "./terms.js";

/** The parts of the case's page, and a function that takes each new state of the case. */
export function biopsyCase(viewer, signal) {
  const [notes, layers, diagnoses] = [el("div"), el("div.layers"), el("div")];
  const showEvidence = evidenceShower(viewer, layers, signal);
  const review = recordForm({
    kind: "terms",
    fields: (content, item) => termFields(content, item, (term) => showEvidence(item, term)),
    read: readTerms,
    basis: ({ result }) => result,
    buttons: (item) => [
      el("button.primary", { value: "confirm" }, isDiagnosisFor(item, item.terms) ? "Confirm diagnosis" : "Confirm terms"),
      item.terms?.confirmed && el("button.quiet", { value: "withdraw" }, "Undo review"),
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

  return { verdict: notes, layers, side: [panel("Review", review.form), diagnoses], update };
}

/** Gives a function that lays one term's evidence over the image, or none. */
function evidenceShower(viewer, layers, signal) {
  let latest;
  return async (item, term) => {
    const mine = (latest = {});
    viewer.showTint(null);
    viewer.showOutline([]);
    const idle = isScored(item.result) && "Select a score to see its evidence and its top tiles.";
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
    el("p.faint.aside", {}, `${outline.length ? "The yellow line marks what counts most. " : ""}The shade fades as you zoom in. Every image has top tiles, even if this is absent.`),
  ];
}
