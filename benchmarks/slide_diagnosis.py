"""Diagnosis from slides: beside torchmil's ABMIL and CLAM, and the memory for stored features.

    PYTHONPATH=PEERS python benchmarks/slide_diagnosis.py DATA [tiles] [pieces]
    python benchmarks/slide_diagnosis.py SCRATCH memory

`deep_miml.py` says how to fill PEERS. No labelled skin slides are public, so the classes come from
the labels of DATA/consep. `memory` writes 20 GB of generated features under SCRATCH for a while.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
from deep_miml import consep
from sklearn.metrics import balanced_accuracy_score

from cutis.learn.deep_miml.learner import DeepMiml
from cutis.learn.distribution import Distribution, class_shares

STEPS_PER_EPOCH = 64


def tiles(arguments):
    """656 bags of 64 cells. A class is whether a tile has epithelial and inflammatory nuclei."""
    dataset, cells, folds = tile_cells(arguments.data)
    classes = dataset.truth[["epithelial", "inflammatory"]].to_numpy(dtype=int) @ [2, 1]
    race(cells, classes, dataset.groups, folds, arguments)


def pieces(arguments):
    """164 bags of 256 cells: four tiles of one image. A class is the nuclei that any one has."""
    dataset, cells, folds = tile_cells(arguments.data)
    members = np.argsort(dataset.groups, kind="stable").reshape(-1, 4)
    present = dataset.truth[["epithelial", "miscellaneous"]].to_numpy(dtype=int)[members]
    bags, first = cells[members].reshape(len(members), -1, cells.shape[2]), members[:, 0]
    race(bags, present.max(axis=1) @ [2, 1], dataset.groups[first], folds[first], arguments)


def tile_cells(data):
    dataset, bags, folds = consep(data)
    numbers = np.zeros(len(dataset), dtype=int)
    for number, fold in enumerate(folds):
        numbers[fold.test] = number
    return dataset, np.array([bags[row].thinned() for row in range(len(bags))]), numbers


def race(bags, classes, groups, folds, arguments):
    """Every side gets the same arrays in memory, with no stain probes. Only fits are timed."""
    import scipy.optimize  # noqa: F401
    from torchmil.models import ABMIL, CLAM_SB

    print(f"{bags.shape} features; classes of {np.bincount(classes)}")
    y = np.eye(classes.max() + 1)[classes]
    for name in arguments.methods:
        peer = {"deep-miml": None, "ABMIL": ABMIL, "CLAM": CLAM_SB}[name]
        scores, spent = np.zeros((2, *y.shape)), 0
        for fold in np.unique(folds):
            train, test, start = folds != fold, folds == fold, time.process_time()
            if peer:
                predict = fit_peer(peer, bags[train], y[train], arguments.epochs)
            else:
                predict = fit_own(bags[train], y[train], groups[train])
            spent += time.process_time() - start
            scores[:, test] = predict(bags[test])
        plain, equal = (balanced_accuracy_score(classes, own.argmax(axis=1)) for own in scores)
        print(
            f"{name}: balanced accuracy {plain:.3f}, {equal:.3f} at equal priors;",
            f"{spent:.1f} CPU s",
            flush=True,
        )


def fit_own(bags, y, groups):
    learner = DeepMiml()
    learner.distribution = Distribution([*map(str, range(y.shape[1]))], class_shares(y))
    learner.fit(bags, y, groups)
    return lambda new: (p := learner.predict_proba(new), p / learner.diagnosis_shares)


def fit_peer(kind, bags, y, epochs):
    """One network per class, as torchmil's have one output, on standardised features."""
    import torch
    from torch.nn.functional import cross_entropy

    torch.manual_seed(0)
    mean, deviation = bags.mean(axis=(0, 1)), bags.std(axis=(0, 1))
    X, Y = torch.from_numpy((bags - mean) / deviation), torch.from_numpy(y).float()
    networks = torch.nn.ModuleList(kind(in_shape=X.shape[2:]) for _ in y.T)
    for network in networks:
        if hasattr(network, "inst_loss_fn"):  # torchmil's SVM loss fails on some batches.
            del network.inst_loss_fn
            network.inst_loss_fn = lambda logits, y: cross_entropy(logits, y.flatten().long())
    optimiser = torch.optim.AdamW(networks.parameters(), lr=5e-4, weight_decay=0.01)
    for _ in range(epochs):
        for rows in torch.randperm(len(X)).split(len(X) // STEPS_PER_EPOCH):
            batch = X[rows]
            optimiser.zero_grad()
            for network, truth in zip(networks, Y[rows].T, strict=True):
                sum(network.compute_loss(truth, batch)[1].values()).backward()
            optimiser.step()

    @torch.no_grad()
    def predict(new):
        batch = torch.from_numpy((new - mean) / deviation)
        p = torch.stack([network(batch) for network in networks], 1).sigmoid().numpy()
        return p, p / class_shares(y)

    return predict


def memory(arguments):
    """Train by the command line on 500 slides of 10,000 x 1,024, laid out as TRIDENT does."""
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((20_000, 1024), dtype=np.float32)
    coords = 256 * np.indices((100, 100)).reshape(2, -1).T
    with tempfile.TemporaryDirectory(dir=arguments.data) as folder:
        rows = ["image,diagnosis"]
        for slide in range(500):
            features = noise[rng.permutation(len(noise))[:10_000]]
            features[:500, slide % 4 :: 4] += 1
            with h5py.File(Path(folder, f"{slide}.h5"), "w") as file:
                file.create_dataset("features", data=features, chunks=(1, 1024))
                file.create_dataset("coords", data=coords, chunks=(1, 2))
            rows.append(f"{slide}.h5,{'abcd'[slide % 4]}")
        Path(folder, "labels.csv").write_text("\n".join(rows))
        command = [sys.executable, "-m", "cutis", "train", folder, "--out", f"{folder}/m.cutis"]
        subprocess.run(command, check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"peak {used.ru_maxrss / 1e6:.2f} GB; {used.ru_utime + used.ru_stime:.0f} CPU s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tiles, pieces, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--methods", nargs="+", default=["deep-miml", "ABMIL", "CLAM"])
    given = parser.parse_args()
    for part in given.parts:
        parts[part](given)
