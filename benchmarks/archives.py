"""Generated archives of any size, with their features already in the cache. For timing only."""

import hashlib
import io
import os

import numpy as np
import pandas as pd
from PIL import Image

from cutis.data.synthetic_biopsies import TERMS, compose_report
from cutis.features.extraction import CachedExtractor
from cutis.features.feature_cache import FeatureCache
from cutis.features.photos.encoder import Encoder
from cutis.features.tiles.extractor import TissueTiles

MEASURES, TEXTS = 34, 15
DIAGNOSES = ("0,Benign,,", "1,Malignant,Malignant melanocytic proliferations (Melanoma),")
WIDTH = 2304
SIDE = 128
SKIN = np.array([1, 0.8, 0.7], dtype=np.float32)


def lesion_release(folder, rows):
    """Shaped like ISIC 2024: 55 columns, 128 px photos, at most 1,000 patients, few melanomas."""
    table, images = folder / "train-metadata.csv", folder / "train-image" / "image"
    if table.exists():
        return table
    images.mkdir(parents=True, exist_ok=True)
    rng, cache = np.random.default_rng(rows), FeatureCache(Encoder().pinned())
    numbers = np.array([f"{number:.6f}" for number in rng.uniform(0, 100, 100_000)], dtype=object)
    melanoma = rng.permutation(rows) < max(rows // 1000, 200)
    patients = np.sort(rng.integers(min(rows // 4, 1000), size=rows))
    others = ",".join(f"tbp_lv_{k}" for k in range(MEASURES + TEXTS - 1))
    lines = [f"isic_id,patient_id,target,iddx_1,iddx_2,iddx_3,sex,{others}"]
    for row in range(rows):
        name, photo = f"ISIC_{rows + row:07}", _texture(rng)
        (images / f"{name}.jpg").write_bytes(photo)
        vector = rng.standard_normal(WIDTH, np.float32) + np.float32(0.05 * melanoma[row])
        cache.put(hashlib.sha256(photo).hexdigest(), vector)
        cells = [name, f"IP_{patients[row]:07}", DIAGNOSES[int(melanoma[row])]]
        cells += [("female", "male")[patients[row] % 2], *rng.choice(numbers, MEASURES)]
        lines.append(",".join(cells + ["posterior torso"] * (TEXTS - 1)))
    table.write_text("\n".join(lines) + "\n")
    return table


def _texture(rng):
    grey = Image.fromarray(rng.integers(120, 200, (40, 40), dtype=np.uint8))
    pixels = np.asarray(grey.resize((SIDE, SIDE), Image.Resampling.BICUBIC))[..., None] * SKIN
    buffer = io.BytesIO()
    Image.fromarray(pixels.astype(np.uint8)).save(buffer, "JPEG")
    return buffer.getvalue()


def biopsy_archive(folder, rows, consep):
    """CoNSeP's tiles over and over, each copy with a cache entry of its own."""
    table = folder / "labels.csv"
    if table.exists():
        return table
    folder.mkdir(parents=True, exist_ok=True)
    extract = CachedExtractor(TissueTiles().pinned())
    tiles = pd.read_csv(consep / "labels.csv").drop(columns="mask")
    tiles = tiles.iloc[np.arange(rows) % len(tiles)]
    for row, name in enumerate(tiles["image"]):
        copy = (consep / name).read_bytes() + os.urandom(8)
        (folder / f"{row}.jpg").write_bytes(copy)
        extract.cache.put(hashlib.sha256(copy).hexdigest(), extract(consep / name))
    tiles.assign(image=[f"{row}.jpg" for row in range(rows)]).to_csv(table, index=False)
    return table


def reports(table, rows):
    """Each is different, so that neither side gains by remembering one."""
    rng = np.random.default_rng(0)
    written = [
        f"{compose_report(rng.choice(list(TERMS), 3), rng)} The specimen measures {row} mm."
        for row in range(rows)
    ]
    pd.DataFrame({"image": np.arange(rows), "report": written}).to_csv(table, index=False)
    return table
