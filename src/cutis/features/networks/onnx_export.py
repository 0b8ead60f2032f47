"""Turning a PyTorch module into an ONNX graph."""

import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime.quantization import quantize_dynamic

from cutis.errors import CutisError


def export(module: torch.nn.Module, example: np.ndarray, graph: Path, precision: str) -> None:
    with _quietly(), tempfile.TemporaryDirectory(dir=graph.parent) as scratch:
        exact = graph if precision == "float32" else Path(scratch, graph.name)
        inputs = (torch.tensor(example[None]),)
        try:
            torch.onnx.export(module.eval(), inputs, exact, dynamo=True, verbose=False)
        except torch.onnx.OnnxExporterError as error:
            cause = str(error.__cause__ or error).splitlines()[0]
            raise CutisError(f"this network cannot be exported to ONNX: {cause}") from error
        if precision == "int8":
            quantise(exact, graph)


def quantise(exact: Path, graph: Path) -> None:
    """Write the int8 version of a float32 graph."""
    _drop_shapes_of_weights(exact)
    with _quietly():
        quantize_dynamic(
            exact,
            graph,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            reduce_range=True,  # To `shipped_graphs.LEVELS`.
            use_external_data_format=True,
        )


def _drop_shapes_of_weights(file: Path) -> None:
    """Remove the exporter's notes of the weights' shapes, which the weights state themselves.

    Older quantisers transpose a Gemm's weights, and then fail as the note no longer agrees.
    """
    model = onnx.load(file, load_external_data=False)
    weights = {tensor.name for tensor in model.graph.initializer}
    for note in [note for note in model.graph.value_info if note.name in weights]:
        model.graph.value_info.remove(note)
    file.write_bytes(model.SerializeToString())


@contextmanager
def _quietly() -> Iterator[None]:
    """Silence the advice that the exporter and the quantiser print for their own developers."""
    former = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(former)
