// Adding files: the whole batch is recorded first, so that whatever does not arrive stays in view.

import { counted } from "../parts/words.js";
import { post, request, sendFile } from "./api.js";
import { lookForChanges } from "./changes.js";
import { service } from "./service.js";

const AT_ONCE = 2;
const [BUNDLE_FILES, BUNDLE_MB] = [16, 8];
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

  async function sendAlone({ case: id, file, path }) {
    try {
      return await sendFile(id, file);
    } catch (error) {
      if (error.status !== 404) failures.push(`${path}: ${error.message}`); // 404: it was erased.
      return id;
    }
  }

  /** A bundle that fails is sent file by file, which waits for the server and names the cause. */
  async function sendEach(queue) {
    for (const bundle of queue) {
      const holders = await sendBundle(bundle).catch(() => []);
      for (const [k, one] of bundle.entries()) {
        if ((holders[k] ?? (await sendAlone(one))) < one.case) repeats += 1;
        done(1);
      }
    }
  }

  unsent[job.name] += mine;
  try {
    const cases = await post("batches", { job: job.name, files, ...settings });
    const wanted = cases.map((one, k) => ({ ...one, ...found[k] })).filter(({ send }) => send);
    done(found.length - wanted.length);
    lookForChanges();
    const shared = [...bundles(wanted)].values();
    await Promise.all(Array.from({ length: AT_ONCE }, () => sendEach(shared)));
  } finally {
    done(mine);
  }
  if (failures.length) throw new Error(`${counted(failures.length, "file")} did not arrive. The first was ${failures[0]}`);
  return repeats ? `Already in the list: ${counted(repeats, "file")}.` : "";
}

function* bundles(wanted) {
  const most = Math.min(BUNDLE_MB, service.upload_mb) * 2 ** 20;
  let [bundle, bytes] = [[], 0];
  for (const one of wanted) {
    if (bundle.length && (bundle.length === BUNDLE_FILES || bytes + one.file.size > most)) {
      yield bundle;
      [bundle, bytes] = [[], 0];
    }
    bundle.push(one);
    bytes += one.file.size;
  }
  if (bundle.length) yield bundle;
}

function sendBundle(bundle) {
  const query = new URLSearchParams(bundle.map((one) => ["case", one.case]));
  const body = new Blob(bundle.map(({ file }) => file));
  return request(`api/workspace/files?${query}`, { method: "PUT", body, patient: false });
}
