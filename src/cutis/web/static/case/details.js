// The fields that say whose lesion a photo shows.

import { el, field, fill, select } from "../parts/dom.js";
import { read } from "../server/api.js";

const SEXES = { "": "Not given", female: "Female", male: "Male", other: "Other" };
const MODALITIES = { "": "Not given", dermoscopic: "Dermoscopic", clinical: "Clinical" };
/** The ISIC Archive's sites. Any other can be typed. */
const SITES = ["head/neck", "anterior torso", "posterior torso", "lateral torso", "upper extremity", "lower extremity", "palms/soles", "oral/genital"];

export function detailsFields({ patient = "", lesion = "", date, age, sex = "", site = "", modality = "" }) {
  const text = (name, value) => el("input", { name, value, maxLength: 200 });
  const inputs = {
    patient: text("patient", patient),
    lesion: text("lesion", lesion),
    date: el("input", { name: "date", type: "date", value: date ?? "", min: "1900-01-01", max: "2199-12-31" }),
    age: el("input", { name: "age", type: "number", min: 0, max: 120, value: age ?? "" }),
    sex: select(SEXES, sex, { name: "sex" }),
    site: text("site", site),
    modality: select(MODALITIES, modality, { name: "modality" }),
  };
  const lesions = suggestions(inputs.lesion, []);
  const recall = () => fillFromOtherPhotos(inputs, lesions).catch(() => {}); // Only a convenience.
  inputs.patient.onchange = inputs.lesion.onchange = recall;
  inputs.lesion.oninput = inputs.patient.oninput = () => (inputs.patient.required = Boolean(inputs.lesion.value.trim()));
  return el(
    "div.fields",
    {},
    field("Patient id", inputs.patient),
    field("Lesion", inputs.lesion),
    field("Date of visit", inputs.date),
    field("Age", inputs.age),
    field("Sex", inputs.sex),
    field("Site", inputs.site),
    field("Kind of photo", inputs.modality),
    lesions,
    suggestions(inputs.site, SITES),
  );
}

export function readDetails(form) {
  const { date, age, ...texts } = Object.fromEntries(new FormData(form));
  return { ...texts, date: date || null, age: age ? Number(age) : null };
}

const options = (values) => values.map((value) => el("option", { value }));

function suggestions(input, values) {
  const list = el("datalist", { id: `known-${input.name}` }, options(values));
  input.setAttribute("list", list.id);
  return list;
}

/** A known patient brings their sex and their lesions, and a known lesion its site. */
async function fillFromOtherPhotos(inputs, lesions) {
  const patient = inputs.patient.value.trim();
  if (!patient) return;
  const { cases } = await read("cases", { job: "screening", patient, order: "newest" });
  const known = cases.map(({ details }) => details);
  const ofLesion = known.filter(({ lesion }) => lesion && lesion === inputs.lesion.value.trim());
  fill(lesions, options([...new Set(known.map(({ lesion }) => lesion))].filter(Boolean)));
  for (const [name, among] of [["sex", known], ["site", ofLesion]]) {
    const value = among.find((details) => details[name])?.[name];
    if (!value || inputs[name].value || inputs[name] === document.activeElement) continue;
    inputs[name].value = value;
    inputs[name].dispatchEvent(new Event("input", { bubbles: true }));
  }
}
