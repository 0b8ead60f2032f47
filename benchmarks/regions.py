"""Regions and their 26 features beside scikit-image's SLIC with `cut_normalized`, for speed.py.

Fields are brought to 800 x 600 beforehand. The peer only segments: it computes no features.
"""

import numpy as np
from measuring import seconds
from PIL import Image
from skimage import graph, segmentation
from threadpoolctl import threadpool_limits

from cutis.features.regions.extractor import Regions
from cutis.learn.tissue_graph.graph import TissueGraph


def peer(field):
    """The recipe of scikit-image's gallery, whose 400 superpixels are fewer than our 600."""
    pixels = np.asarray(field)
    labels = segmentation.slic(pixels, compactness=30, n_segments=400, start_label=1)
    adjacency = graph.rag_mean_color(pixels, labels, mode="similarity")
    return graph.cut_normalized(labels, adjacency, rng=0)


def race(data):
    regions, paths = Regions(), sorted((data / "skin_he").glob("*.jpg"))[::6]
    fields = [regions.working_field(Image.open(path).convert("RGB")) for path in paths]
    tissue = TissueGraph().fit([regions(field) for field in fields])
    with threadpool_limits(1):
        return seconds(lambda field: tissue.describe(regions(field)), fields), seconds(peer, fields)
