// Questions, and messages that stay in sight from every view.

import { button, byId, el } from "./dom.js";
import { sentence } from "./words.js";

/** Resolves to the value of the button that closed the dialog. */
export function shown(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true });
  });
}

/** Resolves to the form if it was sent, and else to null. The dialog stays if `send` fails. */
export async function asked(title, content, verb, { kind = "primary", send = () => {} } = {}) {
  const problem = el("p.problem", { role: "alert" });
  const cancel = button("", "Cancel", () => dialog.close());
  const actions = el("div.actions", {}, cancel, el(`button.${kind}`, {}, verb));
  const form = el("form", { autocomplete: "off" }, el("h2", {}, title), content, problem, actions);
  const dialog = el("dialog", { ariaLabel: title }, form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    try {
      await send(form);
      dialog.close("sent");
    } catch (error) {
      problem.textContent = sentence(error.message);
    }
  };
  document.body.append(dialog);
  const answer = await shown(dialog);
  dialog.remove();
  return answer ? form : null;
}

export const agreed = (title, question, verb) =>
  asked(title, el("p", {}, question), verb, { kind: "danger" });

export function announce(text, isProblem = false) {
  const message = byId("message");
  message.firstChild.textContent = text;
  message.lastChild.onclick = () => announce("");
  message.classList.toggle("problem", isProblem);
  message.hidden = !text;
}

/** The action, with any failure put in front of the user. */
export const reporting = (action) => async (...values) => {
  try {
    await action(...values);
  } catch (error) {
    if (error.name !== "AbortError") announce(sentence(error.message), true);
  }
};
