"""The usual timm scripts: DINOv2-S in float32 at 224 px, through a DataLoader.

WORKERS in the environment is the DataLoader's, and BATCH its batch size: on two cores, 16 beat
1, 2, 4 and 8.
"""

import json
import os
from functools import cache

import numpy as np
import timm
import torch
from PIL import Image

NAME = "vit_small_patch14_dinov2.lvd142m"
WORKERS, BATCH = int(os.environ.get("WORKERS", 0)), int(os.environ.get("BATCH", 16))
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
TILE = 256
transform = timm.data.create_transform(224, crop_pct=1.0, interpolation="bicubic")


@cache
def network():
    loaded = timm.create_model(NAME, pretrained=True, img_size=224, num_classes=2)
    return loaded.to(DEVICE).eval().requires_grad_(False)


class Pictures(torch.utils.data.Dataset):
    def __init__(self, items, read):
        self.items, self.read = items, read

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        return transform(self.read(self.items[index]).convert("RGB"))


def files_in(given):
    return sorted(given.iterdir()) if given.is_dir() else [given]


def embed(items, read=Image.open):
    workers = WORKERS if len(items) > 1 else 0
    vectors = []
    with torch.inference_mode():
        for pixels in torch.utils.data.DataLoader(
            Pictures(items, read), BATCH, num_workers=workers
        ):
            tokens = network().forward_features(pixels.to(DEVICE))
            vectors.append(torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1))
    return torch.cat(vectors).cpu().numpy()


def score(given):
    """A folder, a file or a slide, whose tiles of tissue are listed beside it."""
    if getattr(given, "suffix", "") != ".svs":
        return embed(files_in(given))
    import openslide

    with openslide.OpenSlide(given) as slide:
        corners = json.loads(given.with_suffix(".json").read_text())
        return embed(corners, lambda corner: slide.read_region(corner, 0, (TILE, TILE)))


def differential(given):
    """A linear head for eight diagnoses."""
    vectors = torch.from_numpy(embed(files_in(given)))
    return torch.nn.Linear(vectors.shape[1], 8)(vectors).softmax(1)


def lesions(table):
    """A logistic function of the scores of each lesion's photos, and of its covariates."""
    import pandas as pd
    from peers.tables import by_lesion

    photos = pd.read_csv(table)
    photos["score"] = embed([table.parent / name for name in photos["image"]]).mean(axis=1)
    numbers = torch.tensor(by_lesion(photos).to_numpy(np.float32))
    return torch.nn.Linear(numbers.shape[1], 1)(numbers).sigmoid()


def grad_cam(file, destination):
    """At the last block's input, which is the cheapest place."""
    photo, model = Image.open(file).convert("RGB"), network()
    pixels = transform(photo)[None].to(DEVICE)
    with torch.no_grad():
        tokens = model.blocks[:-1](model._pos_embed(model.patch_embed(pixels)))
    tokens.requires_grad_()
    model.forward_head(model.norm(model.blocks[-1](tokens)))[0, 0].backward()
    heat = (tokens[0, 1:] * tokens.grad[0, 1:].mean(0)).sum(1).relu().detach().cpu().reshape(16, 16)
    photo.thumbnail((600, 600))
    mask = Image.fromarray(np.uint8(150 * heat / (heat.max() + 1e-12))).resize(photo.size)
    photo.paste("red", mask=mask)
    photo.save(destination, "JPEG")


def explain(given, out):
    out.mkdir()
    for file in files_in(given):
        grad_cam(file, out / file.name)
