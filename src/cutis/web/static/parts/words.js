// Numbers, dates and labels as they are written on the page.

export const number = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const sentence = (text) => text && capitalised(text).replace(/\.?$/, ".");
export const percent = (share) => `${Math.round(100 * share)}%`;
export const listed = (texts) => new Intl.ListFormat("en-GB").format(texts);
export const dotted = (...texts) => texts.filter(Boolean).join(" · ");

/** The label `malignant` takes in melanoma too, which its bare name would not say. */
export const labelName = (label) => (label === "malignant" ? "any skin cancer" : label);

/** A score is never shown as 0 or 1, which would read as certainty. */
export function formatted(score) {
  if (score === null) return "unknown";
  if (score < 0.01) return score < 0.00001 ? "< 0.00001" : score.toPrecision(2);
  return score > 0.999 ? "> 0.999" : score.toFixed(3);
}

export const day = (date, parts = { dateStyle: "medium" }) =>
  new Date(date).toLocaleDateString("en-GB", { ...parts, timeZone: "UTC" });

export const moment = (time) =>
  new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
