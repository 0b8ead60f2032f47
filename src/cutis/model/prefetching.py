"""Having a cluster put the features of some inputs into the cache, ahead of their scoring."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cutis.cluster import on_cluster
from cutis.data.inputs import Input
from cutis.errors import CutisError, UnreadableImage
from cutis.features.extraction import CachedExtractor, UncachedExtractor, Wanted
from cutis.model.scoring import scale_for


def prefetch(
    extract: CachedExtractor, inputs: Sequence[Input], mpp: float | None, scheduler: str
) -> None:
    """Whatever fails is left for the scoring to report."""
    if isinstance(extract, UncachedExtractor):
        raise CutisError("a cluster's features arrive through the cache. Drop without_cache().")
    files = []
    for item in inputs:
        with suppress(UnreadableImage):
            if isinstance(item.source, Path):
                files.append(Wanted(item.source, None, scale_for(extract.extractor, item, mpp)))
    with on_cluster(scheduler):
        for _ in extract.each(files):
            pass
