"""The `deep-miml` extractor: an encoder's tokens, tile by tile at the tissue's own scale."""

import statistics
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from PIL import Image

from cutis.data.bags import CellBag, RegionBag
from cutis.data.dataset import Dataset
from cutis.data.images.reading import Source, read_image
from cutis.data.images.scales import ASK, check_mpp, scales_of
from cutis.data.images.staining import BLANK, tissue_mask
from cutis.data.slides.reader import Box, resample
from cutis.data.slides.slide import is_slide, open_slide, overview
from cutis.errors import CutisError, UnreadableImage, UnusableImage
from cutis.features.extractor import Extractor
from cutis.features.frames import SMALLEST_SIDE
from cutis.features.networks.network_extractor import SquareExtractor
from cutis.features.networks.runtime import Network
from cutis.features.networks.skin import SKIN
from cutis.features.tiles.grid import FINEST, Tile, Tiling, pool
from cutis.parallel.threads import in_parallel
from cutis.progress import track

SLIDE_MPP = 0.5
"""Slides are read at 20x or coarser unless the user says otherwise: 40x is four times the work."""
MOST_ENLARGEMENT = 4
PROBE_ONE_IN = 3
PROBED_TILES = 6
PROBED_CELLS = 32

Reader = Callable[[Box, tuple[int, int]], Image.Image]
DYES = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
"""Optical densities of haematoxylin, eosin and DAB in R, G and B (Ruifrok and Johnston, 2001)."""
STRENGTH, HUE, LIGHT = 0.4, 0.1, 0.06


