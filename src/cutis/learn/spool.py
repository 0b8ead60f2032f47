"""Bags that training passes over many times, kept on disk and read a batch at a time."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

HELD_BYTES = 192 << 20
INSTANCES_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Batch:
    rows: slice
    """Its bags, among all."""
    bag_starts: np.ndarray
    """Where each bag's instances begin."""
    image_starts: np.ndarray
    """Likewise for each image. A specimen's bag has several."""
    shape: tuple[int, int]


class Spool:
    """Each bag is a list of (instances, features) float32 arrays, one per image. Close it."""

    def __init__(self, bags: Iterable[list[np.ndarray]]) -> None:
        self._file = tempfile.SpooledTemporaryFile(HELD_BYTES)  # noqa: SIM115
        self._batches: list[Batch] = []
        sizes: list[list[int]] = []
        for images in bags:
            self._file.writelines(image.tobytes() for image in images)
            sizes.append([len(image) for image in images])
            self.width = images[0].shape[1]
            if sum(map(sum, sizes)) >= INSTANCES_AT_ONCE:
                self._end_batch(sizes)
        if sizes:
            self._end_batch(sizes)

    def __iter__(self) -> Iterator[tuple[Batch, np.ndarray]]:
        self._file.seek(0)
        for batch in self._batches:
            instances = np.empty(batch.shape, dtype=np.float32)
            self._file.readinto(instances.data)
            yield batch, instances

    def close(self) -> None:
        self._file.close()

    def _end_batch(self, sizes: list[list[int]]) -> None:
        first = self._batches[-1].rows.stop if self._batches else 0
        bags, images = np.cumsum([0, *map(sum, sizes)]), np.cumsum([0, *np.concatenate(sizes)])
        rows = slice(first, first + len(sizes))
        self._batches.append(Batch(rows, bags[:-1], images[:-1], (int(bags[-1]), self.width)))
        sizes.clear()
