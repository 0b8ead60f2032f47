"""Every command at a usual size and at ten times it, or the main ones at ISIC 2024's size.

    python benchmarks/growth.py DATA FOLDER [--archive]

FOLDER keeps the generated inputs and their own cache, so a second run starts sooner. With
--archive it needs 12 GB.
"""

import argparse
import os
import shutil
from pathlib import Path

from archives import biopsy_archive, lesion_release, reports
from measuring import CUTIS, copies, cost

USUAL, ARCHIVE = 2000, 400_000


def commands(data, folder, times):
    """Each one's title and arguments. Later ones use what earlier ones wrote."""
    rows, out = times * USUAL, folder / "out"
    lesions = lesion_release(folder / f"lesions-{rows}", rows)
    biopsies = biopsy_archive(folder / f"biopsies-{times}", 656 * times, data / "consep")
    shutil.rmtree(out, ignore_errors=True)
    for old in [*(folder / "cache").rglob("*.bin"), *(folder / "cache").rglob("*.copies")]:
        old.unlink()
    photos = copies(sorted(data.glob("ham10000/images/*")), 200 * times, out / "photos")
    tiles = copies(sorted(data.glob("consep/images/*")), 100 * times, out / "tiles")
    run, again, model, annotator = (out / name for name in ("a", "b", "m.cutis", "t.cutis"))
    other = lesion_release(folder / f"lesions-{USUAL // 4}", USUAL // 4)
    cost(*CUTIS, "train", other, "--out", out / "other.cutis")
    return {
        "`screen`, 200 new photos": ["screen", photos],
        "`audit`, 2,000 new photos": ["audit", lesions, "--out", out / "audit"],
        "`train`, 2,000 photos": ["train", lesions, "--out", model],
        "`evaluate`, 2,000 photos": ["evaluate", lesions, "--by", "sex", "--out", run],
        "`rerun`": ["rerun", run, "--out", again],
        "`compare`": ["compare", run, again],
        "`recalibrate`": [
            "recalibrate",
            lesions,
            "--model",
            out / "other.cutis",
            "--out",
            out / "r.cutis",
        ],
        "`card`": ["card", model],
        "`seal`": ["seal", shutil.copy(lesions, out), "--images", lesions.parent],
        "`train`, 656 biopsy tiles": ["train", biopsies, "--out", annotator],
        "`evaluate`, 656 biopsy tiles": ["evaluate", biopsies, "--out", out / "c"],
        "`annotate`, 100 new tiles": ["annotate", tiles, "--model", annotator],
        "`terms`, 2,000 reports": ["terms", reports(out / "r.csv", rows), "--out", out / "t.csv"],
    }


def tenfold(data, folder):
    costs = {}
    for times in (1, 10):
        for title, arguments in commands(data, folder, times).items():
            costs.setdefault(title, []).append(cost(*CUTIS, *arguments))
    print("| Command, at its usual size | Usual | Ten times | Time grows |\n|-|-|-|-|")
    for title, (usual, large) in costs.items():
        cells = (f"{one.seconds:.1f} s, {one.gigabytes:.2f} GB" for one in (usual, large))
        print(f"| {title} | {' | '.join(cells)} | {large.seconds / usual.seconds:.1f}x |")


def archive(folder):
    lesions = lesion_release(folder / f"lesions-{ARCHIVE}", ARCHIVE)
    for verb, *options in (
        ["audit", "--out", folder / "audit"],
        ["train", "--out", folder / "archive.cutis", "--force"],
        ["evaluate", "--by", "sex", "--out", folder / "run", "--force"],
    ):
        print(f"{verb}, {ARCHIVE:,} rows: {cost(*CUTIS, verb, lesions, *options)}", flush=True)
    print(f"cache: {cost(*CUTIS, 'cache')}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--archive", action="store_true")
    given = parser.parse_args()
    os.environ["CUTIS_CACHE"] = str(given.folder / "cache")
    os.environ["XDG_DATA_HOME"] = str(given.folder / "out" / "home")
    archive(given.folder) if given.archive else tenfold(given.data, given.folder)
