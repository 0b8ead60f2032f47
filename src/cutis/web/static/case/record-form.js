// A form for one kind of record. It never overwrites what its user has not seen.

import { announce } from "../parts/dialogs.js";
import { button, el, fill } from "../parts/dom.js";
import { reviewer } from "../parts/reviewer.js";
import { moment, sentence } from "../parts/words.js";
import { post } from "../server/api.js";
import { refreshView } from "../server/changes.js";
import { summaryOf } from "./summaries.js";

/** Unsaved edits by case and kind, as {content, seen}. They outlast a visit to another case. */
const drafts = new Map();

addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());

export const hasDraft = (id) => [...drafts.keys()].some((key) => key.startsWith(`${id} `));

export function forgetDrafts(id) {
  for (const key of drafts.keys()) if (key.startsWith(`${id} `)) drafts.delete(key);
}

/**
 * `fields(content, item)` draws the inputs and `read(form, submitter)` gives their content.
 * `targets(item)` are the cases that the record is saved on. `basis(item)` is what else the
 * fields depend on. Gives the form, with a function that takes each new state of the case.
 */
export function recordForm({ kind, fields, read, buttons, targets = (item) => [item], basis = () => null }) {
  const inputs = el("div");
  const notices = el("div", { role: "alert" });
  const state = el("span.faint", { role: "status" });
  const actions = el("div.actions");
  const form = el("form.record", { autocomplete: "off", name: kind }, inputs, notices, el("div.bar", {}, state, actions));
  let item, drawn, seen;
  let isSaving = false;

  const key = () => `${item.id} ${kind}`;
  const revisions = () => Object.fromEntries(targets(item).map(({ id, revisions }) => [id, revisions[kind] ?? 0]));
  const last = () => item.history.findLast((record) => record.kind === kind);

  function update(newest) {
    item = newest;
    const draft = drafts.get(key());
    const signature = JSON.stringify([revisions(), basis(item)]);
    if (!drawn || (signature !== drawn && !draft)) {
      const focused = [...form.elements].indexOf(document.activeElement);
      drawn = signature;
      seen = draft?.seen ?? revisions();
      fill(inputs, fields(draft?.content ?? item[kind], item));
      fill(actions, buttons(item));
      fill(notices, disagreements());
      if (focused >= 0) (form.elements[focused] ?? actions.lastChild).focus({ preventScroll: true });
    }
    showState();
  }

  function showState() {
    const saved = last() ? `Saved by ${last().who}, ${moment(last().at)}` : "";
    state.textContent = isSaving ? "Saving…" : drafts.has(key()) ? "Not saved yet" : saved;
    state.classList.toggle("unsaved", drafts.has(key()));
  }

  function disagreements() {
    const own = item[kind] && summaryOf(kind, item[kind]);
    const others = targets(item).filter((other) => other[kind] && summaryOf(kind, other[kind]) !== own);
    return others.map((other) => el("p.caution", {}, `${other.name}, of the same visit, has “${summaryOf(kind, other[kind])}”. Saving here replaces that.`));
  }

  async function save(content) {
    if (isSaving) return;
    const draft = { content, seen };
    drafts.set(key(), draft);
    try {
      const who = await reviewer();
      isSaving = true;
      showState();
      const edits = Object.entries(seen).map(([id, revision]) => ({ case: Number(id), revision, content: { ...content, kind } }));
      await post("records", { who, edits });
      seen = Object.fromEntries(edits.map((edit) => [edit.case, edit.revision + 1]));
      // What was typed while it was being saved stays a draft.
      if (drafts.get(key()) === draft) drafts.delete(key());
      else drafts.set(key(), { ...drafts.get(key()), seen });
      fill(notices);
      announce("");
      await refreshView();
    } catch (error) {
      if (error.status === 409) await showConflict(error, content);
      else fill(notices, el("p.problem", {}, sentence(error.message)));
    } finally {
      isSaving = false;
      showState();
    }
  }

  async function showConflict(error, mine) {
    await refreshView();
    const shownNow = revisions();
    const theirs = [...new Set(targets(item).filter((one) => one[kind]).map((one) => summaryOf(kind, one[kind])))];
    const keepTheirs = () => {
      drafts.delete(key());
      drawn = null;
      update(item);
    };
    const replace = () => {
      seen = shownNow;
      save({ ...read(form), ...("confirmed" in mine && { confirmed: mine.confirmed }) });
    };
    fill(notices, el(
      "div.caution.conflict",
      {},
      el("p", {}, el("strong", {}, error.message)),
      theirs.map((text) => el("p", {}, `It now says: ${text}`)),
      el("div.actions", {}, button("", "Keep theirs", keepTheirs), button("", "Replace with mine", replace)),
    ));
  }

  form.oninput = () => {
    drafts.set(key(), { content: read(form), seen });
    showState();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    save(read(form, event.submitter));
  };
  return { form, update };
}
