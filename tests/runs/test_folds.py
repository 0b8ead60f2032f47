import threading

import numpy as np
import pytest

import cutis
from cutis.evaluation.protocols import Fold, Trial
from cutis.learn.learner import Learner
from cutis.model.card import ModelCard
from cutis.model.preparation import Prepared, prepare
from cutis.model.trained import Model
from cutis.runs.folds import Plan, run_trials


def test_a_saved_model_is_not_confined_to_one_worker(lesions, monkeypatch):
    """There it would have one core, and Ctrl-C would wait for it."""

    def interrupted(*_):
        raise InterruptedError(threading.current_thread().name)

    monkeypatch.setattr(Learner, "predict_proba", interrupted)
    trial = Trial("as it is", [Fold("test", np.arange(0), np.arange(4))])
    dataset = cutis.load_dataset(lesions)
    card = ModelCard.of(prepare(dataset, [], False).images, [])
    model = Model("bossanova", None, Learner(), card)
    with pytest.raises(InterruptedError, match="MainThread"):
        run_trials(Prepared(dataset, dataset, [np.zeros(4)], [[]]), Plan([trial], None), [model])
