"""How many copies planted in HAM10000 are found, beside cleanvision.

    python benchmarks/duplicates.py DATA [--peers FOLDER] [--among N]

FOLDER holds `pip install --target FOLDER cleanvision`. With --among, the search is repeated with N
other pictures, each a blend of four turned photos.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from copies import CHANGES
from measuring import cost
from PIL import Image
from scipy.ndimage import gaussian_filter

from cutis.data.duplicates.fingerprints import SIDE, fingerprint
from cutis.data.duplicates.search import find_duplicates
from cutis.data.groups import connect
from cutis.data.images.reading import read_image
from cutis.parallel.threads import in_parallel

COPIES = 1500
CUTIS = """
import json, sys
from pathlib import Path
import numpy as np
from cutis.data.duplicates.survey import RECORD, originals, survey
files = sorted(Path(sys.argv[1]).iterdir())
images = survey(files)
records = np.frombuffer(b"".join(image.record for image in images), RECORD)
sets = {}
for file, first in zip(files, originals([i.digest for i in images], records["fingerprint"])):
    sets.setdefault(first, []).append(str(file))
Path(sys.argv[2]).write_text(json.dumps(list(sets.values())))
"""
CLEANVISION = """
import json, pathlib, sys
from peers.auditing import duplicates
pathlib.Path(sys.argv[2]).write_text(json.dumps(duplicates(sys.argv[1])))
"""


def planted(ham, table, work, peers):
    shutil.copytree(ham / "images", work / "images")
    rng = np.random.default_rng(1)
    lesions, copies = dict(table["lesion_id"]), {}
    for k, name in enumerate(rng.choice(table.index, COPIES, replace=False)):
        change = CHANGES[k % len(CHANGES)]
        copy = change(Image.open(ham / "images" / f"{name}.jpg"), rng)
        copy.save(work / "images" / f"copy{k}.jpg", quality=85)
        lesions[f"copy{k}"], copies[f"copy{k}", name] = lesions[name], change.__name__

    found, path = {}, os.pathsep.join([str(Path(__file__).parent), peers])
    for name, code in {"cutis": CUTIS, **({"cleanvision": CLEANVISION} if peers else {})}.items():
        cost(
            sys.executable,
            "-c",
            code,
            work / "images",
            work / "sets.json",
            PYTHONPATH=path,
            CUTIS_CACHE=work / "cache",
        )
        sets = [[Path(f).stem for f in s] for s in json.loads((work / "sets.json").read_text())]
        pairs = {frozenset(pair) for names in sets for pair in combinations(names, 2)}
        found[name] = [frozenset(pair) in pairs for pair in copies]
        crossing = [sorted(pair) for pair in pairs if len({lesions[n] for n in pair}) > 1]
        print(f"{name}, {len(lesions):,} images: {np.mean(found[name]):.2%} found")
        print(f"  {len(crossing)} of {len(pairs):,} pairs join two lesion ids: {crossing[:8]}")
    print(pd.DataFrame(found).groupby(np.array(list(copies.values()))).mean().round(3))
    return copies


def among(count, work, copies):
    files = sorted((work / "images").iterdir())
    photos = [read_image(file, SIDE) for file in files if not file.stem.startswith("copy")]
    rng, middle = np.random.default_rng(0), (29, 29, 29 + SIDE, 29 + SIDE)
    squares = (photo.convert("L").resize((170, 170)) for photo in photos)
    views = np.array(
        [s.rotate(rng.uniform(15, 75), Image.BILINEAR).crop(middle) for s in squares], np.float32
    )
    views -= gaussian_filter(views, (0, 6, 6))
    views *= 12 / views.std(axis=(1, 2), keepdims=True)
    parts = rng.integers(len(views), size=(count, 4))

    def blend(row):
        a, b, c, d = views[parts[row]]
        return fingerprint(Image.fromarray(128 + a + b[::-1] - c[:, ::-1] - d[::-1, ::-1]))

    real = [fingerprint(read_image(file, SIDE)) for file in files]
    found = find_duplicates([*in_parallel(blend, range(count)), *real])
    keys = [[row] for row in range(count + len(files))]
    for row, other in zip(*found, strict=True):
        keys[row].append(other)
    photo = dict(zip((file.stem for file in files), connect(keys)[count:], strict=True))
    blends = [(a, b) for a, b in zip(*found, strict=True) if a < count]
    strangers = sum(not set(parts[a]) & set(parts[b]) for a, b in blends)
    print(f"among {count:,} others: {np.mean([photo[a] == photo[b] for a, b in copies]):.2%} found")
    print(f"  {len(blends):,} pairs of blends, of which {strangers} have no photo in common")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peers", default="")
    parser.add_argument("--among", type=int, default=0)
    options = parser.parse_args()
    ham = options.data / "ham10000"
    table = pd.read_csv(ham / "HAM10000_metadata.csv", index_col="image_id")
    with tempfile.TemporaryDirectory() as folder:
        copies = planted(ham, table, Path(folder), options.peers)
        if options.among:
            among(options.among, Path(folder), copies)


if __name__ == "__main__":
    main()
