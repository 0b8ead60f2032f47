"""Describing a region by a graph of its tissue."""

from cutis.learn.tissue_graph.graph import TissueGraph

__all__ = ["TissueGraph"]
