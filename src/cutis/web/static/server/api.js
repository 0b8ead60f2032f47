// The HTTP API. A request that meets a full queue, a stopped server or a demand for the token
// waits and is sent again. The server takes a repeated request as one.

import { byId } from "../parts/dom.js";
import { currentToken, replaceToken } from "./token.js";

const TRY_AGAIN = [408, 429];
const PAUSE_MS = 1000;

class Refusal extends Error {
  constructor(detail, status) {
    super(detail);
    this.status = status;
  }
}

/** With `patient` false, a stopped server is a failure and nothing is sent later. */
export async function request(path, { method = "GET", json, body, signal, patient = true } = {}) {
  for (;;) {
    const token = currentToken();
    const headers = {
      ...(token && { Authorization: `Bearer ${token}` }),
      ...(json && { "Content-Type": "application/json" }),
    };
    const options = { method, headers, signal, cache: "no-store", body: body ?? JSON.stringify(json) };
    const answer = await fetch(path, options).then(whole).catch(() => null);
    signal?.throwIfAborted();
    const isDown = !answer || isFromProxy(answer);
    byId("unreachable").hidden = !isDown;
    if (isDown && !patient) throw new Refusal("the server is not answering. Try again when it is back");
    if (isDown || TRY_AGAIN.includes(answer.status)) await new Promise((go) => setTimeout(go, PAUSE_MS));
    else if (answer.status === 401) await replaceToken(token);
    else if (answer.ok) return answer.content;
    else throw new Refusal(answer.content?.detail ?? `the server failed (${answer.status})`, answer.status);
  }
}

/** A proxy whose server is down says so in its own words, and some say 404. */
const isFromProxy = ({ status, content }) =>
  [502, 503, 504].includes(status) || (!content?.detail && (status === 404 || status > 500));

/** The body is read here too, since the server can stop half way through it. */
async function whole(response) {
  const isJson = response.headers.get("Content-Type") === "application/json" && response.status !== 204;
  return { ok: response.ok, status: response.status, content: await (isJson ? response.json() : response.blob()) };
}

export function withQuery(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== "" && value != null);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export const read = (route, query, signal) => request(withQuery(`api/workspace/${route}`, query), { signal });
export const post = (route, json) => request(`api/workspace/${route}`, { method: "POST", json });

/** Never left waiting: it could strike hours later, at cases that its sender has not seen. */
export const erase = (json) => request("api/workspace/erasures", { method: "POST", json, patient: false });

/** Resolves to the case that holds the file. */
export async function sendFile(caseId, file) {
  return request(`api/workspace/cases/${caseId}/file`, { method: "PUT", body: await bytesOf(file) });
}

export const bytesOf = (file) => file.arrayBuffer().catch(() => {
  throw new Refusal("the file was moved or changed, or cannot be opened");
});
