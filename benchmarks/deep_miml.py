"""deep-miml's accuracy, evidence and stain robustness, and attention MIL beside it.

    pip install --no-deps --target PEERS torchmil tensordict einops pyvers orjson cloudpickle \\
        importlib_metadata zipp
    PYTHONPATH=PEERS python benchmarks/deep_miml.py DATA [accuracy] [stains] [attention] [masks]

DATA holds `consep` and `wsss4luad`. Features come from the cache, and no timing includes them.
On a busy machine PyTorch's threads spin: run it with `OMP_NUM_THREADS=1 taskset -c 0`.
"""

import argparse
import time
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import logsumexp
from stains import SHIFTS

import cutis
from cutis.data.bags import Subset, stretch
from cutis.data.images.reading import read_image
from cutis.evaluation.localisation import pixel_aucs
from cutis.evaluation.mask_key import MaskKey
from cutis.evaluation.metrics import auc
from cutis.evaluation.protocols import cross_validation
from cutis.features.extraction import CachedExtractor
from cutis.features.tiles.extractor import TissueTiles
from cutis.learn.deep_miml.learner import DeepMiml
from cutis.model.biopsies.drawn_regions import lessons_from
from cutis.model.preparation import checked, extracted
from cutis.parallel.threads import in_parallel

MASK_VALUES = {
    "consep": {1: "miscellaneous", 2: "inflammatory", 3: "epithelial", 4: "spindle"},
    "wsss4luad": {0: "tumor", 1: "stroma", 2: "normal"},
}
BATCH, EPOCHS = 32, 10


def accuracy(arguments):
    for name, values in MASK_VALUES.items():
        evaluation = cutis.evaluate(arguments.data / name, mask_values=values).evaluation
        (result,) = evaluation.results
        print(
            f"{name}: macro AUC {result.macro_auc.value:.3f} pooled, "
            f"{result.macro_auc_mean_per_fold.value:.3f} per fold"
        )
        for found in evaluation.evidence:
            print(
                f"  {found.label}: AUC {result.labels[found.label].auc.value:.3f}; "
                f"pixel AUC {found.pixel_auc:.3f} over {found.images} images"
            )


def stains(arguments):
    dataset, bags, folds = consep(arguments.data)
    learners, _ = fitted(arguments.data)
    extract = CachedExtractor(TissueTiles().pinned().for_scoring())
    print(f"own stain: {macro_auc(dataset.y, held_out(learners, bags, folds), folds)}")
    for name, shift in list(SHIFTS.items())[: arguments.shifts]:
        pictures = (shift(read_image(path)) for path in dataset.cases["content"])
        scores = held_out(learners, list(in_parallel(extract, pictures)), folds)
        print(f"{name}: {macro_auc(dataset.y, scores, folds)}", flush=True)


def masks(arguments):
    """Each fold learns from the masks of a random tenth of its training images, or from none."""
    dataset, bags, folds = consep(arguments.data)
    key, rng = MaskKey.of(dataset, MASK_VALUES["consep"]), np.random.default_rng(0)
    taught = []
    for fold in folds:
        cases, X = dataset.take(fold.train), Subset(bags, fold.train)
        drawn = rng.permutation(len(cases)) < len(cases) // 10
        cases = cases.with_fields(mask=np.where(drawn, cases.cases["mask"], None))
        taught.append(DeepMiml().fit(X, cases.y, cases.groups, lessons_from(key, cases, X)))
    print("terms:", dataset.labels)
    for name, learners in (("no masks", fitted(arguments.data)[0]), ("a tenth", taught)):
        aucs, pooled = np.zeros(dataset.y.shape), np.zeros((3, *dataset.y.shape))
        for learner, fold in zip(learners, folds, strict=True):
            for row in fold.test:
                case, bag = dataset.case(row), bags[row]
                (evidence,) = learner.explain([bag])
                aucs[row] = pixel_aucs(key, case, bag, evidence)
                pooled[:, row] = deletions(evidence, bag, key.marks(case, bag.regions), learner)
        print(f"{name}: {macro_auc(dataset.y, held_out(learners, bags, folds), folds)}")
        print(f"  pixel AUC {np.nanmean(aucs, 0).round(3)}, mean {np.nanmean(aucs, 0).mean():.3f}")
        kept = ("every cell", "none of the term's own cells", "the weaker half")
        for which, scores in zip(kept, pooled, strict=True):
            print(f"  AUC from {which}: {np.round([*map(auc, dataset.y.T, scores.T)], 3)}")
        withheld = [[dataset.labels[k] for k in own.withheld_maps()] for own in learners]
        print(f"  withheld by fold: {withheld}", flush=True)


