"""Having a cluster put the features of some inputs into the cache, ahead of their scoring."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cutis.cluster import on_cluster
from cutis.data.inputs import Input
from cutis.data.scales import scale_of
from cutis.errors import CutisError, UnreadableImage
from cutis.features.extraction import CachedExtractor, UncachedExtractor, Wanted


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
                scaled = extract.extractor.keeps_scale
                scale = scale_of(item.source, item.columns, mpp) if scaled else None
                files.append(Wanted(item.source, None, scale))
    with on_cluster(scheduler):
        for _ in extract.each(files):
            pass
