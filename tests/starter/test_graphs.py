"""The shipped graphs against PyTorch and its exporter. After a change of layers: make graphs."""

import zipfile

import numpy as np
import onnx
import pytest
import torch
from PIL import Image

from cutis.features.lesion_network.looks import LesionLooks
from cutis.features.lesion_network.network import Reading, network_of, weights_of
from cutis.features.networks import onnx_export
from cutis.features.networks.runtime import Graph, OnnxNetwork, open_network
from cutis.features.networks.shipped_graphs import GRAPHS, Shipped, filled
from cutis.starter.graphs import ORIGINALS, random_lesion_network, take_out_weights


def noise(example):
    rng = np.random.default_rng(0)
    if example.dtype == np.uint8:
        return np.asarray(
            Image.fromarray(rng.integers(256, size=(9, 9, 3), dtype="u1")).resize(example.shape[:2])
        )
    return rng.normal(size=example.shape).astype(example.dtype)


def in_pytorch(module, one):
    with torch.no_grad():
        return module.eval()(torch.tensor(one[None]))[0].numpy()


def operations(model):
    return [node.op_type for node in model.graph.node]


def test_every_shipped_graph_has_an_original_and_holds_no_weights():
    assert {file.stem for file in GRAPHS.iterdir()} == set(ORIGINALS)
    for file in GRAPHS.iterdir():
        with zipfile.ZipFile(file) as archive:
            assert max(member.file_size for member in archive.infolist()) < 200_000


@pytest.mark.parametrize("name", ORIGINALS)
def test_a_shipped_graph_equals_a_fresh_export(name, tmp_path):
    original = ORIGINALS[name]()
    shipped, one = Shipped(name, lambda: original.weights, True), noise(original.example)
    for precision, file in original.exports(tmp_path).items():
        content, slots = shipped.read(precision)
        exported = onnx.load(file)
        tensors = {onnx.numpy_helper.to_array(t).tobytes() for t in exported.graph.initializer}
        assert {tensor.tobytes() for tensor in filled(slots, original.weights)} <= tensors

        ours = open_network((name,), precision, None, shipped=shipped)(one)
        theirs = OnnxNetwork("0" * 24, lambda file=file: Graph(file))(one)
        # Another release's exporter may choose other operations, whose rounding int8 magnifies.
        same = operations(onnx.load_from_string(content)) == operations(exported)
        allowed = 0 if same else {"float32": 1e-4, "int8": 0.1}[precision]
        assert np.linalg.norm(ours - theirs) <= allowed * np.linalg.norm(theirs)


def test_other_lesion_weights_fill_the_graphs_with_no_export(monkeypatch):
    monkeypatch.delattr(onnx_export, "export")
    weights = weights_of(random_lesion_network(seed=1), ["a", "b"])
    module = Reading(network_of(weights))
    for precision, allowed in [("float32", 1e-4), ("int8", 0.05)]:
        for side, network in LesionLooks.of(weights, precision)._networks.items():
            one = noise(np.zeros((side, side, 3), np.uint8))
            right = in_pytorch(module, one)
            assert np.linalg.norm(network(one) - right) < allowed * np.linalg.norm(right)


def test_a_tensor_that_the_exporter_computed_from_weights_is_not_shipped():
    weight = np.arange(12, dtype=np.float32).reshape(3, 4)
    graph = onnx.GraphProto(initializer=[onnx.numpy_helper.from_array(2 * weight, "folded")])
    with pytest.raises(ValueError, match="folded"):
        take_out_weights(graph, {"weight": weight})
