// Moving what cutis 0.2.0 stored in this browser into the workspace, and then clearing it.

import { announce } from "../parts/dialogs.js";
import { counted } from "../parts/words.js";
import { post, request, sendFile } from "./api.js";
import { lookForChanges } from "./changes.js";
import { keepToken } from "./token.js";

const DATABASE = "cutis";

const result = (asked) => new Promise((resolve, reject) => {
  asked.onsuccess = () => resolve(asked.result);
  asked.onerror = () => reject(asked.error);
});

export const hasOldDatabase = async () => (await indexedDB.databases()).some(({ name }) => name === DATABASE);

/** The browser's copy goes only once the server has acknowledged every case and file. */
export async function moveIn() {
  if (!(await hasOldDatabase())) return;
  const database = await result(indexedDB.open(DATABASE));
  const store = (name) => database.transaction(name).objectStore(name);
  const items = database.objectStoreNames.contains("cases") ? await result(store("cases").getAll()) : [];
  const failures = [];
  for (const [k, item] of items.sort((a, b) => a.added - b.added).entries()) {
    announce(`Moving this browser’s list into the workspace: ${k + 1} of ${items.length}.`);
    try {
      await moveOne(item, await result(store("files").get(item.id)));
    } catch (error) {
      failures.push(`${item.name}: ${error.message}`);
    }
  }
  database.close();
  if (failures.length) {
    throw new Error(`${counted(failures.length, "case")} could not be moved from this browser, so its copy is kept and will be tried again at the next visit. The first was ${failures[0]}`);
  }
  const isThorough = await clearBrowser();
  await lookForChanges();
  const cleared = isThorough
    ? "The browser’s copy is cleared."
    : "Over plain HTTP the browser may keep traces of its copy: delete this site’s data in its settings.";
  announce(items.length ? `Moved ${counted(items.length, "case")} from this browser into the workspace. ${cleared}` : "");
}

/** A file that the browser can no longer read does not hold back its case's review. */
async function moveOne(item, stored) {
  const file = await stored?.arrayBuffer().then((bytes) => new Blob([bytes]), () => null);
  const { case: id, send } = await post("browser-cases", { ...item, size: file?.size });
  if (send) await sendFile(id, file);
}

/** Browsers heed Clear-Site-Data only from HTTPS or loopback. It takes our own settings too. */
async function clearBrowser() {
  const settings = { ...localStorage };
  await request("api/workspace/browser-cases", { method: "DELETE" });
  if (await hasOldDatabase()) indexedDB.deleteDatabase(DATABASE);
  Object.assign(localStorage, settings);
  keepToken();
  return isSecureContext;
}
