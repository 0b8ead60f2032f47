import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cutis
from cutis.evaluation import intervals


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    monkeypatch.setattr(intervals, "DRAWS", 100)


@pytest.fixture(scope="session")
def tiny(tiny_encoder):
    """The command-line options for the tiny encoder."""
    return ["--encoder", tiny_encoder, "--set", "side=32"]


@pytest.fixture(scope="session")
def write_clinic():
    """Two unrelated textures per patient; every third patient has melanoma, and redder photos."""

    def write(folder, patients=24, seed=0, **columns):
        rng, rows = np.random.default_rng(seed), []
        (folder / "photos").mkdir(parents=True)
        for k in range(2 * patients):
            melanoma, name = k // 2 % 3 == 0, f"photos/img-{seed}-{k}.jpg"
            colour = rng.normal([140 + 30 * melanoma, 120, 110], 10)
            texture = (colour + rng.normal(0, 25, (24, 24, 1))).clip(0, 255).astype(np.uint8)
            Image.fromarray(texture).resize((128, 128), Image.BICUBIC).save(folder / name)
            rows.append((name, "melanoma" if melanoma else "nevus", f"person-{seed}-{k // 2}"))
        table = pd.DataFrame(rows, columns=["image", "diagnosis", "patient_id"]).assign(**columns)
        table.to_csv(folder / "labels.csv", index=False)
        return folder / "labels.csv"

    return write


@pytest.fixture(scope="session")
def clinic(write_clinic, tmp_path_factory):
    return write_clinic(tmp_path_factory.mktemp("data") / "clinic", sex=list("ffmm") * 12)


@pytest.fixture(scope="session")
def evaluate():
    """`cutis.evaluate` on mean colours, which needs no network."""

    def colour(picture):
        return np.asarray(picture).mean(axis=(0, 1))

    return lambda data, **options: cutis.evaluate(data, **{"extractor": colour} | options)
