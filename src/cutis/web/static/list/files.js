// From a drop or a file chooser to a sorted list of {path, file}.

const CLUTTER = /(^|\/)(\.|~\$|__MACOSX)|(^|\/)(thumbs\.db|desktop\.ini)$/i;

export const chosen = (input) =>
  tidied([...input.files].map((file) => ({ file, path: file.webkitRelativePath || file.name })));

/** The entries must be taken before the first `await`, after which the drop is closed. */
export async function dropped(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    const file = item.getAsFile();
    return entry?.isDirectory ? filesUnder(entry) : [{ file, path: file.name }];
  });
  return tidied((await Promise.all(found)).flat());
}

/** A folder's hidden files are no part of it. */
const tidied = (found) => found
  .filter(({ path }) => !(path.includes("/") && CLUTTER.test(path)))
  .sort((a, b) => a.path.localeCompare(b.path));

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
