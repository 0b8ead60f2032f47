// The HTTP API. A request that meets a full queue, a stopped server or a demand for the token
// waits and is sent again.

import { byId, shown } from "./dom.js";

let signingIn = null;

class Refusal extends Error {
  constructor(detail, status) {
    super(detail);
    this.status = status;
  }
}

/** Moves a token from the link into this tab's storage, out of the address bar. */
export function adoptToken() {
  if (!location.hash.startsWith("#token=")) return;
  sessionStorage.setItem("token", location.hash.slice("#token=".length));
  history.replaceState(null, "", location.pathname);
}

export const service = async () => (await send("api/models")).json();

export async function upload(route, file, query) {
  const body = await file.arrayBuffer().catch(() => {
    throw new Refusal("the file was moved or changed, or cannot be opened");
  });
  return (await send(`api/${route}?${new URLSearchParams(query)}`, body)).json();
}

export async function table(name, rows) {
  const type = { "Content-Type": "application/json" };
  return (await send(`api/tables/${name}`, JSON.stringify(rows), type)).blob();
}

async function send(path, body, ownHeaders) {
  for (;;) {
    const token = sessionStorage.getItem("token");
    const headers = { ...ownHeaders, ...(token && { Authorization: `Bearer ${token}` }) };
    const method = body === undefined ? "GET" : "POST";
    const response = await fetch(path, { method, headers, body }).catch(() => null);
    byId("unreachable").hidden = Boolean(response);
    if (response?.ok) return response;
    if (response?.status === 401) await (signingIn ??= signIn(token));
    else if (!response || response.status === 429) await new Promise((go) => setTimeout(go, 1000));
    else {
      const { detail } = await response.json().catch(() => ({}));
      throw new Refusal(detail ?? `the server failed (${response.status})`, response.status);
    }
  }
}

async function signIn(refused) {
  byId("sign-in-text").textContent =
    `${refused ? "That token was not accepted. " : ""}Ask the person who started cutis for it.`;
  await shown(byId("sign-in"));
  if (byId("token").validity.valid) sessionStorage.setItem("token", byId("token").value);
  byId("token").value = "";
  signingIn = null;
}
