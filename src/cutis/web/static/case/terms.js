// The fields in which a pathologist ticks terms or, with a model of diagnoses, chooses one.

import { JOBS } from "../jobs.js";
import { chosenModel } from "../list/settings.js";
import { button, el, field, press } from "../parts/dom.js";
import { scoreBar } from "../parts/marks.js";
import { capitalised } from "../parts/words.js";
import { service } from "../server/service.js";

export const isScored = (result) => Boolean(result && Object.keys(result.probabilities).length);

/** The scored labels, likeliest first; with no scores, those of the model or the vocabulary. */
function onOffer({ result }) {
  if (isScored(result)) {
    const labels = Object.keys(result.probabilities).sort((a, b) => result.probabilities[b] - result.probabilities[a]);
    return { labels, isDiagnosis: Object.keys(result.differential).length > 0 };
  }
  const model = chosenModel(JOBS.annotation);
  if (!model) return { labels: service.workspace.terms, isDiagnosis: false };
  return { labels: Object.keys(model.thresholds), isDiagnosis: model.sections.is_distribution };
}

/** A review stays of the kind that it was, whichever model scores the image later. */
export const isDiagnosisFor = (item, content) => (content ? Boolean(content.is_diagnosis) : onOffer(item).isDiagnosis);

/** Once a person has chosen, no model's suggestions are ticked for them. */
export function termFields(content, item, light) {
  const { result } = item;
  const [offer, isDiagnosis] = [onOffer(item), isDiagnosisFor(item, content)];
  const labels = new Set([...(offer.isDiagnosis === isDiagnosis ? offer.labels : []), ...(content?.offered ?? [])]);
  const present = content?.present ?? result?.terms ?? [];
  const lamps = [];
  const input = (value, checked, ariaLabel) =>
    el("input", { type: isDiagnosis ? "radio" : "checkbox", name: "term", value, checked, ariaLabel, required: isDiagnosis });
  const plainRow = (box, title) => el("li.term", {}, el("label.plain", {}, el("span.tick", {}, box), title));

  function row(term) {
    const box = input(term, present.includes(term), `${term} is present`);
    if (!result || !(term in result.probabilities)) return plainRow(box, capitalised(term));
    const isNew = item.terms && !item.terms.offered.includes(term);
    const remark = [result.terms.includes(term) && "suggested", isNew && "not yet reviewed"].filter(Boolean).join(", ");
    const lamp = button("", scoreBar(term, result.probabilities[term], { threshold: result.thresholds[term], remark }), () => {
      const isLit = lamp.ariaPressed !== "true";
      press(lamps, isLit && lamp);
      light(isLit ? term : null);
    });
    lamps.push(lamp);
    return el("li.term", {}, el("label.tick", {}, box), lamp);
  }

  const rows = [...labels].map(row);
  if (isDiagnosis) rows.push(plainRow(input("", Boolean(content) && !present.length), "None of these"));
  press(lamps, null);
  const help = isDiagnosis
    ? "Choose the diagnosis. The model knows only these, and divides its score among them."
    : `Tick the terms that are present.${lamps.length ? " A term is suggested from the mark on its bar." : ""}`;
  const patient = el("input", { name: "patient", value: content?.patient ?? "", maxLength: 200 });
  return [el("p.faint", {}, help), el("ul.terms", {}, rows), field("Patient id, which keeps a patient’s images together in training", patient)];
}

export function readTerms(form, submitter) {
  const boxes = [...form.querySelectorAll("[name=term]")].filter(({ value }) => value);
  return {
    present: boxes.filter((box) => box.checked).map((box) => box.value),
    offered: boxes.map((box) => box.value),
    patient: form.elements.patient.value,
    confirmed: submitter?.value !== "withdraw",
    is_diagnosis: boxes[0]?.type === "radio",
  };
}
