// What an overlay's colours mean. The style sheet has the ramps `heat`, `lowering` and `evidence`.

import { el } from "../parts/dom.js";

export const colourKey = (ramp, low, high) => el(
  "div.key",
  { role: "img", ariaLabel: `Colour key, from ${low} to ${high}` },
  el(`span.ramp.${ramp}`),
  el("span", {}, low),
  el("span", {}, high),
);