@dataclass(frozen=True)
class TissueTiles(SquareExtractor, kind="TissueTiles"):
    """Gives a bag of the encoder's tokens, from tiles of `tile` pixels at `working_mpp`.

    Each tile is shown to the encoder at `side` pixels.
    """

    reads_slides: ClassVar[bool] = True
    keeps_scale: ClassVar[bool] = True

    blocks: tuple[int, ...] = ()
    tile: int = 256
    working_mpp: float = 0.0
    """Microns per pixel. Zero takes the training data's, and stays if that is not known."""
    stain_probes: bool = True
    """Whether a few tiles are encoded again in another stain, for the learner to ignore."""

    @property
    def side_needed(self) -> None:  # type: ignore[override]
        return None

    def pinned(self) -> Extractor:
        if not 32 <= self.tile <= 2048:
            raise CutisError(f"tile={self.tile} is outside 32 to 2048 pixels.")
        if self.encoder == SKIN:
            raise CutisError("the skin encoder is for lesion photos. Name another, or drop it.")
        check_mpp(self.working_mpp or None, "working_mpp")
        return super().pinned()

    def suited_to(self, dataset: Dataset) -> Self:
        super().suited_to(dataset)
        scales, slides = scales_of(dataset), dataset.cases["content"].map(is_slide)
        known = [mpp for mpp in scales if mpp]
        if not (known or self.working_mpp or slides.any()):
            return self
        cases = dataset.cases[[not mpp for mpp in scales]]
        for case in cases[cases["content"].map(Path.is_file).astype(bool)][:1].itertuples():
            raise CutisError(f'{case.place}: the scale of "{case.image}" is not known. {ASK}')
        usual = max(statistics.median_low(known or [0.0]), SLIDE_MPP if slides.all() else 0.0)
        return replace(self, working_mpp=self.working_mpp or usual)

    def for_scoring(self) -> Self:
        return replace(self, stain_probes=False)

    def zoom(self, mpp: float | None) -> float:
        if not self.working_mpp:
            return 1.0
        if not mpp:
            raise UnreadableImage(
                f"its scale is not known, and the model works at {self.working_mpp:g} microns "
                f"per pixel. {ASK}"
            )
        if mpp > MOST_ENLARGEMENT * 1.05 * self.working_mpp:
            raise UnusableImage(
                f"too coarse: {mpp:g} microns per pixel, where the model needs {self.working_mpp:g}"
            )
        return self.working_mpp / mpp

    def notes(self) -> list[str]:
        scale = f"{self.working_mpp:g} microns per pixel" if self.working_mpp else "their own scale"
        return [
            f"Encoder: {self.encoder}, frozen, at {self.precision}, on tiles of {self.tile} px. "
            f"Images are read at {scale}."
        ]

    def __call__(self, picture: Image.Image) -> RegionBag:
        return self.of_field(picture, 1.0)

    def of_source(self, source: Source, zoom: float) -> RegionBag:
        if not (isinstance(source, Path) and is_slide(source)):
            return self.of_field(read_image(source), zoom)
        tissue = tissue_mask(overview(source)[0])
        with open_slide(source) as slide:
            tiling, tiles = Tiling.of(slide.size, self.tile * zoom, tissue)
            if not tiles:
                raise UnusableImage(BLANK)
            return self._bag(slide.read, tiling, tiles, partial(track, total=len(tiles)))

    def of_field(self, picture: Image.Image, zoom: float, with_glass: bool = False) -> RegionBag:
        if min(picture.size) < SMALLEST_SIDE * zoom:
            raise UnusableImage(f"too small: {picture.width} x {picture.height} pixels")
        tissue = tissue_mask(picture.reduce(max(max(picture.size) // 1024, 1)))
        tiling, tiles = Tiling.of(picture.size, self.tile * zoom, tissue)
        if with_glass or not tiles:  # A pale field with no term is still worth learning from.
            tiling, tiles = Tiling.of(picture.size, self.tile * zoom, np.ones_like(tissue))
        return self._bag(partial(resample, picture), tiling, tiles, lambda done, _: done)

    def _bag(
        self, read: Reader, tiling: Tiling, tiles: list[Tile], shown: Callable[..., Iterable]
    ) -> CellBag:
        probed = tiles[:: -(-len(tiles) // PROBED_TILES)] if self.stain_probes else []

        def describe(tile: Tile) -> tuple[np.ndarray, np.ndarray]:
            pixels = self._pixels(read, tiling, tile)
            tokens = self._network(pixels)
            nuisance = self._nuisance(pixels, tokens) if tile in probed else tokens[0, :0]
            return pool(tokens, tiling.per_tile)[tile.fresh], nuisance.astype(np.float16)

        regions, count, probes = tiling.number(tiles), 0, []
        described = in_parallel(describe, tiles, lambda _: len(tiles) == 1, self.threads)
        for grid, nuisance in shown(described, "Tiles"):
            if not count:
                cells = np.empty((regions.max() + 1, grid.shape[2]), dtype=np.float32)
            fresh = grid.reshape(-1, grid.shape[2])
            cells[count : count + len(fresh)] = fresh
            count += len(fresh)
            probes.append(nuisance)
        return CellBag.of(cells, regions, np.concatenate(probes), tiling.per_tile == FINEST)

    def _pixels(self, read: Reader, tiling: Tiling, tile: Tile) -> np.ndarray:
        """Read a tile. A smaller picture is mirrored to fill it, which keeps its scale."""
        height, width = (
            round((span.stop - span.start) * self.side / tiling.per_tile)
            for span in (tile.rows, tile.columns)
        )
        pixels = np.asarray(read(tiling.box(tile), (width, height)))
        return np.pad(
            pixels, ((0, self.side - height), (0, self.side - width), (0, 0)), "symmetric"
        )

    def _nuisance(self, pixels: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        """Measure how another stain changes the tokens, on a few tiles that their pixels choose."""
        rng = np.random.default_rng(zlib.crc32(pixels.tobytes()))
        if rng.integers(PROBE_ONE_IN):
            return tokens[0, :0]
        other = self._network(np.ascontiguousarray(restain(pixels, rng).swapaxes(0, 1)))
        changes = pool(other.swapaxes(0, 1) - tokens, 8).reshape(-1, tokens.shape[2])
        return rng.permutation(changes)[:PROBED_CELLS]

    @cached_property
    def _network(self) -> Network:
        return self.open("tokens", self.blocks)


def restain(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Give each dye another strength and hue, and the lamp another colour."""
    strengths = np.exp(rng.uniform(-STRENGTH, STRENGTH, (3, 1)))
    mixing = np.linalg.solve(DYES, strengths * (DYES + rng.uniform(-HUE, HUE, (3, 3))))
    density = -np.log((pixels + 1.0) / 256) @ mixing + rng.uniform(-LIGHT / 2, LIGHT, 3)
    return np.clip(256 * np.exp(-density) - 0.5, 0, 255).astype(np.uint8)
