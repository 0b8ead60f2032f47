// Building the page. Text only ever becomes text nodes, so a file's name cannot be markup.

export const byId = (id) => document.getElementById(id);

/** An element such as `el("p.faint", {hidden: true}, "text")`. Falsy children are left out. */
export function el(kind, properties = {}, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  return fill(element, ...children);
}

/** Replaces an element's children. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const button = (kind, title, onclick) =>
  el(`button${kind && "."}${kind}`, { type: "button", onclick }, title);

export const panel = (title, ...children) =>
  el("section.panel", {}, title && el("h2", {}, title), ...children);

export const field = (title, control) => el("label.field", {}, title, control);

/** `choices` maps each value to its title. */
export function select(choices, value, properties = {}) {
  const options = Object.entries(choices).map(([key, title]) => el("option", { value: key }, title));
  const element = el("select", properties, options);
  if (value in choices) element.value = value;
  return element;
}

/** Each row's first cell is its heading. A wide table scrolls by itself. */
export function table(caption, headings, rows) {
  const cell = (content, k) => el(k ? "td" : "th", k ? {} : { scope: "row" }, content);
  const head = el("thead", {}, el("tr", {}, headings.map((title) => el("th", { scope: "col" }, title))));
  const body = el("tbody", {}, rows.map((row) => el("tr", {}, row.map(cell))));
  return el("div.scrolls", { tabIndex: 0, role: "group", ariaLabel: caption }, el("table", {}, head, body));
}

/** Gives a function that redraws the element, but only if the data differ from last time. */
export function redrawing(element, draw) {
  let drawn;
  return (data) => {
    const signature = JSON.stringify(data);
    if (signature !== drawn) fill(element, draw(data));
    drawn = signature;
  };
}

/** Presses one button of a group, or none. */
export function press(buttons, pressed) {
  for (const one of buttons) one.ariaPressed = one === pressed;
}

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
