// From dropped or chosen files to scored cases.

import { upload } from "./api.js";
import { counted } from "./dom.js";
import { add, cases, casesOf, fileOf, isWaiting, update } from "./store.js";

const AT_ONCE = 4;
const CLUTTER = /(^|\/)(\.|~\$|__MACOSX)|(^|\/)(thumbs\.db|desktop\.ini)$/i;
const beingScored = new Set();
let adding = Promise.resolve();

export const chosen = (input) =>
  [...input.files].map((file) => ({ file, path: file.webkitRelativePath || file.name }));

/** The entries must be taken before the first `await`, after which the drop is closed. */
export async function dropped(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    const file = item.getAsFile();
    return entry?.isDirectory ? filesUnder(entry) : [{ file, path: file.name }];
  });
  return (await Promise.all(found)).flat();
}

/** What cannot be opened comes without a file, and so gets a row that says so. */
async function filesUnder(entry) {
  const path = entry.fullPath.slice(1);
  try {
    if (entry.isFile) return [{ path, file: await new Promise((...ends) => entry.file(...ends)) }];
    const reader = entry.createReader();
    const found = [];
    for (;;) {
      const batch = await new Promise((...ends) => reader.readEntries(...ends));
      if (!batch.length) return found;
      found.push(...(await Promise.all(batch.map(filesUnder))).flat());
    }
  } catch {
    return [{ path }];
  }
}

/** Adds one batch after another, and resolves to what to say of the files that were not added. */
export function take(found, fields, megabytes) {
  adding = adding.catch(() => {}).then(() => addAll(found, fields, megabytes));
  return adding;
}

async function addAll(found, fields, megabytes) {
  const wanted = found.filter(({ path }) => !(path.includes("/") && CLUTTER.test(path)));
  const others = wanted.filter(isNoImage).map(({ path }) => path);
  const images = wanted.filter((one) => !isNoImage(one));
  let repeats = 0;
  for (const { file, path } of images.sort((a, b) => a.path.localeCompare(b.path))) {
    const listed = casesOf(fields.job);
    const namesakes = listed.filter((item) => item.path === path);
    const failure = failureOf(file, megabytes);
    if (!failure && (await isAmong(file, namesakes))) repeats += 1;
    else await add({ ...fields, path, name: freeName(path, listed), failure }, failure ? null : file);
  }
  return [
    !wanted.length && "There were no files to add.",
    repeats && `Already in the list: ${counted(repeats, "file")}.`,
    others.length && `Not images, so left out: ${others.slice(0, 5).join(", ")}` +
      (others.length > 5 ? ` and ${others.length - 5} more.` : "."),
  ].filter(Boolean).join(" ");
}

/** Only within a folder, and only where the type is known: DICOM files often have none. */
const isNoImage = ({ file, path }) =>
  path.includes("/") && Boolean(file?.type) && !/^image\/|dicom|octet-stream/.test(file.type);

function failureOf(file, megabytes) {
  if (!file) return "it cannot be opened";
  // The server knows other slides by their bytes, but this one's are those of its JPEG preview.
  if (/\.mrxs$/i.test(file.name)) return "a whole slide: give its path to cutis annotate";
  return file.size > megabytes * 2 ** 20 ? `the file is over the limit of ${megabytes} MB` : null;
}

async function isAmong(file, namesakes) {
  const bytes = async (blob) => new Uint8Array(await blob.arrayBuffer());
  for (const item of namesakes) {
    try {
      const other = await fileOf(item);
      if (other.size !== file.size) continue;
      const [ours, theirs] = await Promise.all([bytes(file), bytes(other)]);
      if (ours.every((byte, at) => byte === theirs[at])) return true;
    } catch {
      // A file that cannot be compared is listed again rather than lost.
    }
  }
  return false;
}

/** "image.jpg [2]", unlike "image (2).jpg", cannot be mistaken for another file on the disk. */
function freeName(path, listed) {
  const taken = new Set(listed.map((item) => item.name));
  let name = path;
  for (let count = 2; taken.has(name); count += 1) name = `${path} [${count}]`;
  return name;
}

export function scoreWaiting(jobs) {
  for (const item of cases.values()) {
    if (beingScored.size >= AT_ONCE) return;
    if (!isWaiting(item) || beingScored.has(item.id)) continue;
    beingScored.add(item.id);
    scored(item, jobs[item.job].route).then((outcome) => {
      beingScored.delete(item.id);
      // Another tab may have got there first, and its user may be reviewing the case by now.
      if (cases.has(item.id) && isWaiting(cases.get(item.id))) update(item.id, outcome);
      scoreWaiting(jobs);
    });
  }
}

async function scored(item, route) {
  try {
    const query = { model: item.model, thumbnail: true, ...(item.mpp && { mpp: item.mpp }) };
    return { answer: await upload(route, await fileOf(item), query) };
  } catch (error) {
    return { failure: error.message };
  }
}