def deletions(evidence, bag, marks, learner):
    """Pool a map whole, without the cells that touch each term, and without its stronger half."""
    cells, apart = stretch(bag.regions, marks.tissue.shape), np.ones(evidence.shape, dtype=bool)
    for term, pixels in marks.terms.items():
        apart[cells[pixels], term] = False
    apart |= ~apart.any(axis=0)
    r = learner.sharpness / learner.calibration_.slope
    choices = (np.ones_like(apart), apart, evidence <= np.median(evidence, axis=0))
    return [logsumexp(r * evidence, axis=0, b=kept / kept.sum(axis=0)) / r for kept in choices]


def attention(arguments):
    race(arguments.data, arguments.epochs)


def race(data, epochs=EPOCHS):
    """The peer gets the cells that deep-miml trains on, standardised and already in memory."""
    dataset, bags, folds = consep(data)
    learners, own = fitted(data)
    ours = macro_auc(dataset.y, held_out(learners, bags, folds), folds)
    print(f"deep-miml, with calibration: {ours}; {own[0]:.1f} s, {own[1]:.1f} CPU s")
    cells = np.array([np.asarray(bags[row].thinned()) for row in range(len(bags))])
    scores, clocks = np.zeros((epochs, *dataset.y.shape)), np.zeros(2)
    for fold in folds:
        standard = cells - cells[fold.train].mean(axis=(0, 1))
        standard /= standard[fold.train].std(axis=(0, 1))
        clocks += train_abmil(standard, dataset.y, fold, scores)
    by_epoch = [macro_auc(dataset.y, epoch, folds) for epoch in scores]
    print(
        f"torchmil ABMIL, {len(scores)} epochs: {by_epoch[-1]}; "
        f"{clocks[0]:.1f} s, {clocks[1]:.1f} CPU s\n"
        f"  at its best epoch, chosen on the test folds: {max(by_epoch)}"
    )
    return own[0], clocks[0]


def train_abmil(cells, y, fold, scores):
    """One network per term, as torchmil's has one output. Fills `scores` after each epoch."""
    import torch
    from torchmil.models import ABMIL

    torch.manual_seed(0)
    X, Y = torch.from_numpy(cells), torch.from_numpy(y).float()
    networks = torch.nn.ModuleList(ABMIL(in_shape=X.shape[2:]) for _ in y.T)
    optimiser = torch.optim.AdamW(networks.parameters(), lr=3e-4, weight_decay=0.01)
    spent = np.zeros(2)
    for epoch in scores:
        start = now()
        for rows in torch.from_numpy(fold.train)[torch.randperm(len(fold.train))].split(BATCH):
            batch = X[rows]
            optimiser.zero_grad()
            for network, truth in zip(networks, Y[rows].T, strict=True):
                sum(network.compute_loss(truth, batch)[1].values()).backward()
            optimiser.step()
        spent += now() - start
        with torch.no_grad():
            batch = X[fold.test]
            epoch[fold.test] = torch.stack([network(batch) for network in networks], 1).numpy()
    return spent


@cache
def consep(data):
    dataset = checked(cutis.load_dataset(data / "consep"))
    dataset, (bags,) = extracted(dataset, [TissueTiles().pinned()])
    return dataset, bags, cross_validation(dataset, 5, 0).folds


@cache
def fitted(data):
    import scipy.optimize  # noqa: F401  Neither side's imports are timed.

    dataset, bags, folds = consep(data)
    start = now()
    learners = [
        DeepMiml().fit(Subset(bags, fold.train), dataset.y[fold.train], dataset.groups[fold.train])
        for fold in folds
    ]
    return learners, now() - start


def held_out(learners, bags, folds):
    parts = [
        own.predict_proba(Subset(bags, f.test)) for own, f in zip(learners, folds, strict=True)
    ]
    return np.vstack(parts)[np.argsort(np.concatenate([fold.test for fold in folds]))]


def macro_auc(y, scores, folds):
    def over(rows):
        return np.nanmean([*map(auc, y[rows].T, scores[rows].T)])

    per_fold = np.mean([over(fold.test) for fold in folds])
    return f"macro AUC {over(slice(None)):.3f} pooled, {per_fold:.3f} per fold"


def now():
    return np.array([time.perf_counter(), time.process_time()])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, stains, attention, masks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--epochs", type=int, default=EPOCHS)
    parser.add_argument("--shifts", type=int, default=len(SHIFTS))
    given = parser.parse_args()
    for part in given.parts or parts:
        parts[part](given)
