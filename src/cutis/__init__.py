"""Melanoma screening and biopsy annotation. Research and triage support, never a diagnosis."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cutis._version import __version__ as __version__

if TYPE_CHECKING:
    from cutis.data.dataset import Dataset
    from cutis.data.loading import load_dataset
    from cutis.errors import CutisError
    from cutis.learn.sklearn_classifier import SklearnClassifier
    from cutis.model.recalibration.recalibrating import recalibrate
    from cutis.model.trained import Model, load_model
    from cutis.model.training import train
    from cutis.runs.auditing import audit
    from cutis.runs.comparing import compare
    from cutis.runs.evaluating import evaluate
    from cutis.runs.rerunning import rerun
    from cutis.runs.run import Run
    from cutis.runs.sealing import seal
    from cutis.runs.terms import terms

__all__ = [
    "CutisError",
    "Dataset",
    "Model",
    "Run",
    "SklearnClassifier",
    "audit",
    "compare",
    "evaluate",
    "load_dataset",
    "load_model",
    "recalibrate",
    "rerun",
    "seal",
    "terms",
    "train",
]

_HOMES = {
    "CutisError": "errors",
    "Dataset": "data.dataset",
    "Model": "model.trained",
    "Run": "runs.run",
    "SklearnClassifier": "learn.sklearn_classifier",
    "audit": "runs.auditing",
    "compare": "runs.comparing",
    "evaluate": "runs.evaluating",
    "load_dataset": "data.loading",
    "load_model": "model.trained",
    "recalibrate": "model.recalibration.recalibrating",
    "rerun": "runs.rerunning",
    "seal": "runs.sealing",
    "terms": "runs.terms",
    "train": "model.training",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, which keeps `cutis --help` quick."""
    if name not in _HOMES:
        raise AttributeError(f"module 'cutis' has no attribute {name!r}")
    return getattr(import_module(f"cutis.{_HOMES[name]}"), name)
