// Leaflet, loaded when the first case is opened.

// The page forbids writing markup. Leaflet writes these two pieces to probe the browser.
const PROBES = ["<svg/>", '<v:shape adj="1"/>'];

window.trustedTypes?.createPolicy("default", { createHTML: (markup) => (PROBES.includes(markup) ? markup : null) });

export const loadLeaflet = () => import("../leaflet/leaflet-src.esm.js");
