"""The usual scikit-learn scripts: an RBF SVM per label, on a table's features.

Features come from features.npy beside the table, or else from timm.
"""

import pickle

import numpy as np
import pandas as pd
from peers.tables import by_lesion
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import (
    ConfusionMatrixDisplay,
    RocCurveDisplay,
    balanced_accuracy_score,
    roc_auc_score,
)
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


def held_out(X, y, groups, method="decision_function"):
    return cross_val_predict(svm(), X, y, groups=groups, cv=GroupKFold(5), method=method, n_jobs=-1)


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


def report_auc(y, scores, groups, file):
    print(interval(lambda rows: roc_auc_score(y[rows], scores[rows]), groups))
    RocCurveDisplay.from_predictions(y, scores).figure_.savefig(file)


def evaluate(table, out):
    """Only each label's AUC, its interval and its curve: no calibration and no thresholds."""
    X, labels, groups = read(table)
    out.mkdir()
    for k, y in enumerate(labels):
        report_auc(y, held_out(X, y, groups), groups, out / f"{k}.png")


def evaluate_diagnoses(table, out):
    """Only the balanced accuracy, its interval and the confusion matrix."""
    X, _, groups = read(table)
    y, _ = pd.read_csv(table)["diagnosis"].factorize()
    called = held_out(X, y, groups, "predict")
    print(interval(lambda rows: balanced_accuracy_score(y[rows], called[rows]), groups))
    ConfusionMatrixDisplay.from_predictions(y, called).figure_.savefig(f"{out}.png")


def evaluate_lesions(table, out):
    """A logistic regression on the held-out scores of a lesion's two photos, and its covariates."""
    X, (y,), groups = read(table)
    photos = pd.read_csv(table).assign(score=held_out(X, y, groups), y=y)
    truth = photos.groupby("lesion_id")["y"].max().to_numpy()
    stage = make_pipeline(StandardScaler(), LogisticRegression())
    scores = cross_val_predict(stage, by_lesion(photos), truth, method="decision_function")
    report_auc(truth, scores, np.arange(len(truth)), f"{out}.png")


def compare(runs):
    cases = pd.read_csv(runs / "labels.csv")
    y, groups = (cases["diagnosis"] == "melanoma").to_numpy(), cases["lesion_id"].to_numpy()
    a, b = (pd.read_csv(runs / name / "predictions.csv")["p_melanoma"].to_numpy() for name in "ab")
    print(interval(lambda r: roc_auc_score(y[r], a[r]) - roc_auc_score(y[r], b[r]), groups))
