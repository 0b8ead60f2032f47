"""The `encoder` method's accuracy: int8 beside float32, the head beside an exact SVM, and chance.

Usage: python benchmarks/encoder.py DATASET
"""

import sys

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import cutis
from cutis.evaluation.metrics import auc
from cutis.features.extraction import CachedExtractor
from cutis.features.photos.encoder import Encoder
from cutis.learn.kernel_head.head import KernelHead


def main(path):
    dataset = cutis.load_dataset(path)
    runs = {
        precision: cutis.evaluate(dataset, precision=precision) for precision in ("int8", "float32")
    }
    referred = {}
    for precision, run in runs.items():
        (answers,) = run.evaluation.predictions
        referred[precision] = answers.called.any(axis=1)
        print(f"{precision}: melanoma AUC {run.summary['auc'][0]:.4f}")
    differing = (referred["int8"] != referred["float32"]).sum()
    print(f"Decisions that differ: {differing} of {len(dataset)}")

    evaluation = runs["int8"].evaluation
    extract = CachedExtractor(Encoder(precision="int8").pinned())
    X = np.array([extract(image) for image in evaluation.dataset.cases["content"]])
    y, groups = evaluation.dataset.y[:, 0], evaluation.dataset.groups
    of_group = np.zeros(groups.max() + 1)
    of_group[groups] = y
    shuffled = np.random.default_rng(0).permutation(of_group)[groups]
    exact, chance = np.empty((2, len(y)))
    for fold in evaluation.trials[0].folds:
        svm = make_pipeline(StandardScaler(), SVC()).fit(X[fold.train], y[fold.train])
        exact[fold.test] = svm.decision_function(X[fold.test])
        head = KernelHead().fit(X[fold.train], shuffled[fold.train, None], groups[fold.train])
        chance[fold.test] = head.decision_function(X[fold.test])[:, 0]
    print(f"Exact RBF SVM on the int8 features: {auc(y, exact):.4f}")
    print(f"Labels shuffled between groups: {auc(shuffled, chance):.4f}")


if __name__ == "__main__":
    main(sys.argv[1])
