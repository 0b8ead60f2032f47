// Biopsy images: ranked terms, their regions, and the reviewer's corrections.

import { table } from "./api.js";
import { download, el, scoreBar, sentence } from "./dom.js";
import { cases, fileOf, update } from "./store.js";
import { press, verdict, viewer } from "./viewer.js";
import { zip } from "./zip.js";

const DRAWN_AHEAD = 6;

const offered = (item) => Object.keys(item.answer.probabilities);
const termsOf = (item) =>
  (item.terms ?? item.answer.terms).filter((term) => offered(item).includes(term));
const reviewed = (items) => items.filter((item) => item.reviewed);

function detail(item, model) {
  const { probabilities, note, diagnoses } = item.answer;
  const ranked = offered(item).sort((a, b) => probabilities[b] - probabilities[a]);
  const { figure, prefetch, show } = viewer(item, "Select a term to light up its regions.");
  prefetch(ranked.slice(0, DRAWN_AHEAD));
  show(null);
  if (!ranked.length) return [verdict("unscored", "Not scored", sentence(note)), figure];

  const boxes = ranked.map((term) => {
    const checked = termsOf(item).includes(term);
    const onchange = () => update(item.id, { terms: ranked.filter((_, k) => boxes[k].checked) });
    return el("input", { type: "checkbox", checked, onchange, ariaLabel: `${term} is present` });
  });
  const buttons = ranked.map((term) => {
    const onclick = ({ currentTarget }) => {
      const lit = currentTarget.ariaPressed !== "true";
      press(buttons, lit && currentTarget);
      show(lit ? term : null);
    };
    const remark = item.answer.terms.includes(term) && "suggested";
    const bar = scoreBar(term, probabilities[term], model?.thresholds[term], remark);
    return el("button", { onclick, ariaPressed: false }, bar);
  });
  const rows = ranked.map((_, k) => el("li.term", {}, el("label", {}, boxes[k]), buttons[k]));
  figure.classList.add("pinned");
  const panel = el(
    "div",
    {},
    el("p", {}, "Tick the terms that are present, then mark the image as reviewed."),
    note && el("p.caution", {}, sentence(note)),
    el("ul.terms", {}, ...rows),
    ...reviewControls(item),
    diagnoses.length && el("h3", {}, "Diagnoses that fit the suggested terms"),
    diagnoses.length && el("p", {}, diagnoses.join(", ")),
    el("p.faint", {}, "Scores run from 0 to 1, and a term is suggested from the mark on its bar. They are not a diagnosis."),
  );
  return [figure, panel];
}

function reviewControls({ id, patient }) {
  const oninput = () => update(id, { patient: input.value.trim() });
  const input = el("input", { value: patient ?? "", oninput, maxLength: 200, autocomplete: "off" });
  const state = el("p.faint", { role: "status" });
  const button = el("button", {
    onclick() {
      update(id, { reviewed: !cases.get(id).reviewed });
      draw();
    },
  });
  function draw() {
    const done = Boolean(cases.get(id).reviewed);
    button.textContent = done ? "Undo review" : "Mark as reviewed";
    button.classList.toggle("primary", !done);
    state.textContent = done
      ? "Reviewed: the ticked terms go into the corrections."
      : "Not reviewed, so not in the corrections. A patient id keeps one patient’s images together in training.";
  }
  draw();
  return [el("div.bar.review", {}, el("label", {}, "Patient id (optional) ", input), button), state];
}

function corrections(items, names) {
  return table("corrections", items.map((item, k) => ({
    image: names[k],
    reviewed: item.reviewed,
    terms: termsOf(item),
    offered: offered(item),
    patient_id: item.patient,
    mpp: item.answer.mpp,
  })));
}

async function downloadTable(all) {
  const items = reviewed(all);
  download(await corrections(items, items.map((item) => item.name)), "corrections.csv");
}

/** Numbered names, which are safe on any disk and keep namesakes apart. */
async function downloadDataset(all) {
  const items = reviewed(all);
  const plain = (path) => path.replace(/[^\p{L}\p{N}.-]+/gu, "_").replace(/\.+$/, "");
  const names = items.map(({ path }, k) => `images/${k + 1}-${[...plain(path)].slice(-60).join("")}`);
  const files = await Promise.all(items.map(fileOf));
  const members = [["labels.csv", await corrections(items, names)], ...names.map((n, k) => [n, files[k]])];
  download(await zip(members), "corrections.zip");
}

function advice(items) {
  const hasNamesake = (item) => items.some((other) => other !== item && other.path === item.path);
  if (reviewed(items).some(hasNamesake)) {
    return "Some files share a name, so the table alone cannot tell them apart. For training, download it with its images.";
  }
  return "Open an image to check its terms. Only reviewed images go into the corrections.";
}

export const annotation = {
  name: "annotation",
  route: "annotate",
  title: "Annotate biopsy images",
  purpose: "Suggests pathology terms for images of stained sections, for you to check. Research support, never a diagnosis.",
  invitation: "Drop biopsy images or a folder here",
  unserved: "No biopsy model is served. Train one on your own archive with cutis train, then start cutis serve --model FILE.",
  listTitle: "Images",
  kinds: { unreviewed: "To review", unscored: "Not scored", error: "Failed", waiting: "Waiting", reviewed: "Reviewed" },
  kindOf: (item) => (item.reviewed ? "reviewed" : offered(item).length ? "unreviewed" : "unscored"),
  summary(item) {
    if (!offered(item).length) return sentence(item.answer.note);
    const state = item.reviewed ? "Confirmed" : item.terms ? "Edited, not yet confirmed" : "Suggested";
    return `${state}: ${termsOf(item).join(", ") || "no term"}`;
  },
  figures: () => [],
  advice,
  detail,
  downloads: [
    { title: "Download corrections (CSV)", ready: (items) => reviewed(items).length, run: downloadTable },
    { title: "With images (ZIP)", ready: (items) => reviewed(items).length, run: downloadDataset },
  ],
};
