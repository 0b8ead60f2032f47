"""A slide's patch features in an HDF5 file, as TRIDENT and CLAM write them.

Both store `features` (patches, width) and `coords` (patches, 2), the x and y of each patch's top
left corner at full resolution. TRIDENT adds attributes to both; CLAM writes none.
"""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from PIL import Image

from cutis.data.images.decoding import decoding
from cutis.data.slides.multi_file import Stamp, stamp
from cutis.errors import UnreadableImage

FEATURE_SUFFIXES = frozenset({".h5", ".hdf5"})
MOST_PATCHES = 1_000_000
WIDEST = 8192
FARTHEST = 10**7
"""Pixels. No scanner's slide is that long."""
NUMBERS_AT_ONCE = 1 << 22
CHUNKS_AT_ONCE = 128
CELLS_PER_PATCH = 4
"""Along a side. CLAM starts a new lattice in each piece of tissue, so patches share no grid."""
MOST_CELLS = 2048
USUAL_PATCH = 256
PLAN_COLOURS = np.array([(255, 255, 255), (205, 205, 205)], dtype=np.uint8)


class Recipe(NamedTuple):
    """How features were made. Those of two recipes cannot be compared. Empty where unstated."""

    width: int
    network: str
    magnification: float
    patch_size: float


def is_feature_file(source: object) -> bool:
    return isinstance(source, Path) and source.suffix.lower() in FEATURE_SUFFIXES


def holds_other_data(path: Path) -> bool:
    """Whether it is a sound HDF5 file without features, such as one of coordinates or weights."""
    with suppress(UnreadableImage), _opened(path) as file:
        return "features" not in file or "coords" not in file
    return False


@dataclass(frozen=True, eq=False)
class FeatureFile:
    """A bag that stays on disk until it is read. `np.asarray(bag)` is its instances."""

    file: Stamp
    patches: int
    recipe: Recipe
    stated_size: tuple[int, int] | None
    """The slide's width and height, if the file records them."""
    stated_side: float
    """A patch's side at full resolution, or 0."""

    @classmethod
    def open(cls, path: Path) -> Self:
        """Check the file's layout, and read its attributes."""
        with _opened(path) as file:
            features, coords = _array(file, "features"), _array(file, "coords")
            _check_shapes(features.shape, coords.shape)
            said = dict(coords.attrs) | dict(features.attrs)
            patches, width = len(features), features.shape[-1]
        network = said.get("encoder", "")
        network = network.decode(errors="replace") if isinstance(network, bytes) else str(network)
        recipe = Recipe(
            width,
            "" if network == "None" else network,  # TRIDENT's word for an unnamed one.
            _number(said, "target_magnification"),
            _number(said, "patch_size"),
        )
        size = int(_number(said, "level0_width")), int(_number(said, "level0_height"))
        side = _number(said, "patch_size_level0")
        return cls(stamp(path), patches, recipe, size if all(size) else None, side)

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return np.concatenate([*self.blocks()], dtype=dtype)

    def blocks(self) -> Iterator[np.ndarray]:
        """Yield the instances as float32, a few megabytes at a time."""
        step = NUMBERS_AT_ONCE // max(self.recipe.width, 1)
        for start in range(0, self.patches, step):
            yield self._read("features", slice(start, start + step))

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Read up to `count` random instances."""
        rows = rng.choice(self.patches, min(count, self.patches), replace=False)
        return self._read("features", np.sort(rows))

    def digest(self) -> str:
        """Check every number, and give the features' SHA-256, which a file saved again keeps."""
        _ = self._corners
        digest = hashlib.sha256(b"" if self.patches else bytes(self.file[0]))
        for block in self.blocks():
            digest.update(block.data)
        return digest.hexdigest()

    @property
    def size(self) -> tuple[int, int]:
        """The slide's width and height. If they are not stated, as far as its patches reach."""
        return self._layout()[2]

    @property
    def regions(self) -> np.ndarray:
        """(rows, columns) integers spanning `size`: the patch at each place, or -1."""
        centres, pitch, size = self._layout()
        cell = max(pitch / CELLS_PER_PATCH, max(size) / MOST_CELLS)
        shape = np.ceil(np.divide(size, cell)).astype(int)
        scale = shape / size
        grid, numbers = np.full(shape[::-1], -1, dtype=np.int32), np.arange(self.patches)
        first, end = (np.rint((centres + sign * pitch / 2) * scale).astype(int) for sign in (-1, 1))
        for offset in product(range((end - first).max(initial=0) or 1), repeat=2):
            x, y = np.maximum(np.minimum(first + offset, end - 1), first).clip(0, shape - 1).T
            grid[y, x] = numbers
        return grid

    def plan(self) -> Image.Image:
        """Draw where the patches lie, in grey, to stand in for the slide's picture."""
        return Image.fromarray(PLAN_COLOURS[(self.regions >= 0).astype(np.uint8)])

    def _layout(self) -> tuple[np.ndarray, float, tuple[int, int]]:
        """The patches' centres, the side of the square that each stands for, and `size`."""
        corners = self._corners
        step = _usual_step(corners)
        side = self.stated_side or step or USUAL_PATCH
        width, height = np.ceil(corners.max(axis=0, initial=0) + side).astype(int).tolist()
        return corners + side / 2, min(side, step or side), self.stated_size or (width, height)

    @cached_property
    def _corners(self) -> np.ndarray:
        corners = self._read("coords", slice(None)).reshape(-1, 2).astype(float)
        if ((corners < 0) | (corners >= (self.stated_size or FARTHEST))).any():
            raise UnreadableImage('its "coords" lie outside the slide')
        return corners

    def _read(self, name: str, rows: slice | np.ndarray) -> np.ndarray:
        if stamp(self.file[0]) != self.file:
            raise UnreadableImage(f"{self.file[0].name} changed during this run")
        with _opened(self.file[0]) as file, np.errstate(over="ignore"):
            numbers = _rows_of(file[name], rows).astype(np.float32, copy=False)
        if not np.isfinite(numbers).all():
            raise UnreadableImage(f'its "{name}" hold a NaN or an infinity. Encode it again')
        return numbers


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import h5py

    if not path.is_file():
        raise UnreadableImage("no such file")
    # Locking fails on many network drives, and reading needs none.
    with decoding("HDF5 file"), h5py.File(path, "r", locking=False) as file:
        yield file


