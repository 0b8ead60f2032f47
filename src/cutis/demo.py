"""Both jobs from start to end, on generated pictures."""

from pathlib import Path

from cutis.data.synthetic_biopsies import write_biopsies
from cutis.data.synthetic_lesions import write_lesions
from cutis.data.tables.writing import write_csv
from cutis.errors import CutisError
from cutis.model.training import train
from cutis.progress import log
from cutis.runs.evaluating import evaluate
from cutis.storage.receipts import check_replaceable, keep_receipt

NOTICE = "SYNTHETIC.txt"
GUARDED = ("scores.csv", "terms.csv", "lesions.cutis", "biopsies.cutis", "*synthetic-*/labels.csv")
"""What a user may have changed while trying things out."""
WARNING = "Every picture and report here is generated. The scores say nothing about real skin."


def run_demo(folder: Path, force: bool = False) -> dict[str, Path]:
    """Train, evaluate and score both jobs in this folder, and return the files to look at."""
    if folder.exists() and not (folder / NOTICE).exists() and any(folder.iterdir()):
        raise CutisError(f"{folder} exists and is not an earlier demo. Choose another with --out.")
    for path in _guarded(folder):
        check_replaceable(path, force)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / NOTICE).write_text(WARNING + "\n")
    log.info(WARNING)
    try:
        return _screening(folder) | _annotation(folder)
    finally:
        for path in _guarded(folder):
            keep_receipt(path)


def _guarded(folder: Path) -> list[Path]:
    return [path for pattern in GUARDED for path in folder.glob(pattern)]


def _screening(folder: Path) -> dict[str, Path]:
    table = write_lesions(folder / "synthetic-lesions", patients=60)
    new = write_lesions(folder / "new-synthetic-lesions", patients=6, seed=1)
    model = train(table)
    model.save(folder / "lesions.cutis", force=True)
    evaluate(table, by="sex", out=folder / "screening-run", force=True)
    write_csv(model.screen(new), folder / "scores.csv")
    return {
        "Screening report": folder / "screening-run" / "report.html",
        "Screened photos": folder / "scores.csv",
    }


def _annotation(folder: Path) -> dict[str, Path]:
    table = write_biopsies(folder / "synthetic-biopsies", patients=30)
    new = write_biopsies(folder / "new-synthetic-biopsies", patients=2, seed=1)
    model = train(table)
    model.save(folder / "biopsies.cutis", force=True)
    evaluate(table, folds=3, out=folder / "annotation-run", force=True)
    write_csv(model.annotate(new, explain=folder / "evidence"), folder / "terms.csv")
    return {
        "Annotation report": folder / "annotation-run" / "report.html",
        "Evidence behind terms": folder / "evidence" / "index.html",
    }
