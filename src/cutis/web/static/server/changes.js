// Keeping the page up with the scoring and with other people's work.

import { reporting } from "../parts/dialogs.js";
import { read } from "./api.js";

const EVERY_MS = 1500;
const LONGEST_MS = 5000;
const REST = 10; // Times as long as the last look took.
const [SOONEST_MS, MS_A_FILE] = [200, 20];
const listeners = new Set();
let seen = null;
let restarted;
let earlyLook;

/** Calls `refresh` now, and after each change until the view is left. Calls never overlap. */
export function onChange(signal, refresh) {
  let last = Promise.resolve();
  const inTurn = () => (last = last.catch(() => {}).then(() => signal.aborted || refresh()));
  listeners.add(inTurn);
  signal.addEventListener("abort", () => listeners.delete(inTurn));
  return inTurn();
}

export const refreshView = () => Promise.all([...listeners].map((listener) => reporting(listener)()));

export async function lookForChanges() {
  const version = await read("version").catch((error) => {
    if (error.status === 404) return "no workspace";
    throw error;
  });
  if (version === seen) return;
  const isRestart = seen && version.split("-")[0] !== seen.split("-")[0];
  seen = version;
  if (isRestart) await restarted();
  await refreshView();
}

/** Where the waiting files should be scored before the next usual look, looks once more by then. */
export function expectScores(files) {
  const wait = Math.max(files * MS_A_FILE, SOONEST_MS);
  clearTimeout(earlyLook);
  if (files && wait < EVERY_MS && !document.hidden) earlyLook = setTimeout(reporting(lookForChanges), wait);
}

/** Resolves once the present version is known, so that a view drawn after that misses nothing. */
export async function watchForChanges({ onRestart }) {
  restarted = onRestart;
  await reporting(lookForChanges)();
  setTimeout(keepLooking, EVERY_MS);
}

/** A busy machine is asked less often, which leaves its cores to the scoring. */
async function keepLooking() {
  const start = performance.now();
  if (!document.hidden) await reporting(lookForChanges)();
  const rest = REST * (performance.now() - start);
  setTimeout(keepLooking, Math.min(Math.max(rest, EVERY_MS), LONGEST_MS));
}
