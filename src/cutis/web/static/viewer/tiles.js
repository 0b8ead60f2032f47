// The layer of an image's tiles. They are fetched, since an <img> cannot send the token.

import { el } from "../parts/dom.js";
import { read } from "../server/api.js";

/** The map's zoom 0 shows the server's level 0, and each zoom below it the next level. */
export function tileLayer(L, id, side, options, signal, onFailure) {
  const layer = L.gridLayer({ ...options, maxNativeZoom: 0, minZoom: -20, updateWhenZooming: false, keepBuffer: 1 });
  layer.createTile = ({ x, y, z }, done) => {
    const canvas = el("canvas", { width: side, height: side, unwanted: new AbortController() });
    const either = AbortSignal.any([signal, canvas.unwanted.signal]);
    read(`cases/${id}/tiles/${-z}/${x}/${y}`, {}, either).then(createImageBitmap).then((picture) => {
      canvas.getContext("2d").drawImage(picture, 0, 0);
      picture.close();
      if (!either.aborted) done(null, canvas);
    }, (error) => either.aborted || onFailure(error));
    return canvas;
  };
  return layer.on("tileunload tileabort", ({ tile }) => tile.unwanted.abort());
}
