"""Time and memory of `load_dataset` on tables shaped like ISIC 2024's, beside pandas.read_csv.

Usage: python benchmarks/loading.py SCRATCH_FOLDER [ROWS...]
"""

import random
import subprocess
import sys
from pathlib import Path

MEASURES = 34
TEXTS = 15
DIAGNOSES = ("0,Benign,,", "1,Malignant,Malignant melanocytic proliferations (Melanoma),")
READERS = {
    "cutis": "from cutis import load_dataset\nread = lambda path: repr(load_dataset(path))",
    "pandas": "import pandas\nread = lambda path: pandas.read_csv(path, dtype=str)",
}
TIMED = """
import resource, sys, time
start = time.process_time()
read(sys.argv[1])
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
print(f"{time.process_time() - start:.1f} CPU s, {peak:.2f} GB")
"""


def write_release(folder: Path, rows: int) -> Path:
    """With empty files for images, as loading opens none."""
    images = folder / "train-image" / "image"
    images.mkdir(parents=True, exist_ok=True)
    numbers = [f"{random.uniform(0, 100):.6f}" for _ in range(100_000)]
    others = ",".join(f"tbp_lv_{k}" for k in range(MEASURES + TEXTS))
    with (folder / "train-metadata.csv").open("w") as table:
        print(f"isic_id,patient_id,target,iddx_1,iddx_2,iddx_3,{others}", file=table)
        for row in range(rows):
            name = f"ISIC_{row:07}"
            (images / f"{name}.jpg").touch()
            cells = [name, f"IP_{row // 400:07}", DIAGNOSES[row % 1000 == 0]]
            cells += random.choices(numbers, k=MEASURES) + ["posterior torso"] * TEXTS
            print(",".join(cells), file=table)
    return folder / "train-metadata.csv"


if __name__ == "__main__":
    for size in map(int, sys.argv[2:] or (40_000, 400_000)):
        path = write_release(Path(sys.argv[1], str(size)), size)
        for reader, code in READERS.items():
            print(f"{size:,} rows, {reader}: ", end="", flush=True)
            subprocess.run([sys.executable, "-c", code + TIMED, path], check=True)
