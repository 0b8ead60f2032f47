// The cases and their files, in this browser's IndexedDB and shared between its tabs.
//
// A case is {id, job, path, name, added, model, answer, failure}, and for a biopsy also
// {mpp, terms, patient, reviewed}. With neither an answer nor a failure it is waiting.

import { byId } from "./dom.js";

export const cases = new Map();
export const changes = new EventTarget();

const otherTabs = new BroadcastChannel("cutis");
const unstored = new Map(); // Files that are not in the database, or not yet.
let database;

export const casesOf = (job) => [...cases.values()].filter((item) => item.job === job);
export const isWaiting = (item) => !item.answer && !item.failure;

export async function load() {
  try {
    const opening = indexedDB.open("cutis", 1);
    opening.onupgradeneeded = () => {
      for (const name of ["cases", "files"]) opening.result.createObjectStore(name);
    };
    database = await result(opening);
    const stored = await result(database.transaction("cases").objectStore("cases").getAll());
    for (const item of stored.sort((a, b) => a.added - b.added)) cases.set(item.id, item);
  } catch {
    byId("unsaved").hidden = false;
  }
}

export async function add(fields, file) {
  const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  unstored.set(id, file);
  const [stored] = await Promise.all([
    write("files", (store) => store.put(file, id)),
    put({ ...fields, id, added: performance.timeOrigin + performance.now() }),
  ]);
  if (stored) unstored.delete(id);
}

/** Does nothing to a case that was removed meanwhile. */
export async function update(id, fields) {
  if (cases.has(id)) await put({ ...cases.get(id), ...fields });
}

export async function remove(ids) {
  announce({ removed: ids });
  const forget = (store) => ids.forEach((id) => store.delete(id));
  await Promise.all([write("cases", forget), write("files", forget)]);
}

export async function erase() {
  announce({ removed: [...cases.keys()] });
  await Promise.all(["cases", "files"].map((name) => write(name, (store) => store.clear())));
}

export async function fileOf({ id }) {
  const files = () => database.transaction("files").objectStore("files");
  const file = unstored.get(id) ?? (database && (await result(files().get(id))));
  if (!file) throw new Error("this browser does not have the file. Add it again");
  return file;
}

function put(item) {
  announce({ item });
  return write("cases", (store) => store.put(item, item.id));
}

function announce(change) {
  apply(change);
  otherTabs.postMessage(change);
}

function apply({ item, removed = [] }) {
  if (item) cases.set(item.id, item);
  for (const id of removed) {
    cases.delete(id);
    unstored.delete(id);
  }
  changes.dispatchEvent(new Event("change"));
}

otherTabs.onmessage = ({ data }) => {
  apply(data);
  changes.dispatchEvent(new CustomEvent("elsewhere", { detail: data.item?.id }));
};

/** Whether it was stored. If not, the page says so and works on from memory. */
async function write(name, change) {
  try {
    const transaction = database.transaction(name, "readwrite");
    change(transaction.objectStore(name));
    transaction.commit();
    await new Promise((oncomplete, onabort) => Object.assign(transaction, { oncomplete, onabort }));
    return true;
  } catch {
    byId("unsaved").hidden = false;
    return false;
  }
}

function result(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}
