// Where files are added. A drop anywhere on the page counts.

import { reporting } from "../parts/dialogs.js";
import { button, el } from "../parts/dom.js";
import { service } from "../server/service.js";
import { chosen, dropped } from "./files.js";
import { settingsFields } from "./settings.js";

/** `take` gets a list of {path, file}. `more` are further buttons. */
export function dropZone(job, signal, take, ...more) {
  const onchange = ({ target }) => {
    reporting(take)(chosen(target));
    target.value = "";
  };
  const files = el("input", { id: "files", type: "file", multiple: true, hidden: true, onchange });
  const folder = el("input", { id: "folder-files", type: "file", webkitdirectory: true, hidden: true, onchange });
  const accepted = `JPEG, PNG, HEIC, AVIF, TIFF, WebP, BMP or DICOM, up to ${service.upload_mb} MB and ${service.megapixels} megapixels each.`;
  const zone = el(
    "section.drop",
    { ariaLabel: "Add images" },
    el("div.invitation", {}, el("strong", {}, job.invitation), el("p.faint", {}, accepted)),
    el(
      "div.actions",
      {},
      settingsFields(job),
      button("primary", "Choose files", () => files.click()),
      button("", "Choose a folder", () => folder.click()),
      more,
    ),
    files,
    folder,
  );
  const listen = (name, listener) => addEventListener(name, listener, { signal });
  listen("dragover", () => zone.classList.add("dragging"));
  listen("dragleave", () => zone.classList.remove("dragging"));
  listen("drop", reporting(async ({ dataTransfer }) => {
    zone.classList.remove("dragging");
    const isWanted = dataTransfer.types.includes("Files") && !document.querySelector("dialog[open]");
    if (isWanted) await take(await dropped(dataTransfer));
  }));
  return zone;
}
