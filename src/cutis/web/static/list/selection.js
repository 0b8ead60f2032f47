// What can be done to several ticked cases at once.

import { detailsFields, readDetails } from "../case/details.js";
import { agreed, asked, reporting } from "../parts/dialogs.js";
import { button, el } from "../parts/dom.js";
import { reviewer } from "../parts/reviewer.js";
import { counted } from "../parts/words.js";
import { erase, post } from "../server/api.js";
import { refreshView } from "../server/changes.js";
import { modelsFor } from "../server/service.js";
import { settingsFor } from "./settings.js";

/** Resolves to whether they were erased. */
export async function eraseCases(job, items) {
  const what = items.length === 1 ? items[0].name : counted(items.length, job.noun);
  const question = `Erase ${what} from the workspace, with all scores and records, for everyone? This cannot be undone. The original stays where it is.`;
  if (!(await agreed("Erase?", question, "Erase"))) return false;
  await erase({ cases: items.map(({ id }) => id) });
  return true;
}

export const scoreAgain = (job, items) =>
  post("scoring", { cases: items.map(({ id }) => id), ...settingsFor(job) });

async function group(_job, items) {
  const who = await reviewer();
  const help = el("p.faint", {}, "Photos with the same patient and lesion are one lesion, and those on one date are one visit. A blank field leaves each photo’s own value.");
  const send = (form) => {
    const given = Object.entries(readDetails(form)).filter(([, value]) => value !== "" && value !== null);
    const edits = items.map(({ id, details, revisions }) => ({
      case: id,
      revision: revisions.details ?? 0,
      content: { ...details, ...Object.fromEntries(given), kind: "details" },
    }));
    return post("records", { who, edits });
  };
  return asked(`Group ${counted(items.length, "photo")}`, [help, detailsFields({})], "Save", { send });
}

/** `ticked` maps ids to cases as they were last shown. */
export function selectionBar(job) {
  const ticked = new Map();
  const count = el("strong", { role: "status" });
  const acting = (action) => reporting(async () => {
    const isDone = await action(job, [...ticked.values()]);
    if (isDone) ticked.clear();
    await refreshView();
  });
  const element = el(
    "div.selection.bar",
    { hidden: true },
    count,
    el(
      "div.actions",
      {},
      job.name === "screening" && button("primary", "Group…", acting(group)),
      modelsFor(job).length && button("", "Score again", acting(scoreAgain)),
      button("danger", "Erase…", acting(eraseCases)),
      button("quiet", "Clear", acting(() => true)),
    ),
  );

  function draw() {
    element.hidden = !ticked.size;
    count.textContent = `${ticked.size} selected`;
  }

  function tick(item, isTicked) {
    if (isTicked) ticked.set(item.id, item);
    else ticked.delete(item.id);
    draw();
  }

  /** Only rows in sight stay ticked, so that no action reaches a case that is not shown. */
  function keepTo(items) {
    const kept = items.filter(({ id }) => ticked.has(id));
    ticked.clear();
    for (const item of kept) ticked.set(item.id, item);
    draw();
  }

  return { element, tick, keepTo, isTicked: ({ id }) => ticked.has(id) };
}
