// Adding files: the whole batch is recorded first, so that whatever does not arrive stays in view.

import { counted } from "../parts/words.js";
import { post, sendFile } from "./api.js";
import { lookForChanges } from "./changes.js";

const AT_ONCE = 3;
const LARGEST_BATCH = 20_000;

/** By job, how many files this tab has yet to send. */
export const unsent = { screening: 0, annotation: 0 };

addEventListener("beforeunload", (event) => (unsent.screening || unsent.annotation) && event.preventDefault());

/** `found` is a list of {path, file}. Resolves to what there is to say of it, if anything. */
export async function upload(job, found, settings) {
  if (!found.length) return "There were no files to add.";
  if (found.length > LARGEST_BATCH) throw new Error(`add at most ${counted(LARGEST_BATCH, "file")} at a time`);
  const files = found.map(({ path, file }) => ({ path, size: file?.size ?? null, type: file?.type }));
  const failures = [];
  let repeats = 0;
  let mine = found.length;
  const done = (count) => {
    mine -= count;
    unsent[job.name] -= count;
  };

  async function sendEach(queue) {
    for (const { case: id, file, path } of queue) {
      try {
        if ((await sendFile(id, file)) < id) repeats += 1;
      } catch (error) {
        if (error.status !== 404) failures.push(`${path}: ${error.message}`); // 404: it was erased.
      }
      done(1);
    }
  }

  unsent[job.name] += mine;
  try {
    const cases = await post("batches", { job: job.name, files, ...settings });
    const wanted = cases.map((one, k) => ({ ...one, ...found[k] })).filter(({ send }) => send);
    done(found.length - wanted.length);
    lookForChanges();
    const shared = wanted.values();
    await Promise.all(Array.from({ length: AT_ONCE }, () => sendEach(shared)));
  } finally {
    done(mine);
  }
  if (failures.length) throw new Error(`${counted(failures.length, "file")} did not arrive. The first was ${failures[0]}`);
  return repeats ? `Already in the list: ${counted(repeats, "file")}.` : "";
}
