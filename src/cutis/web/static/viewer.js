// A case's picture and its overlays. The server keeps no file, so it is sent again for them.

import { upload } from "./api.js";
import { el, sentence } from "./dom.js";
import { fileOf } from "./store.js";

const GONE = "The model that scored this image is no longer served, so only its thumbnail is shown.";

/** `show(label)` draws that label's overlay, or with no label the plain picture. */
export function viewer(item, plainCaption) {
  const image = el("img", { src: item.answer.thumbnail, alt: "" });
  const caption = el("figcaption", { role: "status" });
  const drawings = new Map();
  let wanted;

  /** Asks for these labels' overlays in one request, which extracts the features once. */
  function prefetch(labels) {
    const query = [["model", item.answer.model], ...labels.map((label) => ["label", label])];
    if (item.answer.mpp) query.push(["mpp", item.answer.mpp]);
    const drawing = fileOf(item).then((file) => upload("explain", file, query));
    for (const label of [null, ...labels]) if (!drawings.has(label)) drawings.set(label, drawing);
  }

  async function show(label) {
    wanted = label;
    if (!drawings.has(label)) prefetch(label ? [label] : []);
    caption.textContent = "Drawing…";
    const drawing = await drawings.get(label).catch((error) => {
      drawings.delete(label);
      const note = error.status === 404 ? GONE : error.message;
      return { picture: item.answer.thumbnail, overlays: {}, note, failed: true };
    });
    if (wanted !== label) return;
    const overlay = label && drawing.overlays[label];
    image.src = overlay || drawing.picture;
    image.alt = overlay ? `The image, marked for ${label}` : "The image";
    caption.textContent = label || drawing.failed ? sentence(drawing.note) : plainCaption;
  }

  return { figure: el("figure", {}, image, caption), prefetch, show };
}

/** Presses one button of a group, or none. */
export function press(buttons, pressed) {
  for (const button of buttons) button.ariaPressed = button === pressed;
}

export function verdict(kind, title, ...paragraphs) {
  const lines = paragraphs.filter(Boolean).map((text) => el("p", {}, text));
  return el(`div.verdict.${kind}`, {}, el("strong", {}, title), ...lines);
}
