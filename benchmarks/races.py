"""Each feature as a command, in Python and over HTTP, with its peer and its inputs."""

from dataclasses import dataclass

from inputs import COVARIATES


@dataclass(frozen=True)
class Race:
    """In the code, `given` is the input, `out` a path to write and `model` the loaded model."""

    feature: str
    inputs: dict[str, str]
    """Paths that `inputs.py` writes, by their names in the table."""
    command: str
    python: str
    peer: str
    peer_python: str
    route: str = ""
    model: str = "starter"
    warm_up: str = ""
    """By default, the first input."""
    stored: bool = False
    """Whether the features are already in the cache."""
    package: str = ""


PHOTO = "photos/0.jpg"
PHOTOS = {
    "one photo": PHOTO,
    "100 dermoscopic photos": "photos",
    "40 clinical photos": "clinical",
    "20 photos of 7 to 10 MP": "large",
}
STORED = {"339 photos, features stored": "uda/labels.csv", "2,328, likewise": "ham/labels.csv"}
ENCODED = {"40 slides as .h5 files": "encoded/labels.csv"}
TRAIN = "train {given} --out {out}.cutis", "cutis.train(given).save(f'{out}.cutis')"
ANNOTATE = "annotate {given} --model {model}", "model.annotate(given)"
RACES = (
    Race(
        "`screen`", PHOTOS, "screen {given}", "model.screen(given)",
        "timm", "networks.score(given)", "screen",
    ),
    Race(
        "`screen --explain`", {"one photo": PHOTO, "40 photos": "few"},
        "screen {given} --explain {out}", "model.screen(given, explain=out)",
        "timm, Grad-CAM", "networks.explain(given, out)", "explain",
    ),
    Race(
        "`screen --differential`", {"40 photos": "few"},
        "screen {given} --differential", "model.screen(given, differential=True)",
        "timm", "networks.differential(given)", warm_up=PHOTO,
    ),
    Race(
        "`screen --per-lesion`", {"20 pairs of photos, three covariates": "visits/labels.csv"},
        "screen {given} --model {model} --per-lesion", "model.screen(given, per_lesion=True)",
        "timm, pandas", "networks.lesions(given)", model="lesions.cutis",
    ),
    Race(
        "The workspace", {"a dropped folder of 100 photos": "photos"}, "", "",
        "timm, SQLite", "", "workspace", warm_up="few/0.jpg",
    ),
    Race(
        "`annotate`",
        {"one tile": "tiles/0.jpg", "100 tiles": "tiles", "a slide of 61 tiles": "slide.svs"},
        *ANNOTATE, "timm, OpenSlide", "networks.score(given)", "annotate", "annotator.cutis",
    ),
    Race(
        "`annotate`", ENCODED, *ANNOTATE, "torchmil", "bags.score(given)",
        model="encoded.cutis", warm_up="few-encoded/labels.csv", package="torchmil",
    ),
    Race(
        "`train`", {"170 new photos": "new/labels.csv", "219 new tiles": "biopsies/labels.csv"},
        *TRAIN, "timm, SVC", "learning.train(given, out)", warm_up="few-new/labels.csv",
    ),
    Race("`train`", STORED, *TRAIN, "SVC", "learning.train(given, out)", stored=True),
    Race(
        "`train`", ENCODED, *TRAIN, "torchmil", "bags.train(given, out)",
        warm_up="few-encoded/labels.csv", package="torchmil",
    ),
    Race(
        "`evaluate`", STORED, "evaluate {given} --out {out}", "cutis.evaluate(given, out=out)",
        "SVC, bootstrap", "learning.evaluate(given, out)", stored=True,
    ),
    Race(
        "`evaluate --target diagnosis`", {"2,328 photos, features stored": "diagnoses/labels.csv"},
        "evaluate {given} --target diagnosis --out {out}",
        "cutis.evaluate(given, target='diagnosis', out=out)",
        "SVC, bootstrap", "learning.evaluate_diagnoses(given, out)",
        warm_up="uda/labels.csv", stored=True,
    ),
    Race(
        "`evaluate --covariate`", {"595 pairs of photos, features stored": "milk/labels.csv"},
        " --covariate ".join(["evaluate {given} --out {out}", *COVARIATES]),
        f"cutis.evaluate(given, covariate={COVARIATES}, out=out)",
        "SVC, logistic, bootstrap", "learning.evaluate_lesions(given, out)", stored=True,
    ),
    Race(
        "`compare`", {"two runs of 339": "uda-runs", "two of 2,328": "ham-runs"},
        "compare {given}/a {given}/b", "cutis.compare(given / 'a', given / 'b')",
        "scikit-learn, bootstrap", "learning.compare(given)",
    ),
    Race(
        "`recalibrate`", {"170 new photos": "new/labels.csv"},
        "recalibrate {given} --model {model} --out {out}.cutis",
        "cutis.recalibrate(given, 'screener.cutis').save(f'{out}.cutis')",
        "timm, logistic", "learning.recalibrate(given, out)",
        model="screener.cutis", warm_up="new/labels.csv",
    ),
    Race(
        "`audit`", {"339 photos": "uda/labels.csv", "2,328 photos": "ham/labels.csv"},
        "audit {given} --out {out}", "cutis.audit(given, out=out)",
        "cleanvision", "auditing.duplicates(given.parent)", package="cleanvision",
    ),
    Race(
        "`terms`", {"100 reports": "100.csv", "2,000 reports": "2000.csv"},
        "terms {given} --out {out}.csv", "cutis.terms(given).to_csv(out)",
        "medspaCy", "reports.terms(given, out)", package="medspacy",
    ),
    Race(
        "`load_dataset`",
        {f"{rows:,} rows": f"{rows}/train-metadata.csv" for rows in (2000, 20_000)},
        "", "cutis.load_dataset(given).groups", "pandas", "tables.load(given)",
    ),
)  # fmt: skip
