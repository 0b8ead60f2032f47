// The page: one job at a time, with its drop zone, list and downloads.

import { adoptToken, service } from "./api.js";
import { annotation } from "./biopsy.js";
import { openCard, openCase } from "./case.js";
import { agreed, byId, counted, el, sentence } from "./dom.js";
import { chosen, dropped, scoreWaiting, take } from "./intake.js";
import { drawList, ordered, showAll } from "./list.js";
import { screening } from "./screening.js";
import { cases, casesOf, changes, erase, load } from "./store.js";

const JOBS = { screening, annotation };
let job;
let redraw = null;
let adding = 0;

// Left to itself, the browser would leave the page to show a dropped file.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
for (const button of document.querySelectorAll("[data-close]")) {
  button.onclick = () => button.closest("dialog").close();
}
adoptToken();
const [served] = await Promise.all([service(), load()]);
const modelsOf = ({ name }) => served.models.filter((model) => model.job === name);
const tell = (text) => (byId("notice").textContent = text);
const settings = () => ({
  model: byId("model").value,
  mpp: byId("scale-choice").hidden ? "" : byId("scale").value,
});

function showJob() {
  adoptToken();
  const jobs = Object.values(JOBS);
  job = jobs.find(({ name }) => location.hash === `#${name}`) ?? JOBS[served.models[0].job];
  const models = modelsOf(job);
  for (const { name } of jobs) byId(`to-${name}`).ariaCurrent = name === job.name ? "page" : null;
  for (const id of ["title", "purpose", "invitation", "unserved"]) byId(id).textContent = job[id];
  byId("list-title").textContent = job.listTitle;
  byId("unserved").hidden = models.length > 0;
  byId("drop").hidden = !models.length;
  byId("model").replaceChildren(...models.map(({ name }) => el("option", { value: name }, name)));
  byId("model-choice").hidden = models.length < 2;
  byId("scale-choice").hidden = byId("scale-help").hidden = !models.some(({ mpp }) => mpp);
  byId("downloads").replaceChildren(...job.downloads.map(({ title, run }) => {
    const failed = (error) => tell(`Nothing was downloaded. ${sentence(error.message)}`);
    return el("button", { onclick: () => run(ordered(job)).catch(failed) }, title);
  }));
  byId("case").close();
  tell("");
  showAll();
  draw();
}

function draw() {
  redraw = null;
  const items = casesOf(job.name);
  drawList(job, (id) => openCase(job, modelsOf(job), id, settings));
  job.downloads.forEach(({ ready }, k) => {
    byId("downloads").children[k].disabled = adding > 0 || !ready(items);
  });
  byId("advice").textContent = job.advice(items);
  byId("erase").disabled = adding > 0 || !cases.size;
}

async function addFiles(finding) {
  if (!modelsOf(job).length) return;
  if (!byId("scale-choice").hidden && !byId("scale").reportValidity()) return;
  const fields = { job: job.name, ...settings() };
  adding += 1;
  tell("Adding…");
  showAll();
  try {
    tell(await take(await finding, fields, served.upload_mb));
  } finally {
    adding -= 1;
    draw();
  }
}

for (const id of ["files", "folder"]) {
  byId(`pick-${id}`).onclick = () => byId(id).click();
  byId(id).onchange = ({ target }) => {
    addFiles(chosen(target));
    target.value = "";
  };
}
addEventListener("dragover", () => document.body.classList.add("dragging"));
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", ({ dataTransfer }) => {
  document.body.classList.remove("dragging");
  if (!document.querySelector("dialog[open]")) addFiles(dropped(dataTransfer));
});
// Files that are not yet in the list would be lost without a word.
addEventListener("beforeunload", (event) => adding && event.preventDefault());
addEventListener("hashchange", showJob);

document.querySelector("[data-card]").onclick = () =>
  openCard(modelsOf(job).length ? modelsOf(job) : served.models);
byId("erase").onclick = async () => {
  const question = `Erase ${counted(cases.size, "image")} from this browser, with all results and corrections, in both lists? The files on your disk stay.`;
  if (!(await agreed(question, "Erase"))) return;
  await erase();
  tell("Erased.");
};
changes.addEventListener("change", () => {
  redraw ??= setTimeout(draw, 80);
  scoreWaiting(JOBS);
});

byId("accepted").textContent =
  `JPEG, PNG, HEIC, AVIF, TIFF, WebP, BMP or DICOM, up to ${served.upload_mb} MB and ${served.megapixels} megapixels each.`;
showJob();
scoreWaiting(JOBS);
