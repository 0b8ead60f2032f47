"""The `sparse-miml` method's learner: a sparse ensemble of Gaussian processes."""

from cutis.learn.sparse_miml.learner import SparseMiml

__all__ = ["SparseMiml"]
