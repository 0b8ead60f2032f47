// Which of a photo's scores are shown.

import { labelName } from "./words.js";

/** In the model's order, unless there are more than `most`: then the reasons and the highest. */
export function leadingLabels({ probabilities, reasons, referable }, most) {
  const labels = Object.keys(probabilities);
  const weight = (label) => probabilities[label] + (referable == null && reasons.includes(label));
  return (labels.length > most ? labels.sort((a, b) => weight(b) - weight(a)) : labels).slice(0, most);
}

/** The scores that meet a threshold. A model of diagnoses has one: the sum of those to refer. */
export function decidingScores(result, most) {
  const { probabilities, thresholds, reasons, referable } = result;
  if (referable != null) {
    const [threshold] = Object.values(thresholds);
    return [{ name: "any diagnosis to refer", score: referable, threshold, isReason: reasons.length > 0 }];
  }
  return leadingLabels(result, most).map((label) => ({
    name: labelName(label),
    score: probabilities[label],
    threshold: thresholds[label],
    isReason: reasons.includes(label),
  }));
}
