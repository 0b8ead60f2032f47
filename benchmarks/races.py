"""Each feature as a command, in Python and over HTTP, with its peer and its inputs."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from archives import lesion_release, reports
from measuring import copies
from slides import tile_corners

import cutis
from cutis.features.photos.encoder import Encoder
from cutis.model.preparation import checked, extracted


@dataclass(frozen=True)
class Race:
    """In the code, `given` is the input and `out` a path to write. The first one also warms up."""

    feature: str
    inputs: dict[str, str]
    command: str
    python: str
    peer: str
    peer_python: str
    route: str = ""
    stored: bool = False
    """Whether the features are already in the cache."""
    package: str = ""


PHOTOS = {"one photo": "photos/0.jpg", "240 photos of 640 px": "photos"}
STORED = {"339 photos, features stored": "uda/labels.csv", "2,328, likewise": "ham/labels.csv"}
RACES = (
    Race(
        "`screen`", PHOTOS | {"60 photos of 7 to 10 MP": "large"},
        "screen {given}", "starter.screen(given)", "timm", "networks.score(given)", "screen",
    ),
    Race(
        "`screen --explain`", {"one photo": "photos/0.jpg", "60 photos": "few"},
        "screen {given} --explain {out}", "starter.screen(given, explain=out)",
        "timm, Grad-CAM", "networks.explain(given, out)", "explain",
    ),
    Race(
        "`annotate`",
        {"one tile": "tiles/0.jpg", "200 tiles": "tiles", "a slide of 61 tiles": "slide.svs"},
        "annotate {given} --model annotator.cutis", "annotator.annotate(given)",
        "timm, OpenSlide", "networks.score(given)", "annotate",
    ),
    Race(
        "`train`", {"339 new photos": "new/labels.csv", "219 new tiles": "biopsies/labels.csv"},
        "train {given} --out {out}.cutis", "cutis.train(given).save(f'{out}.cutis')",
        "timm, SVC", "learning.train(given, out)",
    ),
    Race(
        "`train`", STORED,
        "train {given} --out {out}.cutis", "cutis.train(given).save(f'{out}.cutis')",
        "SVC", "learning.train(given, out)", stored=True,
    ),
    Race(
        "`evaluate`", STORED, "evaluate {given} --out {out}", "cutis.evaluate(given, out=out)",
        "SVC, bootstrap", "learning.evaluate(given, out)", stored=True,
    ),
    Race(
        "`compare`", {"two runs of 339": "uda/runs", "two of 2,328": "ham/runs"},
        "compare {given}/a {given}/b", "cutis.compare(given / 'a', given / 'b')",
        "scikit-learn, bootstrap", "learning.compare(given)",
    ),
    Race(
        "`recalibrate`", {"339 new photos": "new/labels.csv"},
        "recalibrate {given} --model screener.cutis --out {out}.cutis",
        "cutis.recalibrate(given, 'screener.cutis').save(f'{out}.cutis')",
        "timm, logistic", "learning.recalibrate(given, out)",
    ),
    Race(
        "`audit`", {"339 photos": "uda/labels.csv", "2,328 photos": "ham/labels.csv"},
        "audit {given} --out {out}", "cutis.audit(given, out=out)",
        "cleanvision", "auditing.duplicates(given.parent)", package="cleanvision",
    ),
    Race(
        "`terms`", {"100 reports": "100.csv", "5,000 reports": "5000.csv"},
        "terms {given} --out {out}.csv", "cutis.terms(given).to_csv(out)",
        "medspaCy", "reports.terms(given, out)", package="medspacy",
    ),
    Race(
        "`load_dataset`",
        {f"{rows:,} rows": f"{rows}/train-metadata.csv" for rows in (2000, 20_000)},
        "", "cutis.load_dataset(given).groups", "pandas", "tables.load(given)",
    ),
)  # fmt: skip


def write_inputs(data: Path) -> None:
    """Into the working folder, with the features of `uda` and `ham` in the current cache."""
    photos = sorted(data.glob("isic_uda1/images/*"))
    copies(photos, 240, Path("photos"))
    copies(photos, 60, Path("few"))
    copies(sorted(data.glob("isic_uda1/full_size/*")), 60, Path("large"))
    copies(sorted(data.glob("consep/images/*")), 200, Path("tiles"))
    shutil.copy(data / "skin_he" / "CMU-1-Small-Region.svs", "slide.svs")
    Path("slide.json").write_text(json.dumps(tile_corners(Path("slide.svs"))))
    for rows in (100, 5000):
        reports(Path(f"{rows}.csv"), rows)
    for rows in (2000, 20_000):
        lesion_release(Path(str(rows)), rows)

    tiles = pd.read_csv(data / "consep" / "labels.csv").drop(columns="mask")[::3]
    biopsies = _table(tiles, [data / "consep" / name for name in tiles["image"]], "biopsies")
    cutis.train(biopsies).save("annotator.cutis", force=True)
    _lesions(data / "isic_uda1", "new")
    for name, source in (("uda", "isic_uda1"), ("ham", "ham10000")):
        table = _lesions(data / source, name)
        _, (features,) = extracted(checked(cutis.load_dataset(table)), [Encoder().pinned()])
        np.save(table.with_name("features.npy"), list(features))
        for run, ridge in (("a", 0.3), ("b", 3)):
            cutis.evaluate(table, settings={"ridge": ridge}, out=f"{name}/runs/{run}", force=True)
    cutis.train(table).save("screener.cutis", force=True)


def _lesions(source: Path, name: str) -> Path:
    """Melanoma or not, so that both sides learn one label."""
    dataset = cutis.load_dataset(source, target="melanoma")
    diagnoses = np.where(dataset.y[:, 0] == 1, "melanoma", "nevus")
    cases = pd.DataFrame({"diagnosis": diagnoses, "lesion_id": dataset.groups + 1})
    return _table(cases, dataset.cases["content"], name)


def _table(cases: pd.DataFrame, files, name: str) -> Path:
    Path(name).mkdir(exist_ok=True)
    for file in files:
        shutil.copyfile(file, Path(name, file.name))
    cases.assign(image=[file.name for file in files]).to_csv(f"{name}/labels.csv", index=False)
    return Path(name, "labels.csv")
