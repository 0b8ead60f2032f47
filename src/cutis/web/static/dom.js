// Building the page. Text only ever becomes text nodes, so a file's name cannot be markup.

export const byId = (id) => document.getElementById(id);

/** An element such as `el("p.faint", {hidden: true}, "text")`. Falsy children are left out. */
export function el(kind, properties = {}, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...children.filter(Boolean));
  return element;
}

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const sentence = (text) => text && capitalised(text).replace(/\.?$/, ".");

/** Resolves to the value of the button that closed the dialog. */
export function shown(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true });
  });
}

export async function agreed(question, verb) {
  byId("question-text").textContent = question;
  byId("yes").textContent = verb;
  return (await shown(byId("question"))) === "yes";
}

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A score is never shown as 0 or 1, which would read as certainty. */
export function formatted(score) {
  if (score === null) return "unknown";
  if (score < 0.01) return score < 0.00001 ? "< 0.00001" : score.toPrecision(2);
  return score > 0.999 ? "> 0.999" : score.toFixed(3);
}

/** A label's score as a number and a bar, with a mark at its threshold. */
export function scoreBar(label, score, threshold, remark) {
  const scale = el(threshold === undefined ? "span.scale.bare" : "span.scale");
  scale.style.setProperty("--score", `${100 * score}%`);
  scale.style.setProperty("--threshold", `${100 * threshold}%`);
  const name = el("span", {}, capitalised(label), remark && el("span.faint", {}, ` · ${remark}`));
  return el("span.score", {}, name, el("b", {}, formatted(score)), scale);
}
