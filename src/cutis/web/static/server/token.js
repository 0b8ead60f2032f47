// The server's token: taken from the link, kept for this tab, and asked for when it is refused.

import { shown } from "../parts/dialogs.js";
import { byId } from "../parts/dom.js";

let token = sessionStorage.getItem("token");
let signingIn = null;

export const currentToken = () => token;

export function keepToken(given = token) {
  token = given;
  if (token) sessionStorage.setItem("token", token);
}

/** Moves a token out of the address bar. It also answers a sign-in that is waiting. */
export async function adoptToken() {
  const [, kind, secret] = location.hash.match(/^#(token|ticket)=([!-~]*)/) ?? [];
  if (!kind) return;
  history.replaceState(null, "", location.pathname);
  keepToken(kind === "token" ? secret : await traded(secret));
  byId("sign-in").close();
}

/** Resolves when there is another token to try than the one that was refused. */
export async function replaceToken(refused) {
  if (refused === token) await (signingIn ??= signIn());
}

async function signIn() {
  const input = byId("token");
  byId("sign-in-text").textContent =
    `${token ? "That token was not accepted. " : ""}Paste the link that cutis serve printed, here or into the address bar, or ask the person who started it.`;
  await shown(byId("sign-in"));
  if (input.validity.valid) keepToken(input.value.trim().split("#token=").at(-1));
  input.value = "";
  signingIn = null;
}

async function traded(ticket) {
  const response = await fetch("ticket", { method: "POST", headers: { Authorization: `Bearer ${ticket}` } });
  return response.ok ? response.json() : token;
}
