// The pan-and-zoom viewer for photos, fields and slides. Places are pixels of the full image.

import { button, el, fill } from "../parts/dom.js";
import { thumbnail } from "../parts/marks.js";
import { sentence } from "../parts/words.js";
import { read } from "../server/api.js";
import { loadLeaflet } from "./leaflet.js";
import { scaleBar } from "./scale-bar.js";
import { tileLayer } from "./tiles.js";

/** Screen pixels per tile pixel. Leaflet enlarges tiles between levels, and these stay sharp. */
const DENSITY = devicePixelRatio > 1 ? 0.5 : 0.75;
const CLOSEST = Math.log2(4 / DENSITY); // Four screen pixels per pixel of the image.
const CLOSE_UP = Math.log2(0.7 / DENSITY);
const CONTEXT = 0.6; // Of a top tile's side, shown on each side of it.

const place = ([x, y]) => [-y * DENSITY, x * DENSITY];
const bounds = ([left, top, right, bottom]) => [place([left, bottom]), place([right, top])];

/** Its methods can be called at once. They take effect when the image has opened. */
export function createViewer(id, signal) {
  const surface = el("div.surface", { role: "application", ariaLabel: "The image. Arrow keys pan, and plus and minus zoom." });
  const message = el("p.viewer-message", { role: "status" }, "Opening…");
  const element = el("div.viewer", {}, surface, message);
  const { promise: opened, resolve } = Promise.withResolvers();
  const layers = {};
  let isOpening = false;
  let givenScale, showScale;

  async function open(item) {
    if (item.has_file && isOpening && item.mpp !== givenScale) showScale?.(await read(`cases/${id}/image`, {}, signal));
    givenScale = item.mpp;
    if (isOpening) return;
    if (!item.has_file) return fill(message, item.result && thumbnail(item), "The workspace does not have this file.");
    isOpening = true;
    try {
      const [L, image] = await Promise.all([loadLeaflet(), read(`cases/${id}/image`, {}, signal)]);
      signal.throwIfAborted();
      resolve(start(L, image));
      fill(message);
    } catch (error) {
      fill(message, sentence(error.message));
    }
  }

  function start(L, image) {
    const whole = [0, 0, image.width, image.height];
    const map = L.map(surface, {
      crs: L.CRS.Simple, zoomControl: false, attributionControl: false, fadeAnimation: false,
      // Leaflet finishes a zoom's animation on a timer, even if the case was closed meanwhile.
      zoomAnimation: false, zoomSnap: 0, minZoom: -20, maxZoom: CLOSEST, wheelPxPerZoomLevel: 40,
      maxBounds: L.latLngBounds(bounds(whole)).pad(0.5),
    });
    const fit = () => map.fitBounds(bounds(whole), { animate: false });
    fit();
    const fitted = map.getZoom();
    map.setMinZoom(fitted - 1);
    const options = { tileSize: image.tile * DENSITY, bounds: bounds(whole) };
    tileLayer(L, id, image.tile, options, signal, (error) => fill(message, sentence(error.message))).addTo(map);

    const bar = scaleBar();
    let { mpp } = image;
    showScale = (measured = { mpp }) => {
      ({ mpp } = measured);
      if (mpp) bar.update(mpp / (DENSITY * 2 ** map.getZoom()));
    };
    map.on("zoomend", () => {
      showScale();
      element.classList.toggle("close-up", map.getZoom() > Math.max(CLOSE_UP, fitted + 1));
    });
    showScale();
    const control = (sign, ariaLabel, onclick) => Object.assign(button("", sign, onclick), { ariaLabel, title: ariaLabel });
    element.append(bar.element, el(
      "div.zoom",
      {},
      control("+", "Zoom in", () => map.zoomIn()),
      control("−", "Zoom out", () => map.zoomOut()),
      control("Fit", "Fit the whole image", fit),
    ));
    signal.addEventListener("abort", () => map.remove());
    return { L, map, whole };
  }

  /** Puts what `make` gives in the place of the layer of that name. */
  const replace = (name, make) => opened.then((view) => {
    if (signal.aborted) return;
    layers[name]?.remove();
    layers[name] = make(view)?.addTo(view.map);
  });

  const showTint = (picture, box) => {
    replace("mark", () => null);
    replace("tint", ({ L, whole }) => (picture ? L.imageOverlay(picture, bounds(box ?? whole), { className: "tint" }) : null));
  };

  const showOutline = (lines) => replace("outline", ({ L }) => {
    const drawn = (className) => L.polyline(lines.map((line) => line.map(place)), { className, interactive: false });
    return lines.length ? L.layerGroup([drawn("outline-edge"), drawn("outline")]) : null;
  });

  const goTo = (box) => replace("mark", ({ L, map }) => {
    map.fitBounds(L.latLngBounds(bounds(box)).pad(CONTEXT), { animate: false });
    return L.rectangle(bounds(box), { className: "mark", interactive: false });
  });

  return { element, open, showTint, showOutline, goTo };
}
