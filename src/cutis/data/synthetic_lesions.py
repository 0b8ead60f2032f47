"""Generated lesion pictures, for the demo and tests. They say nothing about accuracy on skin."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from cutis.data.tables.writing import write_csv

WIDTH, HEIGHT = 256, 192
SKIN = np.array([[236, 200, 178], [214, 168, 138], [176, 126, 94], [128, 88, 64]])
BROWN, SLATE = np.array([112, 70, 44]), np.array([44, 46, 66])


def write_lesions(folder: Path, patients: int, seed: int = 0) -> Path:
    """Write two photos of a lesion per patient, every third a "melanoma". Return their table."""
    rng = np.random.default_rng(seed)
    (folder / "images").mkdir(parents=True, exist_ok=True)
    rows = []
    for patient in range(patients):
        melanoma = patient % 3 == 0
        lesion = _draw_lesion(
            rng, disorder=rng.uniform(0.4, 1) if melanoma else rng.uniform(0, 0.5)
        )
        case = {
            "diagnosis": "melanoma" if melanoma else "nevus",
            "patient_id": f"synthetic-{seed}-{patient:03d}",
            "lesion_id": 1,
            "sex": rng.choice(["female", "male"]),
        }
        for view, photo in enumerate([lesion, lesion.rotate(180)], start=1):
            name = f"images/{case['patient_id']}-{view}.jpg"
            ImageDraw.Draw(photo).text((10, HEIGHT - 20), "SYNTHETIC", fill="white")
            photo.save(folder / name, quality=88)
            rows.append({"image": name} | case)
    write_csv(pd.DataFrame(rows), folder / "labels.csv")
    return folder / "labels.csv"


def _draw_lesion(rng: np.random.Generator, disorder: float) -> Image.Image:
    """More disorder gives a more ragged border and more dark blotches."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    offset = x - WIDTH / 2 + 1j * (y - HEIGHT / 2) + complex(*rng.normal(0, 6, 2))
    ripples = sum(
        rng.normal(0, 0.1) * np.cos(k * np.angle(offset) + rng.uniform(0, 6)) for k in range(2, 8)
    )
    radius = rng.uniform(40, 62) * (1 + disorder * ripples)
    inside = np.clip((radius - np.abs(offset)) / 7, 0, 1)[..., None]
    blotches = np.clip(2 * disorder * (_noise(rng, 14) + disorder - 0.8), 0, 1)
    pigment = BROWN * (1 + 0.1 * _noise(rng, 4)) * (1 - blotches) + SLATE * blotches
    skin = SKIN[rng.integers(len(SKIN))] * (1 + 0.015 * _noise(rng, 3))
    return Image.fromarray(np.clip(skin + inside * (pigment - skin), 0, 255).astype(np.uint8))


def _noise(rng: np.random.Generator, grain: int) -> np.ndarray:
    coarse = rng.standard_normal((HEIGHT // grain, WIDTH // grain), dtype=np.float32)
    return np.asarray(Image.fromarray(coarse).resize((WIDTH, HEIGHT)))[..., None]
