// Thumbnails, held in memory only. An <img> cannot send the token, so they are fetched.

import { read } from "./api.js";

const MOST_HELD = 500;
const urls = new Map();

/** Resolves to null for a file that is no picture. */
export function thumbnailUrl({ id }) {
  if (!urls.has(id)) {
    const forget = () => void urls.delete(id);
    urls.set(id, read(`cases/${id}/thumbnail`).then(URL.createObjectURL, forget));
  }
  if (urls.size > MOST_HELD) {
    const [oldest] = urls.keys();
    urls.get(oldest).then(URL.revokeObjectURL);
    urls.delete(oldest);
  }
  return urls.get(id);
}
