// Lesion photos: the worklist and a case's meaning.

import { table } from "./api.js";
import { capitalised, download, el, formatted, scoreBar, sentence } from "./dom.js";
import { isWaiting } from "./store.js";
import { press, verdict, viewer } from "./viewer.js";

const SHOWN = 3; // Labels in a row of the list, and heat maps in a case.
const VERDICTS = {
  refer: [
    "Refer for review",
    "A clinician should look at this lesion. The threshold is set low so as to miss few cancers, so many referred lesions are harmless.",
  ],
  routine: [
    "Routine: below the referral threshold",
    "This does not rule out cancer. Refer anyway if the lesion is new, changing or bleeding, or worries you or the patient.",
  ],
  retake: [
    "Retake the photo",
    "It was not scored, so nothing is known about this lesion. Take a sharp, well-lit photo, close up, with the lesion in the middle.",
  ],
};
const MEANING = [
  ["What the score means", "It runs from 0 to 1, and says how much this photo looks like those with that diagnosis among the photos that the model learnt from."],
  ["What it does not mean", "It is not a diagnosis, and not this patient’s chance of cancer. The model sees one photo and no history. It is less reliable on cameras, skin tones and body sites that it has seen little of."],
];

/** In the model's order, unless there are too many: then the reasons and the highest come first. */
function leading({ probabilities, reasons }) {
  const scores = Object.entries(probabilities);
  const weight = ([label, score]) => score + reasons.includes(label);
  return scores.length > SHOWN ? scores.sort((a, b) => weight(b) - weight(a)) : scores;
}

function detail(item, model) {
  const { decision, note, reasons } = item.answer;
  const scores = leading(item.answer);
  const labels = scores.slice(0, SHOWN).map(([label]) => label);
  const { figure, prefetch, show } = viewer(item, "The photo as it was added.");
  const choices = [null, ...labels].map((label) => {
    const onclick = ({ currentTarget }) => {
      press(choices, currentTarget);
      show(label);
    };
    return el("button", { onclick }, label ? `Heat map: ${label}` : "Photo");
  });
  if (labels.length) figure.firstChild.after(el("div.actions", {}, ...choices));
  prefetch(labels);
  choices[labels.length ? Math.max(labels.indexOf(reasons[0]), 0) + 1 : 0].click();

  const bars = scores.map(([label, score]) => {
    const threshold = (item.answer.thresholds ?? model?.thresholds)?.[label];
    return scoreBar(label, score, threshold, threshold === undefined ? undefined : `threshold ${formatted(threshold)}`);
  });
  const meaning = MEANING.flatMap(([title, text]) => [el("h3", {}, title), el("p", {}, text)]);
  const [title, advice] = VERDICTS[decision];
  return [
    verdict(decision, title, sentence(note), advice),
    figure,
    el("div", {}, ...bars, ...(scores.length ? meaning : [])),
  ];
}

function row({ name, answer, failure, model }) {
  const { decision, probabilities, note } = answer ?? { decision: "error", note: `error: ${failure}` };
  return { image: name, decision, probabilities, note, model };
}

export const screening = {
  name: "screening",
  route: "screen",
  title: "Screen lesion photos",
  purpose: "Sorts photos of skin lesions by how urgently a clinician should see them. Triage support, never a diagnosis.",
  invitation: "Drop photos or a folder here",
  unserved: "No screening model is served. Start cutis serve without --model to use the starter model.",
  listTitle: "Worklist, most urgent first",
  kinds: { refer: "Refer", retake: "Retake", error: "Failed", waiting: "Waiting", routine: "Routine" },
  kindOf: (item) => item.answer.decision,
  summary: (item) => sentence(item.answer.note),
  figures: (item) =>
    leading(item.answer).slice(0, SHOWN).map(([label, score]) =>
      el("span", {}, `${capitalised(label)} score `, el("b", {}, formatted(score)))),
  advice: () => "Open a photo for its heat map and what its score means.",
  detail,
  downloads: [
    {
      title: "Download the list (CSV)",
      ready: (items) => !items.some(isWaiting),
      run: async (items) => download(await table("worklist", items.map(row)), "worklist.csv"),
    },
  ],
};
