"""Time regions and their 26 features against scikit-image's SLIC with `cut_normalized`.

    python benchmarks/regions.py DATA [--peer-fields N]

DATA holds `skin_he`. Fields are decoded and brought to 800 x 600 beforehand, and compiled code
is warm. The comparison is on one thread, and the peer only segments: it computes no features.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import graph, segmentation
from threadpoolctl import threadpool_limits

from cutis.features.block_clusters import BlockClusters
from cutis.features.block_sift import BlockSift
from cutis.features.regions import Regions
from cutis.learn.tissue_graph import TissueGraph
from cutis.workers import core_count, in_parallel


def peer(field):
    """The recipe of scikit-image's gallery, whose 400 superpixels are fewer than our 600."""
    pixels = np.asarray(field)
    labels = segmentation.slic(pixels, compactness=30, n_segments=400, start_label=1)
    adjacency = graph.rag_mean_color(pixels, labels, mode="similarity")
    return graph.cut_normalized(labels, adjacency, rng=0)


def seconds(work, items):
    """Processor seconds for each item."""
    times = []
    for item in items:
        start = time.process_time()
        work(item)
        times.append(time.process_time() - start)
    return np.array(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer-fields", type=int, default=3)
    options = parser.parse_args()
    regions = Regions()
    paths = sorted((options.data / "skin_he").glob("*.jpg"))
    fields = [regions.working_field(Image.open(path).convert("RGB")) for path in paths]
    bags = [regions(field) for field in fields]
    tissue = TissueGraph().fit(bags)
    steps = {
        "regions and features 1-9": (regions, fields),
        "features 10-26": (tissue.describe, bags),
        "D2, all blocks": (BlockSift(), fields),
        "D4": (BlockClusters(), fields),
    }
    with threadpool_limits(1):
        times = []
        for name, (work, items) in steps.items():
            work(items[0])
            times.append(seconds(work, items))
            print(f"{name}: {1000 * np.median(times[-1]):.0f} ms, median of {len(items)} fields")
        for row in np.linspace(0, len(fields) - 1, options.peer_fields).astype(int):
            ours, theirs = times[0][row] + times[1][row], seconds(peer, [fields[row]])[0]
            print(
                f"{paths[row].name}: cutis {ours:.3f} s, scikit-image {theirs:.1f} s,"
                f" {theirs / ours:.0f}x"
            )
    start = time.perf_counter()
    tissue.transform(list(in_parallel(regions, 3 * fields)))
    rate = 3 * len(fields) / (time.perf_counter() - start)
    print(f"all 26 features on {core_count()} cores: {rate:.1f} fields a second")


if __name__ == "__main__":
    main()
