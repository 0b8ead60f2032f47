"""Region features 10-26 of Zhang et al. (2014), from one region's graph."""

import numpy as np
from numba import njit

CLUSTERS = 4
"""The paper gives both 4 and 5. Its fifth is the black padding, which masks make needless."""


def measure_graph(clusters: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Compute a graph's 17 measures from each node's cluster and the (edges, 2) pairs of nodes.

    First the mean degree of each cluster's nodes. Then, for each ordered pair (a, b) of
    different clusters, the mean over a-nodes of 2C / (d (d − 1)), where d counts the node's
    b-neighbours and C the edges among them; 0 where d < 2. (As the paper words it, C would equal
    the degree.) Last the longest finite shortest path, in hops. An absent cluster gives zeros.
    """
    starts, neighbours = _adjacency(edges, len(clusters))
    members = np.eye(CLUSTERS)[clusters].T
    members /= np.maximum(members.sum(axis=1, keepdims=True), 1)
    coefficients = members @ _clustering(starts, neighbours, clusters)
    different = ~np.eye(CLUSTERS, dtype=bool)
    degrees = members @ np.diff(starts)
    return np.concatenate([degrees, coefficients[different], [_diameter(starts, neighbours)]])


@njit(cache=True, nogil=True)
def _adjacency(edges: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """List the neighbours, so that node i's are `neighbours[starts[i]:starts[i + 1]]`."""
    starts = np.zeros(count + 1, np.int64)
    for node in edges.flat:
        starts[node] += 1
    starts = starts.cumsum()
    neighbours = np.empty(edges.size, np.int64)
    for edge in range(len(edges)):
        for side in range(2):
            starts[edges[edge, side]] -= 1
            neighbours[starts[edges[edge, side]]] = edges[edge, 1 - side]
    return starts, neighbours


@njit(cache=True, nogil=True)
def _clustering(starts: np.ndarray, neighbours: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Each node's clustering coefficient among its neighbours of each cluster, as (nodes, 4)."""
    degrees = np.zeros((len(clusters), CLUSTERS))
    links = np.zeros((len(clusters), CLUSTERS))
    beside = np.full(len(clusters), -1)
    for node in range(len(clusters)):
        around = neighbours[starts[node] : starts[node + 1]]
        for first in around:
            beside[first] = node
        for first in around:
            degrees[node, clusters[first]] += 1
            # Each edge is met from both ends, which makes this 2C.
            for second in neighbours[starts[first] : starts[first + 1]]:
                if beside[second] == node and clusters[second] == clusters[first]:
                    links[node, clusters[first]] += 1
    return links / np.maximum(degrees * (degrees - 1), 1)


@njit(cache=True, nogil=True)
def _diameter(starts: np.ndarray, neighbours: np.ndarray) -> int:
    """The longest finite shortest path, from few searches that each bound every node's reach.

    Sources alternate between the node that may lie farthest out and the most central one.
    """
    count = len(starts) - 1
    lower = np.zeros(count, np.int64)
    upper = np.where(starts[1:] > starts[:-1], count, 0)
    diameter, outward = 0, True
    while count and upper.max() > diameter:
        source = upper.argmax() if outward else np.where(lower < upper, lower, count).argmin()
        hops = _hops(starts, neighbours, source)
        farthest = hops.max()
        for node in range(count):
            if hops[node] >= 0:
                upper[node] = min(upper[node], farthest + hops[node])
                lower[node] = max(lower[node], hops[node], farthest - hops[node])
        diameter, outward = max(diameter, farthest), not outward
    return diameter


@njit(cache=True, nogil=True)
def _hops(starts: np.ndarray, neighbours: np.ndarray, source: int) -> np.ndarray:
    """Breadth-first distances from `source`; -1 where there is no path."""
    hops = np.full(len(starts) - 1, -1)
    queue = np.empty_like(hops)
    hops[source], queue[0] = 0, source
    head, tail = 0, 1
    while head < tail:
        node = queue[head]
        head += 1
        for slot in range(starts[node], starts[node + 1]):
            other = neighbours[slot]
            if hops[other] < 0:
                hops[other], queue[tail] = hops[node] + 1, other
                tail += 1
    return hops
