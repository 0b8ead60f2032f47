"""The one pass that proves each file readable, and notes what the audit needs of it."""

import zlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from cutis.data.duplicates import search
from cutis.data.duplicates.fingerprints import LENGTH, SIDE_NEEDED, VERSION, fingerprint
from cutis.data.groups import connect
from cutis.data.images.reading import READING, Source, cache_key, content_digest, read_with_size
from cutis.data.slides.feature_files import FeatureFile
from cutis.errors import UnreadableImage
from cutis.parallel.cluster import anywhere
from cutis.progress import track
from cutis.storage.cache import cache_section, keep_bytes, recall_bytes, settings_key, writing_cache

RECORD = np.dtype(
    [("fingerprint", "u1", LENGTH), ("size", "<u4", 2), ("frame", "u1"), ("border", "u1", 3)]
)
"""`frame` is the percentage of the picture's edge that is black; `border`, the edge's colour."""
BLACK = 40
FILES_AT_ONCE = 16
_EDGE = np.pad(np.zeros((22, 22), dtype=bool), 1, constant_values=True)


class Surveyed(NamedTuple):
    digest: str
    record: bytes


def survey(sources: Sequence[Source]) -> list[Surveyed | UnreadableImage]:
    """Check and fingerprint each image, decoding only content that was not surveyed before."""
    starts = range(0, len(sources), FILES_AT_ONCE)
    batches = (sources[start : start + FILES_AT_ONCE] for start in starts)
    done = anywhere(partial(_survey_batch, _folder()), batches, per_task=8)
    return list(track((one for batch in done for one in batch), "Checking images", len(sources)))


def survey_feature_files(paths: Sequence[Path]) -> list[tuple[str, tuple] | UnreadableImage]:
    """Check each file of features, and give its digest and its slide's size."""
    return list(track(anywhere(_survey_feature_file, paths), "Checking features", len(paths)))


def originals(digests: Sequence[str], prints: np.ndarray) -> np.ndarray:
    """For each image, the first row that holds the same photo, perhaps altered; often its own."""
    spots = zlib.crc32(
        np.ascontiguousarray(prints).data
    )  # A digest leaves out a slide's other files.
    entry = _folder() / f"{settings_key(search.REVISION, list(digests), spots)}.copies"
    if content := recall_bytes(entry):
        return np.frombuffer(content, dtype="<u4")
    keys: list[list] = [[digest, row] for row, digest in enumerate(digests)]
    for row, other in zip(*search.find_duplicates(prints), strict=True):
        keys[row].append(other)
    photos = connect(keys)
    first = np.unique(photos, return_index=True)[1][photos].astype("<u4")
    keep_bytes(entry, first.tobytes())
    return first


def _folder() -> Path:
    folder = cache_section("features") / settings_key("surveys", VERSION, READING, RECORD.descr)
    with writing_cache():
        folder.mkdir(exist_ok=True)
    return folder


def _survey_batch(folder: Path, sources: Sequence[Source]) -> list[Surveyed | UnreadableImage]:
    return [_survey_one(folder, source) for source in sources]


def _survey_one(folder: Path, source: Source) -> Surveyed | UnreadableImage:
    try:
        digest = content_digest(source)
        entry = folder / f"{cache_key(source, digest)}.bin"
        if not (record := recall_bytes(entry)):
            record = _record(*read_with_size(source, SIDE_NEEDED))
            keep_bytes(entry, record)
        return Surveyed(digest, record)
    except UnreadableImage as error:
        return UnreadableImage(str(error))  # Without the traceback, which holds the bytes.


def _survey_feature_file(path: Path) -> tuple[str, tuple] | UnreadableImage:
    try:
        file = FeatureFile.open(path)
        return file.digest(), file.size
    except UnreadableImage as error:
        return UnreadableImage(str(error))


def _record(picture: Image.Image, size: tuple[int, int]) -> bytes:
    edge = np.asarray(picture.resize((24, 24), Image.Resampling.NEAREST))[_EDGE]
    frame = 100 * np.count_nonzero(edge.max(axis=1) < BLACK) // len(edge)
    return np.array((fingerprint(picture), size, frame, edge.mean(axis=0)), RECORD).tobytes()
