// Each served model's card. It leads with how to act on a result, and ends with how it was made.

import { el, fill, panel, table } from "../parts/dom.js";
import { capitalised, formatted, labelName, listed, percent } from "../parts/words.js";
import { badge } from "../parts/marks.js";
import { service } from "../server/service.js";

const RESULTS = [
  ["refer", "A clinician should see the lesion. The model is set to miss few cancers, so many referred lesions are harmless."],
  ["routine", "Cancer is not ruled out. Refer anyway if the lesion is new, changing or bleeding, or worries you or the patient."],
  ["retake", "Nothing is known yet. Take a sharp, well-lit photo, close up, with the lesion in the middle."],
];
const LIMITS = {
  screening: "It has not examined the patient. It is less reliable on cameras, skin tones and body sites that it has seen little of.",
  annotation: "It is less reliable on stains, scanners and tissues that it has seen little of. What it does not suggest may still be present.",
};

export function showModelCards(page) {
  const title = el("div", {}, el("h1", {}, "Model card"), el("p.faint", {}, "Research and triage support, never a diagnosis."));
  fill(page, el("div.heading", {}, title), el("div.stack", {}, service.models.map(card)));
}

function card({ name, job, method, thresholds, mpp, sections }) {
  const section = (title, ...content) => content.flat().some(Boolean) && el("section", {}, el("h3", {}, title), ...content);
  const paragraphs = (texts) => texts.filter(Boolean).map((text) => el("p", {}, text));
  const labels = Object.keys(thresholds);
  const purpose = job === "screening"
    ? `It sorts photos of skin lesions by how urgently a clinician should see them. It refers for ${listed(sections.refers_on.map(labelName)) || "no diagnosis"}, and does not look for other diseases.`
    : `It suggests ${sections.is_distribution ? "one of the diagnoses below" : "terms"} for images of stained sections, for a pathologist to check${mpp ? `, and reads them at ${mpp} microns per pixel` : ""}.`;
  const meanings = RESULTS.flatMap(([status, text]) => [el("dt", {}, badge(status)), el("dd", {}, text)]);
  // A photo's threshold may depend on its kind, so only its case states it.
  const hasMarks = job === "annotation" && !sections.is_distribution;
  const headings = ["Label", "Share of training images", ...(hasMarks ? ["Suggested from"] : [])];
  const rows = labels.map((label, k) =>
    [capitalised(labelName(label)), percent(sections.shares[k]), formatted(thresholds[label])].slice(0, headings.length));
  const element = panel(
    el("bdi", {}, name),
    section("What it is for", paragraphs([purpose])),
    job === "screening" && section("What to do with a result", el("dl.meanings", {}, meanings)),
    section("Where to be careful", el("ul", {}, [LIMITS[job], ...sections.cautions].map((text) => el("li", {}, text)))),
    section("How well it did", [...Map.groupBy(sections.results, ({ trial }) => trial)].flatMap(resultsTable)),
    section("What it learnt", table("Labels", headings, rows)),
    section("How it was made", paragraphs([`Method: ${method}.`, ...sections.training])),
    section("Credit and licence", paragraphs([sections.credit])),
  );
  element.classList.add("model-card");
  return element;
}

/** A figure such as "94% (92% to 96%)" gets its interval on a second line. */
function resultsTable([trial, results]) {
  const names = [...new Set(results.toSorted((a, b) => b.figures.length - a.figures.length).flatMap(({ figures }) => figures.map(([name]) => name)))];
  const cell = (text = "–") => {
    const [value, range] = text.split(/ (?=\()/);
    return el("span", {}, value, range && el("small", {}, ` ${range}`));
  };
  const rows = results.map(({ subset, figures }) => [subset, ...names.map((name) => cell(new Map(figures).get(name)))]);
  return [el("h4", {}, trial), table(trial, ["Images", ...names.map(capitalised)], rows)];
}
