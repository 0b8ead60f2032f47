"""What one region's features are computed from (Figures 4 and 5 of Zhang et al.)."""

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from cutis.data.bags import BLOCK, TissueBag, block_regions, stretch
from cutis.learn.tissue_graph.graph import RegionGraph, TissueGraph
from cutis.report.figures import COLOURS
from cutis.report.regions import OUTLINE, canvas, tint, trace

CLUSTER_COLOURS = (COLOURS[0], COLOURS[1], COLOURS[2], COLOURS[4])
CLUSTER_KEY = "blue, red, green and amber from darkest to palest"
MARGIN = 2 * BLOCK


def draw_region_anatomy(
    picture: Image.Image, bag: TissueBag, tissue: TissueGraph, region: int | None = None
) -> list[tuple[str, Image.Image]]:
    """Captions and close-ups: the region, its tissue clusters, its graph and its usable blocks.

    Left unnamed, the region is the one with the most nodes outside its commonest cluster.
    """
    graphs = tissue.graphs(bag)
    if region is None:
        region = int(np.argmax([_variety(graph) for graph in graphs]))
    regions, graph = bag.pixel_regions(), graphs[region]
    rows, columns = window = _window(regions == region)
    field = picture.convert("RGB").resize(regions.shape[::-1])
    close_up = field.crop((columns.start, rows.start, columns.stop, rows.stop))
    pixels, inside = canvas(close_up, regions[window] == region)
    faded = 255 - (255 - pixels) // 4
    alone = np.where(inside[..., None], pixels, faded)

    outlined = alone.copy()
    trace(outlined, inside, OUTLINE)
    palette = np.array([ImageColor.getrgb(colour) for colour in CLUSTER_COLOURS], np.uint8)
    clusters = palette[stretch(tissue.clusters(bag)[window], pixels.shape)]
    usable = block_regions(regions[window]) == region
    return [
        (f"Region {region + 1} of {len(graphs)}", Image.fromarray(outlined)),
        (
            f"Its four tissue clusters: {CLUSTER_KEY}",
            Image.fromarray(np.where(inside[..., None], clusters, faded)),
        ),
        (
            f"Its graph: {len(graph.radii):,} circles and {len(graph.edges):,} edges",
            _draw_graph(faded, graph, window),
        ),
        (
            f"The {usable.sum():,} blocks of {BLOCK} x {BLOCK} pixels wholly inside it",
            _draw_blocks(alone, usable),
        ),
    ]


def _variety(graph: RegionGraph) -> int:
    return len(graph.clusters) - np.bincount(graph.clusters, minlength=1).max()


def _window(inside: np.ndarray) -> tuple[slice, slice]:
    """Rows and columns around the region, on the grid of blocks."""
    rows, columns = (
        slice(
            max(int(places.min()) // BLOCK * BLOCK - MARGIN, 0),
            min(int(places.max()) // BLOCK * BLOCK + BLOCK + MARGIN, side),
        )
        for places, side in zip(inside.nonzero(), inside.shape, strict=True)
    )
    return rows, columns


def _draw_graph(pixels: np.ndarray, graph: RegionGraph, window: tuple[slice, slice]) -> Image.Image:
    # Pillow draws without antialiasing, so draw large and reduce.
    image = Image.fromarray(pixels).resize((2 * pixels.shape[1], 2 * pixels.shape[0]))
    rows, columns = window
    zoom = image.width / (columns.stop - columns.start)
    points = (graph.centres[:, ::-1] + 0.5 - (columns.start, rows.start)) * zoom
    pen = ImageDraw.Draw(image)
    for point, radius, cluster in zip(points, graph.radii, graph.clusters, strict=True):
        pen.circle(tuple(point), (radius - 0.5) * zoom, CLUSTER_COLOURS[cluster])
    for ends in points[graph.edges]:
        pen.line(ends.ravel().tolist(), "#333333", 2)
    return image.reduce(2)


def _draw_blocks(pixels: np.ndarray, usable: np.ndarray) -> Image.Image:
    """Tint the usable blocks as a chequer, as grid lines would hide the tissue."""
    chequer = np.indices(usable.shape).sum(axis=0) % 2
    shades = stretch(usable * (0.25 + 0.3 * chequer), pixels.shape)
    return Image.fromarray(tint(pixels, shades))
