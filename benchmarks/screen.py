"""`screen` with a cold feature cache, beside a timm and DataLoader script.

Usage: python benchmarks/screen.py DATA MODEL.cutis...
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cutis
from cutis.features.cache import cache_folder

PEER = [sys.executable, str(Path(__file__).parent / "peers" / "timm_screen.py")]
CUTIS = [sys.executable, "-m", "cutis"]
SMALL, LARGE = 240, 60


def run(command):
    """Seconds, peak megabytes and standard output of a whole process."""
    start = time.perf_counter()
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    process = subprocess.Popen(
        [*map(str, command)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=offline
    )
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss / 1024, output


def copies(files, count, folder):
    """A byte after each JPEG's end makes every copy new to the cache."""
    folder.mkdir()
    for k in range(count):
        (folder / f"{k}.jpg").write_bytes(files[k % len(files)].read_bytes() + bytes([k % 256]))
    return folder


def forget_features():
    shutil.rmtree(cache_folder() / "features", ignore_errors=True)


def cold(model, photos):
    forget_features()
    return run([*CUTIS, "screen", photos, "--model", model])


def throughput(title, photos, models, batch):
    count = len(list(photos.iterdir()))
    whole, _, loop = min(run([*PEER, batch, workers, 12, photos]) for workers in (0, 2))
    peer, peer_loop = count / whole, count / float(loop)
    print(f"\n{title}: timm {peer:.1f} images/s; {peer_loop:.1f} without its start-up")
    for model in models:
        seconds, megabytes, _ = cold(model, photos)
        loaded = cutis.load_model(model)
        loaded.screen(next(photos.iterdir()))
        forget_features()
        start = time.perf_counter()
        loaded.screen(photos)
        inside = count / (time.perf_counter() - start)
        print(
            f"  {model.name}: command {count / seconds:.1f} images/s "
            f"({count / seconds / peer:.2f}x), {megabytes:.0f} MB; "
            f"Python {inside:.1f} ({inside / peer_loop:.2f}x without start-ups)"
        )


def main(data, models, scratch):
    networks = cache_folder() / "networks"
    os.environ["CUTIS_CACHE"] = str(scratch / "cache")
    if networks.exists():
        shutil.copytree(networks, cache_folder() / "networks")
    photos = sorted((data / "isic_uda1" / "images").iterdir())
    few = copies(photos, 32, scratch / "few")
    for model in models:
        cutis.load_model(model).screen(photos[0])
    loops = {batch: float(run([*PEER, batch, 0, 12, few])[2]) for batch in (1, 4, 16, 32)}
    batch = min(loops, key=loops.get)
    print(f"timm's best batch size: {batch}")
    print(f"timm cut to eight blocks: {32 / float(run([*PEER, batch, 0, 8, few])[2]):.1f} images/s")

    throughput(f"{SMALL} photos of 640 px", copies(photos, SMALL, scratch / "small"), models, batch)
    large = sorted((data / "isic_uda1" / "full_size").iterdir())
    throughput(
        f"{LARGE} photos of 7 to 10 MP", copies(large, LARGE, scratch / "large"), models, batch
    )

    peer = min(run([*PEER, 1, 0, 12, photos[0]])[0] for _ in range(3))
    print(f"\nOne photo, whole process: timm {peer:.2f} s")
    for model in models:
        seconds = min(cold(model, photos[0])[0] for _ in range(3))
        print(f"  {model.name}: {seconds:.2f} s ({peer / seconds:.1f}x)")
    print(f"cutis --help: {min(run([*CUTIS, '--help'])[0] for _ in range(3)):.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), [Path(model) for model in sys.argv[2:]], Path(folder))
