// A photo's three records: whose lesion it is, the clinician's decision, and the histology.

import { ACTIONS } from "../jobs.js";
import { el, field, select } from "../parts/dom.js";
import { capitalised } from "../parts/words.js";
import { service } from "../server/service.js";
import { detailsFields, readDetails } from "./details.js";
import { recordForm } from "./record-form.js";
import { visitOf } from "./visits.js";

const read = (form) => Object.fromEntries(new FormData(form));
const saveButton = (title) => () => el("button.primary", {}, title);
const note = (content) => field("Note", el("input", { name: "note", value: content?.note ?? "", maxLength: 4096 }));

function scope(item) {
  const count = visitOf(item).length;
  return count > 1 && el("p.faint", {}, `Applies to all ${count} photos of this visit.`);
}

export const detailsForm = () => recordForm({
  kind: "details",
  fields: (content) => detailsFields(content ?? {}),
  read: readDetails,
  buttons: saveButton("Save details"),
});

export const decisionForm = () => recordForm({
  kind: "decision",
  fields(content, item) {
    const choices = { ...ACTIONS, ...(item.decision?.action && { "": "No decision" }) };
    const radios = Object.entries(choices).map(([value, title]) => el(
      "label.option",
      {},
      el("input", { type: "radio", name: "action", value, required: true, checked: Boolean(value) && content?.action === value }),
      title,
    ));
    return [el("div.options", { role: "radiogroup", ariaLabel: "Decision" }, radios), note(content), scope(item)];
  },
  read,
  targets: visitOf,
  buttons: saveButton("Save decision"),
});

export const histologyForm = () => recordForm({
  kind: "histology",
  fields(content, item) {
    const names = service.workspace.histologies.map((name) => [name, capitalised(name)]);
    const choices = { "": "None yet", ...Object.fromEntries(names) };
    const diagnosis = select(choices, content?.diagnosis, { name: "diagnosis", required: !item.histology });
    return [el("div.fields.wide", {}, field("Diagnosis", diagnosis), note(content)), scope(item)];
  },
  read,
  targets: visitOf,
  buttons: saveButton("Save histology"),
});
