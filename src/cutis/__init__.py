"""Melanoma screening and biopsy annotation. Research and triage support, never a diagnosis."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cutis._version import __version__ as __version__

if TYPE_CHECKING:
    from cutis.data.dataset import Dataset as Dataset
    from cutis.data.loading import load_dataset as load_dataset
    from cutis.errors import CutisError as CutisError
    from cutis.learn.sklearn_classifier import SklearnClassifier as SklearnClassifier
    from cutis.model.recalibration.recalibrating import recalibrate as recalibrate
    from cutis.model.trained import Model as Model
    from cutis.model.trained import load_model as load_model
    from cutis.model.training import train as train
    from cutis.runs.auditing import audit as audit
    from cutis.runs.comparing import compare as compare
    from cutis.runs.evaluating import evaluate as evaluate
    from cutis.runs.rerunning import rerun as rerun
    from cutis.runs.run import Run as Run
    from cutis.runs.sealing import seal as seal
    from cutis.runs.terms import terms as terms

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
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Imports on first use, which keeps `cutis --help` quick."""
    if name not in _HOMES:
        raise AttributeError(f"module 'cutis' has no attribute {name!r}")
    return getattr(import_module(f"cutis.{_HOMES[name]}"), name)
