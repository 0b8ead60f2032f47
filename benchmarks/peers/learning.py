"""The usual scikit-learn scripts: an RBF SVM per label, on a table's features.

Features come from features.npy beside the table, or else from timm.
"""

import pickle

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import RocCurveDisplay, roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

RESAMPLES = 1000


def read(table):
    cases = pd.read_csv(table)
    if table.with_name("features.npy").exists():
        X = np.load(table.with_name("features.npy"))
    else:
        from peers.networks import embed

        X = embed([table.parent / name for name in cases["image"]])
    if "terms" in cases:
        return X, cases["terms"].str.get_dummies(";").to_numpy().T, cases["slide_id"].to_numpy()
    return X, [(cases["diagnosis"] == "melanoma").to_numpy()], cases["lesion_id"].to_numpy()


def svm():
    return make_pipeline(StandardScaler(), SVC(class_weight="balanced"))


def held_out(X, y, groups):
    folds = GroupKFold(5)
    return cross_val_predict(
        svm(), X, y, groups=groups, cv=folds, method="decision_function", n_jobs=-1
    )


def train(table, out):
    """With probabilities from held-out scores."""
    X, labels, groups = read(table)
    models = [
        (svm().fit(X, y), LogisticRegression().fit(held_out(X, y, groups)[:, None], y))
        for y in labels
    ]
    out.write_bytes(pickle.dumps(models))


def recalibrate(table, out):
    X, (y,), _ = read(table)
    out.write_bytes(pickle.dumps(LogisticRegression().fit(X[:, :1], y)))


def interval(figure, groups):
    members = list(pd.Series(groups).groupby(groups).indices.values())
    draws = np.random.default_rng(0).integers(len(members), size=(RESAMPLES, len(members)))
    figures = [figure(np.concatenate([members[k] for k in draw])) for draw in draws]
    return np.nanpercentile(figures, [2.5, 97.5])


def evaluate(table, out):
    """Only each label's AUC, its interval and its curve: no calibration and no thresholds."""
    X, labels, groups = read(table)
    out.mkdir()
    for k, y in enumerate(labels):
        scores = held_out(X, y, groups)
        print(interval(lambda rows, y=y, p=scores: roc_auc_score(y[rows], p[rows]), groups))
        RocCurveDisplay.from_predictions(y, scores).figure_.savefig(out / f"{k}.png")


def compare(runs):
    _, (y,), groups = read(runs.with_name("labels.csv"))
    a, b = (pd.read_csv(runs / name / "predictions.csv")["p_melanoma"].to_numpy() for name in "ab")
    print(interval(lambda r: roc_auc_score(y[r], a[r]) - roc_auc_score(y[r], b[r]), groups))
