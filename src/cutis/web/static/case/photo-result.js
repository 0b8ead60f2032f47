// What the model said of a photo, in plain words and in figures.

import { el, panel } from "../parts/dom.js";
import { scoreBar, verdict } from "../parts/marks.js";
import { decidingScores } from "../parts/scores.js";
import { formatted, percent, sentence } from "../parts/words.js";

const MOST_SCORES = 12;
const LIKELIEST = 4;
const VERDICTS = {
  refer: [
    "Refer for review",
    "A clinician should look at this lesion. The threshold is set low so as to miss few cancers, so many referred lesions are harmless.",
  ],
  routine: [
    "Routine",
    "This does not rule out cancer. Refer anyway if the lesion is new, changing or bleeding, or worries you or the patient.",
  ],
  retake: [
    "Retake the photo",
    "It was not scored, so nothing is known about this lesion. Take a sharp, well-lit photo, close up, with the lesion in the middle.",
  ],
};
const MEANING = "A score runs from 0 to 1, and says how much this photo looks like that diagnosis among the photos that the model learnt from. It is not a diagnosis, and not this patient’s chance of cancer.";

export function photoVerdict(result) {
  const [title, advice] = VERDICTS[result.decision];
  const why = reasonsFor(result).map((text) => el("strong", {}, text));
  const together = result.photos > 1 && `The ${result.photos} photos of this visit were scored together.`;
  return verdict(result.decision, title, ...why, together, sentence(result.note), advice);
}

function reasonsFor(result) {
  if (result.decision === "routine") return ["No score that leads to referral reached its threshold."];
  return decidingScores(result, MOST_SCORES).filter(({ isReason }) => isReason).map(({ name, score, threshold }) =>
    `The score for ${name}, ${formatted(score)}, reached its threshold${threshold == null ? "" : ` of ${formatted(threshold)}`}.`);
}

export function photoScores(result) {
  const bars = decidingScores(result, MOST_SCORES).map(({ name, score, threshold, isReason }) => {
    const remark = threshold != null && `threshold ${formatted(threshold)}`;
    const bar = scoreBar(name, score, { threshold, remark });
    bar.classList.toggle("reason", isReason);
    return bar;
  });
  return bars.length && panel("Scores", bars, differential(result), el("p.faint", {}, MEANING));
}

function differential(result) {
  const ranked = Object.entries(result.differential).sort((a, b) => b[1] - a[1]);
  const text = (share) => (share < 0.01 ? "< 1%" : share > 0.99 ? "> 99%" : percent(share));
  const bars = ranked.map(([name, share]) => scoreBar(name, share, { text: text(share) }));
  const rest = bars.slice(LIKELIEST);
  return bars.length && el(
    "div.differential",
    {},
    el("h3", {}, "Differential"),
    bars.slice(0, LIKELIEST),
    rest.length && el("details", {}, el("summary", {}, `${rest.length} less likely`), rest),
  );
}
