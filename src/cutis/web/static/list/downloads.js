// The lists' downloads.

import { announce, asked, reporting } from "../parts/dialogs.js";
import { button, download, el } from "../parts/dom.js";
import { read } from "../server/api.js";

const fetched = async (name, query) => download(await read(`downloads/${name}`, query), name);

const offer = (title, action) => button("", title, reporting(() => {
  announce("");
  return action();
}));

export const outcomesButton = () => offer("Download outcomes…", () => {
  const discharged = el("input", { type: "checkbox" });
  const content = [
    el("p", {}, "A ZIP file of the photos whose visit has a histology, with their patients and lesions. Unpack it, and give the folder to cutis recalibrate or cutis train."),
    el("label.choice", {}, discharged, "Also the lesions that were discharged as benign, with no biopsy"),
    el("p.faint", {}, "Those are unverified. Without them, though, the benign lesions are only those that looked worrying enough to biopsy."),
  ];
  const send = () => fetched("outcomes.zip", { discharged: discharged.checked });
  return asked("Download outcomes", content, "Download", { send });
});

export const downloadButtons = (job) => (job.name === "screening"
  ? [offer("Download the list", () => fetched("worklist.csv")), outcomesButton()]
  : [
    offer("Download corrections", () => fetched("corrections.csv")),
    offer("With images (ZIP)", () => fetched("corrections.zip")),
  ]);
