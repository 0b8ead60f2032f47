from itertools import permutations

import networkx as nx
import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt, gaussian_filter, maximum_filter
from scipy.spatial import ConvexHull

from cutis.data.bags import TissueBag
from cutis.errors import CutisError
from cutis.learn.tissue_graph.circles import pack_circles, squared_distances
from cutis.learn.tissue_graph.graph import TissueGraph, delaunay_edges
from cutis.learn.tissue_graph.measures import measure_graph
from cutis.storage.archive import pack, unpack

PALETTE = np.array([(90, 2, 0), (30, 20, -40), (70, 30, -10), (50, 50, -20)], np.float32)


def blobs(seed, shape=(60, 80), size=4):
    noise = np.random.default_rng(seed).normal(size=(4, *shape))
    return gaussian_filter(noise, size, axes=(1, 2)).argmax(axis=0).astype(np.int16)


def tissue_bag(pixels, regions=((0, 1),)):
    regions = np.array(regions, np.int8)
    instances = np.arange(9 * (regions.max() + 1), dtype=np.float32).reshape(-1, 9)
    return TissueBag(instances, regions, pixels.astype(np.uint8), PALETTE)


def scipy_distances(labels):
    distances = sum(distance_transform_edt(np.pad(labels == label, 1)) for label in range(4))
    return np.rint(distances[1:-1, 1:-1] ** 2)


@pytest.mark.parametrize("size", [0, 1, 3, 8, 40])
def test_distances_match_scipy(size):
    for seed in range(5):
        labels = blobs(seed, size=size)
        assert np.array_equal(squared_distances(labels), scipy_distances(labels))


@pytest.mark.parametrize("seed", range(4))
def test_circles_are_pure_disjoint_and_leave_no_room_at_a_maximum(seed):
    labels = blobs(seed)
    rows, columns = np.indices(labels.shape)
    cover = np.zeros(labels.shape, int)
    for y, x, squared in pack_circles(labels):
        disc = (rows - y) ** 2 + (columns - x) ** 2 < squared
        assert disc.sum() >= 20
        assert (labels[disc] == labels[y, x]).all()
        assert not cover[disc].any()
        cover[disc] = squared
    distances = scipy_distances(labels)
    for y, x in np.argwhere((distances == maximum_filter(distances, 3)) & (distances > 2.52**2)):
        disc = (rows - y) ** 2 + (columns - x) ** 2 < distances[y, x]
        assert cover[disc].max() >= distances[y, x]


def test_delaunay_takes_the_short_diagonal_of_a_kite():
    edges = delaunay_edges(np.array([(0, 2), (9, 0), (9, 4), (18, 2)]))
    assert sorted(edges.tolist()) == [[0, 1], [0, 2], [1, 2], [1, 3], [2, 3]]


@pytest.mark.parametrize("seed", range(10))
def test_delaunay_triangulates_collinear_and_cocircular_points(seed):
    points = np.argwhere(np.random.default_rng(seed).random((9, 9)) < 0.5)
    edges = delaunay_edges(points)
    planes = ConvexHull(points).equations
    on_hull = np.isclose(points @ planes[:, :2].T + planes[:, 2], 0).any(axis=1).sum()
    assert len({frozenset(edge) for edge in edges}) == len(edges) == 3 * len(points) - 3 - on_hull
    assert nx.is_planar(nx.Graph(edges.tolist()))


@pytest.mark.parametrize("count", [0, 1, 2, 6])
def test_collinear_points_have_no_edges(count):
    assert delaunay_edges(np.outer(np.arange(count), [2, 1])).shape == (0, 2)


@pytest.mark.parametrize("seed", range(20))
def test_measures_match_networkx(seed):
    rng = np.random.default_rng(seed)
    graph = nx.random_geometric_graph(60, rng.uniform(0.05, 0.35), seed=seed)
    clusters = rng.integers(0, 3 + seed % 2, 60)

    def mean(cluster, measure):
        return np.mean([measure(node) for node in graph if clusters[node] == cluster] or [0])

    def density(cluster):
        return lambda node: nx.density(
            graph.subgraph(other for other in graph[node] if clusters[other] == cluster)
        )

    expected = [
        *(mean(a, graph.degree) for a in range(4)),
        *(mean(a, density(b)) for a, b in permutations(range(4), 2)),
        max(nx.diameter(graph.subgraph(part)) for part in nx.connected_components(graph)),
    ]
    assert measure_graph(clusters, np.array(graph.edges)) == pytest.approx(expected)


def test_fit_finds_the_colours_darkest_first():
    tissue = TissueGraph().fit([tissue_bag(blobs(seed)) for seed in range(3)])
    assert np.array_equal(tissue.centres_, PALETTE[[1, 3, 2, 0]])


def test_fit_reads_a_bounded_number_of_bags():
    class Archive:
        reads, bag = 0, tissue_bag(blobs(0))

        def __len__(self):
            return 12_700

        def __getitem__(self, row):
            self.reads += 1
            return self.bag

    archive = Archive()
    TissueGraph().fit(archive)
    assert archive.reads == 400


def test_transform_extends_each_bag_alone_and_survives_storage():
    bags = [tissue_bag(blobs(seed)) for seed in range(3)]
    tissue, arrays = TissueGraph().fit(bags), {}
    features = tissue.transform(bags)[2]
    assert features.shape == (2, 26)
    assert np.array_equal(features[:, :9], bags[2].instances)
    assert (features[:, 25] > 0).all()
    assert np.array_equal(unpack(pack(tissue, arrays), arrays).transform(bags[2:])[0], features)


def test_edges_do_not_bridge_another_region():
    bag = tissue_bag(blobs(0, (90, 90)), [[0, 1, 0], [0, 1, 0], [0, 0, 0]])
    graph = TissueGraph().fit([bag]).graphs(bag)[0]
    assert 0 < len(graph.edges) < len(delaunay_edges(graph.centres))
    rows, columns = graph.centres[graph.edges].mean(axis=1).T
    assert not ((rows < 60) & (columns >= 30) & (columns < 60)).any()


@pytest.mark.parametrize("pixels", [np.zeros((40, 80)), blobs(0, size=0)])
def test_too_few_circles_give_zeros(pixels):
    bags = [tissue_bag(pixels)]
    assert not TissueGraph().fit(bags).transform(bags)[0][:, 9:].any()


def test_bags_without_pixels_are_refused():
    with pytest.raises(CutisError, match="Regions extractor"):
        TissueGraph().fit([np.zeros((3, 9))])
    with pytest.raises(CutisError, match="no images"):
        TissueGraph().fit([])
