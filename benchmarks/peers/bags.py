"""torchmil's attention MIL on slides that are stored as features: one network for each term."""

import h5py
import pandas as pd
import torch
from torchmil.models import ABMIL

EPOCHS, WIDTH, TERMS = 10, 1024, 2


def networks():
    return torch.nn.ModuleList(ABMIL(in_shape=(WIDTH,)) for _ in range(TERMS))


def bags_of(table):
    for name in pd.read_csv(table)["image"]:
        with h5py.File(table.parent / name) as file:
            yield torch.from_numpy(file["features"][:])[None]


def train(table, out):
    """One slide a step, all of them held in memory. There are no folds and no calibration."""
    bags, model = list(bags_of(table)), networks()
    y = torch.tensor(pd.read_csv(table)["terms"].str.get_dummies(";").to_numpy()).float()
    optimiser = torch.optim.AdamW(model.parameters(), lr=3e-4, weight_decay=0.01)
    for _ in range(EPOCHS):
        for row in torch.randperm(len(bags)).tolist():
            optimiser.zero_grad()
            for network, truth in zip(model, y[row], strict=True):
                sum(network.compute_loss(truth[None], bags[row])[1].values()).backward()
            optimiser.step()
    torch.save(model.state_dict(), out)


@torch.inference_mode()
def score(table):
    model = networks()
    return [[float(network(bag).sigmoid()) for network in model] for bag in bags_of(table)]
