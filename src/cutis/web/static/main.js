// The start of the page, and which view the address shows.

import { JOBS } from "./jobs.js";
import { showList } from "./list/page.js";
import { agreed, announce, reporting } from "./parts/dialogs.js";
import { byId, el, fill } from "./parts/dom.js";
import { showReviewer } from "./parts/reviewer.js";
import { sentence } from "./parts/words.js";
import { erase } from "./server/api.js";
import { lookForChanges, watchForChanges } from "./server/changes.js";
import { moveIn } from "./server/moving-in.js";
import { loadService, service } from "./server/service.js";
import { adoptToken } from "./server/token.js";

let leaving = new AbortController();

/** A view fills the page, and stops its requests and listeners when `signal` says it was left. */
async function viewFor(section, caseId) {
  if (service.workspace && section in JOBS && !caseId) return (page, signal) => showList(page, signal, JOBS[section]);
  const { showCase, showModelCards, showMonitoring, showUnstored } = await import("./views.js");
  if (section === "models") return showModelCards;
  if (!service.workspace) return (page, signal) => showUnstored(page, signal, JOBS[section]);
  if (section === "monitoring") return showMonitoring;
  return (page, signal) => showCase(page, signal, JOBS[section], Number(caseId));
}

async function show() {
  const address = location.hash.match(/^#(screening|annotation|monitoring|models)(?:\/(\d+))?$/);
  const [, section = service.models[0]?.job ?? "screening", caseId] = address ?? [];
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${section}` ? "page" : null;
  }
  for (const dialog of document.querySelectorAll("dialog:not(#sign-in)")) dialog.close();
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  fill(byId("page"));
  scrollTo(0, 0);
  try {
    const view = await viewFor(section, caseId);
    if (!signal.aborted) await view(byId("page"), signal);
  } catch (error) {
    if (!signal.aborted) fill(byId("page"), el("p.caution", {}, sentence(error.message)));
  }
}

/** The view is drawn afresh only if the server now has other models or another slide folder. */
async function followRestart() {
  const before = JSON.stringify(service);
  await loadService();
  if (JSON.stringify(service) !== before) await show();
}

async function eraseEverything() {
  const question = "Erase every photo and biopsy image in this workspace, with all scores, decisions and reviews, for everyone who uses it? This cannot be undone. Your original files stay.";
  if (!(await agreed("Erase everything?", question, "Erase everything"))) return;
  await erase({ everything: true });
  await lookForChanges();
  announce("Erased.");
}

// Left to itself, the browser would leave the page to show a dropped file.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
addEventListener("hashchange", async () => {
  await adoptToken();
  if (service.models) show();
});

await adoptToken();
await loadService();
if (service.workspace) {
  byId("folder").textContent = service.workspace.folder;
  byId("about").hidden = false;
  byId("erase-everything").onclick = reporting(eraseEverything);
  showReviewer();
  await watchForChanges({ onRestart: followRestart });
  reporting(moveIn)();
}
await show();
setTimeout(() => import("./views.js"), 300); // Ahead of need, in case the server stops later.