def _rows_of(array: Any, rows: slice | np.ndarray) -> np.ndarray:
    """Read some rows of an HDF5 array.

    TRIDENT and CLAM make each row a chunk, and HDF5 is slow to plan a read that spans many chunks.
    """
    wanted = range(len(array))[rows] if isinstance(rows, slice) else rows
    if not len(wanted) or not array.chunks or array.chunks[0] > 1:
        return array[rows]
    if isinstance(wanted, range):
        starts = wanted[::CHUNKS_AT_ONCE]
        return np.concatenate([array[k : min(k + CHUNKS_AT_ONCE, wanted.stop)] for k in starts])
    return np.array([array[row] for row in wanted.tolist()])


def _array(file: Any, name: str) -> Any:
    if name not in file:
        raise UnreadableImage(
            f'it has no "{name}", only: {", ".join(islice(file, 8)) or "nothing"}. Give the file '
            'that TRIDENT or CLAM writes after encoding the patches, with "features" and "coords"'
        )
    if not getattr(array := file[name], "shape", None) or array.dtype.kind not in "iuf":
        raise UnreadableImage(f'its "{name}" is not an array of numbers')
    return array


def _check_shapes(features: tuple[int, ...], coords: tuple[int, ...]) -> None:
    if not features[0] and not coords[0]:  # What TRIDENT writes for a slide with no tissue.
        return
    if len(features) != 2 or not features[1] or coords != (features[0], 2):
        raise UnreadableImage(
            f'its "features" have shape {features} and its "coords" {coords}, where (patches, '
            "width) and (patches, 2) are needed. Give a patch encoder's file, not a slide encoder's"
        )
    if features[0] > MOST_PATCHES or features[1] > WIDEST:
        raise UnreadableImage(f"over the limit of {MOST_PATCHES:,} patches of {WIDEST:,} features")


def _number(attributes: Mapping[str, Any], name: str) -> float:
    """An attribute that is a length or a magnification, or else 0."""
    value = attributes.get(name)
    return float(value) if isinstance(value, np.number) and 0 < value < FARTHEST else 0.0


def _usual_step(corners: np.ndarray) -> float:
    """The median distance from a patch to its nearest neighbour, or 0 if there is none."""
    from scipy.spatial import KDTree

    places = np.unique(corners, axis=0)
    if len(places) < 2:
        return 0.0
    distances, _ = KDTree(places).query(places[:: len(places) // 1000 + 1], [2], p=np.inf)
    return float(np.median(distances))
