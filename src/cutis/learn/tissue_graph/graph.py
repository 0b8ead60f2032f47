"""The tissue graph of Zhang et al. (2014), which completes a region's 26 features."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis.data.bags import TissueBag
from cutis.errors import CutisError
from cutis.learn.learner import Estimator, Samples
from cutis.learn.tissue_graph.circles import pack_circles
from cutis.learn.tissue_graph.measures import CLUSTERS, measure_graph
from cutis.parallel.threads import in_parallel

SAMPLED_IMAGES = 400
SAMPLED_PIXELS = 40_000


@dataclass(frozen=True, eq=False)
class RegionGraph:
    """Circles of one tissue cluster each, joined to their neighbours within a region."""

    centres: np.ndarray
    """(nodes, 2) row and column in the bag's `pixels`."""
    radii: np.ndarray
    clusters: np.ndarray
    edges: np.ndarray
    """(edges, 2) pairs of nodes."""


@dataclass(eq=False)
class TissueGraph(Estimator, kind="TissueGraph"):
    """Learns four tissue colours from training pixels, then adds features 10-26 to bags."""

    random_state: int = 0

    def fit(self, X: Samples) -> Self:
        """Find `centres_`, four LUV colours from the darkest, by k-means on a bounded sample."""
        from sklearn.cluster import KMeans

        if not len(X):
            raise CutisError("no images to learn the tissue colours from. Give at least one.")
        rng = np.random.default_rng(self.random_state)
        rows = np.sort(rng.permutation(len(X))[:SAMPLED_IMAGES])
        bags = (_checked(X[int(row)]) for row in rows)
        each = SAMPLED_PIXELS // len(rows)
        sample = np.vstack([bag.palette[rng.choice(bag.pixels.ravel(), each)] for bag in bags])
        colours, counts = np.unique(sample.astype(float), axis=0, return_counts=True)
        if len(colours) > CLUSTERS:
            means = KMeans(CLUSTERS, n_init=3, random_state=self.random_state)
            colours = means.fit(colours, sample_weight=counts).cluster_centers_
        # With fewer colours than clusters, the repeats stay empty.
        colours = np.resize(colours, (CLUSTERS, 3)).astype(np.float32)
        self.centres_ = colours[np.argsort(colours[:, 0])]
        return self

    def transform(self, X: Samples) -> list[np.ndarray]:
        """Describe each bag as (regions, 26) float32, unstandardised and in its own order."""
        return list(in_parallel(lambda row: self.describe(_checked(X[row])), range(len(X))))

    def clusters(self, bag: TissueBag) -> np.ndarray:
        """The tissue cluster of each pixel, as (height, width)."""
        distances = np.square(bag.palette[:, None] - self.centres_).sum(axis=2)
        return distances.argmin(axis=1).astype(np.int16).take(bag.pixels)

    def graphs(self, bag: TissueBag) -> list[RegionGraph]:
        """Each region's Delaunay graph, less the edges whose midpoint lies outside it."""
        regions, clusters = bag.pixel_regions(), self.clusters(bag)
        circles = pack_circles(regions.astype(np.int16) * CLUSTERS + clusters)
        homes = regions[circles[:, 0], circles[:, 1]]
        graphs = []
        for region in range(len(bag.instances)):
            own = circles[homes == region]
            centres = own[:, :2]
            edges = delaunay_edges(centres)
            midpoints = (centres[edges[:, 0]] + centres[edges[:, 1]]) // 2
            edges = edges[regions[tuple(midpoints.T)] == region]
            graphs.append(RegionGraph(centres, own[:, 2] ** 0.5, clusters[tuple(centres.T)], edges))
        return graphs

    def describe(self, bag: TissueBag) -> np.ndarray:
        """Append the graph's measures to one bag's regions, giving (regions, 26)."""
        measures = [measure_graph(graph.clusters, graph.edges) for graph in self.graphs(bag)]
        return np.hstack([bag.instances, np.array(measures)], dtype=np.float32)


def delaunay_edges(points: np.ndarray) -> np.ndarray:
    """Triangulate distinct pixels into (edges, 2) pairs of rows; none if they lie on one line."""
    from scipy.spatial import Delaunay

    if len(points) < 3 or np.linalg.matrix_rank(points - points[0]) < 2:
        return np.empty((0, 2), int)
    starts, ends = Delaunay(points).vertex_neighbor_vertices
    edges = np.column_stack([np.repeat(np.arange(len(points)), np.diff(starts)), ends])
    return edges[edges[:, 0] < edges[:, 1]]


def _checked(bag: object) -> TissueBag:
    if not isinstance(bag, TissueBag):
        raise CutisError(
            f"the tissue graph needs each image's pixels, but got a {type(bag).__name__}."
            " Give it the bags that the Regions extractor returns."
        )
    return bag
