"""The duplicate search on copies planted in HAM10000, beside cleanvision; or at 20,000 images.

    python benchmarks/duplicates.py DATA [--peers FOLDER]
    python benchmarks/duplicates.py DATA --large

FOLDER holds `pip install --target FOLDER cleanvision`. Each search is a new process with an empty
cache, after one small run that lets Numba compile.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
from copies import CHANGES
from PIL import Image

COPIES, LARGE = 1500, 20_000
CUTIS = """
import json, sys
from pathlib import Path
import numpy as np
from cutis.features.survey import RECORD, originals, survey
files = sorted(Path(sys.argv[1]).iterdir())
images = survey(files)
records = np.frombuffer(b"".join(image.record for image in images), RECORD)
sets = {}
for file, first in zip(files, originals([i.digest for i in images], records["fingerprint"])):
    sets.setdefault(first, []).append(str(file))
Path(sys.argv[2]).write_text(json.dumps(list(sets.values())))
"""
CLEANVISION = """
import json, sys
from cleanvision import Imagelab
kinds = ("exact_duplicates", "near_duplicates")
lab = Imagelab(data_path=sys.argv[1], verbose=False)
lab.find_issues({kind: {} for kind in kinds}, n_jobs=int(sys.argv[3]), verbose=False)
with open(sys.argv[2], "w") as file:
    json.dump([files for kind in kinds for files in lab.info[kind]["sets"]], file)
"""


def measured(arguments, work, peers=""):
    """Seconds of wall clock and of CPU, and peak memory, of a Python process and its children."""
    environment = os.environ | {"CUTIS_CACHE": tempfile.mkdtemp(dir=work), "PYTHONPATH": peers}
    environment["TQDM_DISABLE"] = "1"
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return f"{wall:.1f} s, {cpu:.1f} s of CPU, {usage.ru_maxrss / 1024:.0f} MB"


def planted(ham, table, work, peers):
    shutil.copytree(ham / "images", work / "images")
    rng = np.random.default_rng(1)
    lesions, copies = dict(table["lesion_id"]), {}
    for k, name in enumerate(rng.choice(table.index, COPIES, replace=False)):
        change = CHANGES[k % len(CHANGES)]
        copy = change(Image.open(ham / "images" / f"{name}.jpg"), rng)
        copy.save(work / "images" / f"copy{k}.jpg", quality=85)
        lesions[f"copy{k}"], copies[f"copy{k}", name] = lesions[name], change.__name__

    cores, found = len(os.sched_getaffinity(0)), {}
    for name, code in {"cutis": CUTIS, **({"cleanvision": CLEANVISION} if peers else {})}.items():
        cost = measured(["-c", code, work / "images", work / "sets.json", cores], work, peers)
        sets = [[Path(f).stem for f in s] for s in json.loads((work / "sets.json").read_text())]
        pairs = {frozenset(pair) for names in sets for pair in combinations(names, 2)}
        found[name] = [frozenset(pair) in pairs for pair in copies]
        crossing = [sorted(pair) for pair in pairs if len({lesions[n] for n in pair}) > 1]
        print(f"{name}, {len(lesions):,} images: {cost}; {np.mean(found[name]):.2%} found")
        print(f"  {len(crossing)} of {len(pairs):,} pairs join two lesion ids: {crossing[:8]}")
    print(pd.DataFrame(found).groupby(np.array(list(copies.values()))).mean().round(3))


def large(ham, table, work):
    """Nine 300 x 225 views of each photo, too far turned or zoomed to be copies of each other."""
    rows = []
    for name, case in table[: LARGE // 9 + 1].iterrows():
        picture = Image.open(ham / "images" / f"{name}.jpg")
        for angle, zoom in product(np.radians([0, 30, 60]), (1, 1.5, 2.25)):
            cos, sin = 2 * np.cos(angle) / zoom, 2 * np.sin(angle) / zoom
            x, y = 300 - 150 * cos + 112.5 * sin, 225 - 150 * sin - 112.5 * cos
            view = picture.transform((300, 225), Image.AFFINE, (cos, -sin, x, sin, cos, y))
            view.save(work / f"{len(rows)}.jpg", quality=85)
            rows.append((f"{len(rows)}.jpg", case["dx"], case["lesion_id"]))
    views = pd.DataFrame(rows[:LARGE], columns=["image", "diagnosis", "lesion_id"])
    views.to_csv(work / "labels.csv", index=False)
    cost = measured(["-m", "cutis", "audit", work / "labels.csv", "--out", work / "audit"], work)
    pairs = pd.read_csv(work / "audit" / "findings.csv").query("kind == 'duplicate'")
    lesion = views.set_index("image")["lesion_id"]
    ids = zip(pairs["image"].map(lesion), pairs["other"].map(lesion), strict=True)
    crossing = {tuple(sorted(pair)) for pair in ids if pair[0] != pair[1]}
    print(f"cutis audit, {len(views):,} images: {cost}; lesion ids joined: {sorted(crossing)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peers", default="")
    parser.add_argument("--large", action="store_true")
    options = parser.parse_args()
    ham = options.data / "ham10000"
    table = pd.read_csv(ham / "HAM10000_metadata.csv", index_col="image_id")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        measured(["-c", CUTIS, options.data / "isic_uda1" / "full_size", work / "sets.json"], work)
        large(ham, table, work) if options.large else planted(ham, table, work, options.peers)


if __name__ == "__main__":
    main()
