"""Extractors that cut a section into regions or blocks: D1 to D4 of Zhang et al."""

from cutis.features.regions.extractor import Regions

__all__ = ["Regions"]
