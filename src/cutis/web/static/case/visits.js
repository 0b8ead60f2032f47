// A lesion's visits side by side, and the patient's other lesions.

import { el, panel } from "../parts/dom.js";
import { badge, thumbnail } from "../parts/marks.js";
import { decidingScores } from "../parts/scores.js";
import { capitalised, counted, day, formatted } from "../parts/words.js";
import { summaryOf } from "./summaries.js";

const ofLesion = (item) => (item.details?.lesion
  ? item.patient_photos.filter(({ details }) => details.lesion === item.details.lesion)
  : [item]);

/** The photos of this photo's lesion on its date, itself among them. */
export const visitOf = (item) => ofLesion(item).filter(({ date }) => date === item.date);

export function visitPanels(item) {
  const own = ofLesion(item);
  const visits = [...Map.groupBy(own, ({ date }) => date)];
  const others = item.patient_photos.filter(({ id }) => !own.some((photo) => photo.id === id));
  const lesions = [...Map.groupBy(others, ({ details }) => details.lesion)];
  const columns = (groups, title) => el("div.visits", {}, groups.map(([key, photos]) => column(title(key), photos, item)));
  return [
    own.length > 1 && panel(`This lesion: ${counted(visits.length, "visit")}`, columns(visits, (date) => day(date))),
    others.length && panel("This patient’s other photos", columns(lesions, (name) => (name ? `Lesion ${name}` : "No lesion named"))),
  ];
}

function column(title, photos, current) {
  const said = (kind) => [...new Set(photos.map((photo) => photo[kind] && summaryOf(kind, photo[kind], "")))];
  const lines = [...said("decision"), ...said("histology")].filter(Boolean).map((text) => el("p.faint", {}, text));
  return el("div.visit", {}, el("h3", {}, title), el("div.photos", {}, photos.map((photo) => card(photo, current))), lines);
}

function card(photo, current) {
  const [lead] = photo.result ? decidingScores(photo.result, 2) : [];
  return el(
    "a.photo",
    { href: `#screening/${photo.id}`, ariaCurrent: photo.id === current.id ? "true" : null, title: photo.name },
    thumbnail(photo),
    el(
      "span.bar",
      {},
      badge(photo.result?.decision ?? photo.state),
      lead && el("span.faint", {}, `${capitalised(lead.name)} `, el("b", {}, formatted(lead.score))),
    ),
  );
}
