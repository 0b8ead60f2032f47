// The small pieces that show a case's status, scores and picture.

import { STATUSES } from "../jobs.js";
import { thumbnailUrl } from "../server/thumbnails.js";
import { el } from "./dom.js";
import { capitalised, formatted } from "./words.js";

export const badge = (status) => el(`span.badge.${status}`, {}, STATUSES[status]);

/** A score as a number and a bar, with a mark at its threshold if it has one. */
export function scoreBar(name, score, { threshold, remark, text = formatted(score) } = {}) {
  const scale = el(threshold == null ? "span.scale" : "span.scale.marked");
  scale.style.setProperty("--score", `${100 * score}%`);
  scale.style.setProperty("--threshold", `${100 * threshold}%`);
  const title = el("span", {}, capitalised(name), remark && el("span.faint", {}, ` · ${remark}`));
  return el("span.score", {}, title, el("b", {}, text), scale);
}

export function verdict(status, title, ...paragraphs) {
  const lines = paragraphs.filter(Boolean).map((text) => el("p", {}, text));
  return el(`div.verdict.${status}`, {}, el("h2", {}, title), lines);
}

const inSight = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting || !target.isConnected) inSight.unobserve(target);
    if (isIntersecting) target.load();
  }
}, { rootMargin: "200px" });

/** It is fetched only once it is near the screen. */
export function thumbnail(item) {
  const frame = el("span.thumbnail");
  frame.load = async () => {
    const src = await thumbnailUrl(item);
    if (src) frame.append(el("img", { src, alt: "" }));
  };
  if (item.has_file || item.result) inSight.observe(frame);
  return frame;
}
