"""Writing the weightless graphs that cutis ships: `python -m cutis.starter.graphs [NAME ...]`.

Run it when a network's layers change. Each network is exported as any other is. Its tensors are
then recognised by their values among the named weights, and left out.
"""

import json
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import timm
import torch
from onnx.external_data_helper import set_external_data
from timm.layers import Attention

from cutis.errors import check_choice
from cutis.features.lesion_network.framing import CLOSE_SIDE, GLANCE_SIDE
from cutis.features.lesion_network.network import LesionNetwork, Reading
from cutis.features.networks import dinov2
from cutis.features.networks.adaptation import Weights
from cutis.features.networks.backbones import READERS, load_backbone
from cutis.features.networks.last_blocks import Tail
from cutis.features.networks.onnx_export import export, quantise
from cutis.features.networks.runtime import blank_square
from cutis.features.networks.shipped_graphs import FORMS, Slot, filled, graph_file

ENCODER = str(dinov2.ENCODER)
LARGEST_CONSTANT = 8
"""Shorter tensors are shapes and other constants. They stay in the graph, as uniform ones do."""


@dataclass(frozen=True)
class Original:
    """A network in PyTorch, an input for it, and its weights by the names that fill its graph."""

    module: torch.nn.Module
    example: np.ndarray
    weights: Weights

    def exports(self, folder: Path) -> dict[str, Path]:
        """Export it at each precision that a CPU runs."""
        for layer in self.module.modules():
            if isinstance(layer, Attention):
                layer.forward = partial(_attend_in_place, layer)
        graphs = {precision: folder / f"{precision}.onnx" for precision in ("float32", "int8")}
        export(self.module, self.example, graphs["float32"], "float32")
        quantise(graphs["float32"], graphs["int8"])
        return graphs


def _attend_in_place(layer: Attention, tokens: torch.Tensor, **_: object) -> torch.Tensor:
    """Do DINOv2's attention for one picture, so that ONNX Runtime reads each head where it lies.

    timm's form makes it copy queries, keys and values twice. The bits are the same, which matters:
    int8 magnifies a change in the last one to several percent.
    """
    queries, keys, values = (
        layer.qkv(tokens).reshape(-1, 3 * layer.num_heads, layer.head_dim).chunk(3, 1)
    )
    root = layer.scale**0.5
    likeness = (root * queries.transpose(0, 1)) @ (root * keys.permute(1, 2, 0))
    heads = likeness.softmax(-1) @ values.transpose(0, 1)
    return layer.proj(heads.transpose(0, 1).reshape(tokens.shape))


def _reading(reader: str) -> Original:
    backbone, weights = load_backbone(ENCODER, dinov2.SIDE), dinov2.public_weights(ENCODER)
    # Another build of PyTorch may differ in the last bit, and values must match exactly.
    backbone.pos_embed.data = torch.tensor(weights["pos_embed"])
    return Original(READERS[reader](backbone), blank_square(dinov2.SIDE), weights)


def _tail() -> Original:
    tail = Tail(ENCODER, dinov2.SIDE)
    return Original(tail, tail.example, dinov2.tail_weights(ENCODER))


def random_lesion_network(seed: int) -> LesionNetwork:
    """Make a network in which no two tensors are equal, as the exporter would merge them."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        backbone = timm.create_model(dinov2.ARCHITECTURE, img_size=CLOSE_SIDE, num_classes=0)
        network = LesionNetwork(backbone, diagnoses=2)
        for tensor in filter(torch.is_floating_point, network.state_dict().values()):
            tensor += 0.02 * torch.randn_like(tensor)
    return network.eval()


def _lesion(side: int) -> Original:
    network = random_lesion_network(seed=0)
    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    return Original(Reading(network), blank_square(side), weights)


ORIGINALS: dict[str, Callable[[], Original]] = {
    **{reader.replace(" ", "-"): partial(_reading, reader) for reader in READERS},
    "tail": _tail,
    **{f"lesion-{side}": partial(_lesion, side) for side in (GLANCE_SIDE, CLOSE_SIDE)},
}


def write_graph(name: str) -> None:
    original = ORIGINALS[name]()
    members = {}
    with tempfile.TemporaryDirectory() as folder:
        for precision, file in original.exports(Path(folder)).items():
            model = onnx.load(file)
            slots = take_out_weights(model.graph, original.weights)
            members[f"{precision}.onnx"] = _without_notes(model).SerializeToString()
            members[f"{precision}.json"] = json.dumps(slots).encode()
    with zipfile.ZipFile(graph_file(name), "w") as archive:
        for member, content in members.items():
            # A bare ZipInfo has a fixed date, so the same graph gives the same bytes.
            archive.writestr(zipfile.ZipInfo(member), content, zipfile.ZIP_DEFLATED)


def take_out_weights(graph: onnx.GraphProto, weights: Weights) -> list[Slot]:
    """Empty the graph's tensors that come from the weights, and say how to make each again."""
    origins = {array.tobytes(): origin for origin, array in _every_form(weights)}
    slots = []
    for tensor in graph.initializer:
        array = onnx.numpy_helper.to_array(tensor)
        if array.size <= LARGEST_CONSTANT or array.min() == array.max():
            continue
        if array.tobytes() not in origins:
            raise ValueError(f"the tensor {tensor.name} is none of the weights, in any form")
        slots.append(Slot(tensor.name, list(array.shape), *origins[array.tobytes()]))
        tensor.ClearField("float_data")
        tensor.raw_data = b""
        set_external_data(tensor, "weights")
        tensor.ClearField("raw_data")
    return slots


def _every_form(weights: Weights) -> Iterator[tuple[tuple[str, str], np.ndarray]]:
    for name, array in weights.items():
        yield (name, "plain"), array
        if array.ndim == 2:
            slots = [Slot("", [-1], name, form) for form in FORMS if form != "plain"]
            for slot, tensor in zip(slots, filled(slots, weights), strict=True):
                yield (name, slot.form), tensor


def _without_notes(model: onnx.ModelProto) -> onnx.ModelProto:
    """Drop the exporter's notes, which hold stack traces with this machine's paths."""
    graph = model.graph
    for part in (graph, *graph.node, *graph.initializer, *graph.value_info):
        part.ClearField("metadata_props")
    for end in (*graph.input, *graph.output):
        end.ClearField("metadata_props")
    return model


if __name__ == "__main__":
    for asked in sys.argv[1:] or ORIGINALS:
        check_choice("graph", asked, ORIGINALS)
        write_graph(asked)
        print(graph_file(asked))
