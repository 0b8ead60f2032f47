import shutil

import numpy as np
import pytest
import torch

from cutis.features.networks import runtime
from cutis.features.networks.onnx_export import export
from cutis.features.networks.runtime import Graph, OnnxNetwork
from cutis.parallel.threads import in_parallel

KEY = "0" * 24
ONE = np.random.default_rng(0).normal(size=(300, 64)).astype(np.float32)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    graph, layer = tmp_path_factory.mktemp("graph") / "network.onnx", torch.nn.Linear(64, 256)
    export(layer, ONE, graph, "float32")
    return graph, layer(torch.tensor(ONE)).detach().numpy()


@pytest.fixture
def locate(exported, tmp_path, monkeypatch):
    monkeypatch.setattr(runtime, "core_count", lambda: 3)
    monkeypatch.setenv("CUTIS_CACHE", str(tmp_path / "cache"))
    return lambda: Graph(
        shutil.copytree(exported[0].parent, tmp_path / "own", dirs_exist_ok=True) / exported[0].name
    )


def test_a_lone_input_has_several_threads_and_a_workers_answer(locate, exported):
    network = OnnxNetwork(KEY, locate)
    (shared,) = in_parallel(network, [ONE])
    np.testing.assert_array_equal(network(ONE), shared)
    np.testing.assert_allclose(shared, exported[1], atol=1e-5)
    later = OnnxNetwork(KEY, locate)
    later(ONE)
    assert list(later._sessions) == [3]


def test_threads_that_change_a_bit_are_not_used(locate, monkeypatch):
    monkeypatch.setattr(OnnxNetwork, "_run", lambda _, threads, one: one + 1e-6 * (threads - 1))
    for _ in range(2):
        np.testing.assert_array_equal(OnnxNetwork(KEY, locate)(ONE), ONE)


def test_a_graph_that_was_cleared_away_is_made_again(locate, exported, tmp_path):
    network = OnnxNetwork(KEY, locate)
    shutil.rmtree(tmp_path / "own")
    np.testing.assert_allclose(network(ONE), exported[1], atol=1e-5)
