// The name under which this browser's user saves records.

import { asked } from "./dialogs.js";
import { byId, el, field } from "./dom.js";

/** Asks for the name the first time. */
export async function reviewer() {
  const name = localStorage.getItem("reviewer") ?? (await askName());
  if (!name) throw new Error("nothing was saved, as a record needs your name");
  return name;
}

export function showReviewer() {
  const name = localStorage.getItem("reviewer");
  const title = name ? `Signing as ${name}` : "Set your name";
  Object.assign(byId("reviewer"), { textContent: title, hidden: false, onclick: askName });
}

async function askName() {
  const value = localStorage.getItem("reviewer") ?? "";
  const input = el("input", { value, required: true, pattern: ".*\\S.*", maxLength: 200 });
  const why = el("p", {}, "It is saved with each decision and review that you make, for your colleagues to see.");
  if (!(await asked("Who is reviewing?", [why, field("Your name", input)], "Continue"))) return null;
  localStorage.setItem("reviewer", input.value.trim());
  showReviewer();
  return input.value.trim();
}

addEventListener("storage", () => byId("reviewer").hidden || showReviewer());
