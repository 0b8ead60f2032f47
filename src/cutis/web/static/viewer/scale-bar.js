// A bar of a round length, for an image whose scale is known.

import { el } from "../parts/dom.js";

const LONGEST_PX = 110;

/** Gives its element, and a function that takes the microns that a screen pixel spans. */
export function scaleBar() {
  const element = el("div.scale-bar", { hidden: true });
  function update(micronsPerPixel) {
    const power = 10 ** Math.floor(Math.log10(LONGEST_PX * micronsPerPixel));
    const microns = [5, 2, 1].map((step) => step * power).find((length) => length <= LONGEST_PX * micronsPerPixel);
    element.textContent = microns >= 1000 ? `${microns / 1000} mm` : `${Number(microns.toPrecision(1))} µm`;
    element.style.width = `${microns / micronsPerPixel}px`;
    element.hidden = false;
  }
  return { element, update };
}
