"""The inputs of speed.py's races. Each is written into the working folder when it is first used."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from archives import lesion_release, reports
from measuring import copies
from slides import tile_corners

import cutis
from cutis.features.photos.encoder import Encoder
from cutis.model.preparation import checked, extracted

COVARIATES = ["age_approx", "sex", "anatom_site_general"]


def have(data: Path, given: str) -> Path:
    """Write the file or folder that this path starts with, unless an earlier run finished it."""
    name = Path(given).parts[0]
    if not (finished := Path("written", name)).exists():
        WRITERS[name](data, Path(name))
        finished.parent.mkdir(exist_ok=True)
        finished.touch()
    return Path(given)


def _copies_of(pattern, count):
    return lambda data, folder: copies(sorted(data.glob(pattern)), count, folder)


def _clinical(data, folder):
    cases = _milk(data).query("modality == 'clinical'")
    copies(list(cases["file"]), 40, folder)


def _slide(data, file):
    shutil.copy(data / "skin_he" / "CMU-1-Small-Region.svs", file)
    file.with_suffix(".json").write_text(json.dumps(tile_corners(file)))


def _tiles(data, folder):
    cases = pd.read_csv(data / "consep" / "labels.csv").drop(columns="mask")[::3]
    _table(cases.assign(file=[data / "consep" / name for name in cases["image"]]), folder)


def _lesions(source, target="melanoma"):
    """Melanoma or not, so that both sides learn one label; or else the diagnoses."""
    dataset = cutis.load_dataset(source, target=target)
    cases = dataset.cases
    plain = np.where(dataset.y[:, 0] == 1, "melanoma", "nevus")
    diagnoses = plain if target == "melanoma" else dataset.truth.idxmax(axis=1)
    return pd.DataFrame(
        {"diagnosis": diagnoses, "lesion_id": dataset.groups + 1, "file": cases["content"]}
    )


def _milk(data):
    """Each lesion's clinical and dermoscopic photos, with its covariates."""
    table = pd.read_csv(data / "milk10k" / "metadata.csv").sort_values("lesion_id")
    is_melanoma = table["diagnosis_3"].str.startswith("Melanoma", na=False)
    return table[["lesion_id", *COVARIATES]].assign(
        modality=table["image_type"].str.partition(":")[0],
        diagnosis=np.where(is_melanoma, "melanoma", "nevus"),
        file=[data / "milk10k" / "images" / f"{name}.jpg" for name in table["isic_id"]],
    )


def _table(cases, folder):
    folder.mkdir(exist_ok=True)
    for file in cases["file"]:
        shutil.copyfile(file, folder / file.name)
    cases = cases.assign(image=[file.name for file in cases["file"]]).drop(columns="file")
    cases.to_csv(folder / "labels.csv", index=False)
    return folder / "labels.csv"


def _stored(cases, folder):
    """A table whose features are in the current cache, and in features.npy for the peer."""
    dataset = checked(cutis.load_dataset(_table(cases, folder)))
    _, (features,) = extracted(dataset, [Encoder().pinned()])
    np.save(folder / "features.npy", list(features))


def _runs_of(name):
    def write(data, folder):
        table = have(data, f"{name}/labels.csv")
        for run, ridge in (("a", 0.3), ("b", 3)):
            cutis.evaluate(table, settings={"ridge": ridge}, out=folder / run, force=True)
        shutil.copy(table, folder)

    return write


def _model_of(name, **options):
    def write(data, file):
        cutis.train(have(data, f"{name}/labels.csv"), **options).save(file, force=True)

    return write


def _encoded_slides(count, patches):
    """Generated features of UNI's width, laid out as TRIDENT writes them, with two terms."""

    def write(_, folder):
        folder.mkdir(exist_ok=True)
        rng, rows = np.random.default_rng(0), ["image,terms"]
        coords = 256 * np.column_stack(np.divmod(np.arange(patches), 50))
        for slide in range(count):
            features = rng.standard_normal((patches, 1024), dtype=np.float32)
            features[: patches // 20, slide % 2 :: 2] += 1
            with h5py.File(folder / f"{slide}.h5", "w") as file:
                file.create_dataset("features", data=features, chunks=(1, 1024))
                file.create_dataset("coords", data=coords, chunks=(1, 2))
            rows.append(f"{slide}.h5,{('nests', 'spongiosis')[slide % 2]}")
        (folder / "labels.csv").write_text("\n".join(rows))

    return write


WRITERS = {
    "photos": _copies_of("isic_uda1/images/*", 100),
    "few": _copies_of("isic_uda1/images/*", 40),
    "large": _copies_of("isic_uda1/full_size/*", 20),
    "clinical": _clinical,
    "tiles": _copies_of("consep/images/*", 100),
    "slide.svs": _slide,
    "biopsies": _tiles,
    "encoded": _encoded_slides(40, 2000),
    "few-encoded": _encoded_slides(12, 100),
    "new": lambda data, folder: _table(_lesions(data / "isic_uda1")[::2], folder),
    "few-new": lambda data, folder: _table(_lesions(data / "isic_uda1")[1::8], folder),
    "visits": lambda data, folder: _table(_milk(data)[:40], folder),
    "uda": lambda data, folder: _stored(_lesions(data / "isic_uda1"), folder),
    "ham": lambda data, folder: _stored(_lesions(data / "ham10000"), folder),
    "milk": lambda data, folder: _stored(_milk(data), folder),
    "diagnoses": lambda data, folder: _stored(_lesions(data / "ham10000", "diagnosis"), folder),
    "uda-runs": _runs_of("uda"),
    "ham-runs": _runs_of("ham"),
    "annotator.cutis": _model_of("biopsies"),
    "encoded.cutis": _model_of("encoded"),
    "screener.cutis": _model_of("ham"),
    "lesions.cutis": _model_of("milk", covariate=COVARIATES),
    "100.csv": lambda _, file: reports(file, 100),
    "2000.csv": lambda _, file: reports(file, 2000),
    "2000": lambda _, folder: lesion_release(folder, 2000),
    "20000": lambda _, folder: lesion_release(folder, 20_000),
}
