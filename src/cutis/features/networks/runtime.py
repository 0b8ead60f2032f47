"""Running a frozen network: through ONNX Runtime on a CPU, through PyTorch on CUDA."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cutis.errors import CutisError, check_choice
from cutis.features.networks.gpu import advising_on_memory, check_torch, has_cuda
from cutis.features.networks.shipped_graphs import Shipped, filled
from cutis.parallel.threads import core_count, is_worker
from cutis.progress import log
from cutis.storage.atomic import replacing
from cutis.storage.cache import (
    cache_section,
    checksum_mark,
    discard,
    keep,
    recall,
    settings_key,
    writing_cache,
)

if TYPE_CHECKING:
    import torch

HALF = "float16"
PRECISIONS = ("int8", HALF, "float32")
GPU_BATCH = 16
GRAPH = "network.onnx"
SMALLER = "choose a smaller --encoder"

Builder = Callable[[], "torch.nn.Module"]
Network = Callable[[np.ndarray], np.ndarray]
"""Takes one input with no batch axis, so that int8 scales never depend on its neighbours."""
MOST_THREADS = 4

_OPENING = threading.Lock()
"""One for the process, as PyTorch's exporter does not suit threads."""


@dataclass(frozen=True)
class Graph:
    """What ONNX Runtime opens: a file or its bytes, and any tensors that these leave out."""

    content: Path | bytes
    tensors: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def is_gone(self) -> bool:
        return isinstance(self.content, Path) and not self.content.exists()


def open_network(
    identity: tuple[object, ...],
    precision: str,
    build: Builder,
    example: np.ndarray | None = None,
    shipped: Shipped | None = None,
) -> Network:
    """Open a network on the GPU, or else from its `shipped` graph, or else from an export.

    `identity` names the weights and the architecture. On a CPU, `build` runs once, for the export.

    Inputs are all shaped like `example`, or else like the module's attribute of that name.
    """
    check_choice("precision", precision, PRECISIONS)
    if precision != "int8" and has_cuda():
        return in_torch(build(), "cuda", half=precision == HALF)
    precision = "float32" if precision == HALF else precision  # A CPU gains nothing by halves.
    key = settings_key(identity, precision)
    if shipped:
        return OnnxNetwork(key, partial(_filled_graph, key, precision, shipped))
    return OnnxNetwork(key, partial(_exported_graph, key, precision, build, example))


def _filled_graph(key: str, precision: str, shipped: Shipped) -> Graph:
    """Return a shipped graph with its tensors. The cache keeps those that took work to make."""
    content, slots = shipped.read(precision)
    if shipped.is_at_hand:
        tensors = filled(slots, shipped.weights())
    else:
        entry = cache_section("networks") / f"{settings_key(key, slots)}.zip"
        if (tensors := recall(entry)) is None:
            keep(entry, tensors := filled(slots, shipped.weights()))
    return Graph(content, {slot.tensor: t for slot, t in zip(slots, tensors, strict=True)})


def _exported_graph(key: str, precision: str, build: Builder, example: np.ndarray | None) -> Graph:
    """Return the cached graph, exporting it first if it is absent or damaged."""
    folder = cache_section("networks") / key
    if folder.exists():
        if checksum_mark(folder, GRAPH).exists():
            return Graph(folder / GRAPH)
        discard(folder)
    check_torch("a network other than skin or dinov2-small, at its usual side and blocks,")
    log.info("Preparing the network at %s for this machine; this happens once.", precision)
    from cutis.features.networks.onnx_export import export

    # A cluster's workers all get here at once, and the first to finish may be reading its own.
    with writing_cache(), replacing(folder, first_stays=True) as scratch:
        scratch.mkdir()
        module = build()
        export(module, module.example if example is None else example, scratch / GRAPH, precision)
        checksum_mark(scratch, GRAPH).touch()
    return Graph(folder / GRAPH)


def blank_square(side: int) -> np.ndarray:
    return np.zeros((side, side, 3), dtype=np.uint8)


def default_precision() -> str:
    return HALF if has_cuda() else "int8"


def settled_precision(asked: str) -> str:
    """Return the precision that was asked for, or this machine's default for "auto"."""
    precision = default_precision() if asked == "auto" else asked
    check_choice("precision", precision, PRECISIONS)
    return precision


def decoding_threads(precision: str) -> int | None:
    """Return enough threads to keep a GPU's next batch waiting, or None without a GPU."""
    return core_count() + 2 * GPU_BATCH if precision == HALF and has_cuda() else None


def in_torch(module: "torch.nn.Module", device: str, half: bool = False) -> Network:
    """Run a module in PyTorch. With `half`, it works in float16 batches and gives float32."""
    import torch

    with advising_on_memory(SMALLER):
        module = module.eval().to(device)

    @advising_on_memory(SMALLER)
    def run(batch: np.ndarray) -> np.ndarray:
        with torch.inference_mode(), torch.autocast(device, torch.float16, enabled=half):
            outputs = module(torch.tensor(batch, device=device)).float()
        if half and not outputs.isfinite().all():
            raise CutisError("this encoder overflows at float16. Train with --precision float32.")
        return outputs.cpu().numpy()

    return Batched(run, GPU_BATCH) if half else lambda one: run(one[None])[0]


class Batched:
    """Gathers the single inputs of many threads, and runs those that wait as one batch.

    A short batch is padded to `size`. The GPU picks its kernels by shape, so that keeps a result
    independent of how many others were waiting.
    """

    def __init__(self, run: Callable[[np.ndarray], np.ndarray], size: int) -> None:
        self._run, self._size = run, size
        self._waiting: deque[tuple[np.ndarray, Future[np.ndarray]]] = deque()
        self._runner = ThreadPoolExecutor(1)

    def __call__(self, one: np.ndarray) -> np.ndarray:
        answer: Future[np.ndarray] = Future()
        self._waiting.append((one, answer))
        self._runner.submit(self._run_waiting)
        return answer.result()

    def _run_waiting(self) -> None:
        taken = [self._waiting.popleft() for _ in range(min(len(self._waiting), self._size))]
        if not taken:
            return
        try:
            outputs = self._run(np.stack([taken[k % len(taken)][0] for k in range(self._size)]))
        except Exception as error:  # It is raised in each caller.
            for _, answer in taken:
                answer.set_exception(error)
        else:
            for (_, answer), output in zip(taken, outputs, strict=False):
                answer.set_result(output.copy())  # A view would keep the whole batch alive.


class OnnxNetwork:
    """Runs a graph in ONNX Runtime. `locate` gives the graph that `key` names, or makes it."""

    def __init__(self, key: str, locate: Callable[[], Graph]) -> None:
        self._key, self._locate = key, locate
        self._sessions: dict[int, Any] = {}
        with _OPENING:
            self._graph = locate()
        self._lone_threads = 0

    def __call__(self, one: np.ndarray) -> np.ndarray:
        if not is_worker() and not self._lone_threads:
            self._lone_threads = self._faithful_threads(one)
        return self._run(1 if is_worker() else self._lone_threads, one)

    def _faithful_threads(self, one: np.ndarray) -> int:
        """Choose several threads only if they give the same bits as one: int8 magnifies rounding.

        That depends on the graph's shapes, so it is tried once and noted in the cache.
        """
        threads = min(core_count(), MOST_THREADS)
        entry = cache_section("networks") / self._key
        notes = {same: entry.with_suffix(f".{threads}_threads_{same}") for same in (True, False)}
        same = next((same for same, note in notes.items() if note.exists()), None)
        if same is None:
            same = np.array_equal(self._run(1, one), self._run(threads, one))
            with suppress(OSError):
                notes[same].touch()
        return threads if same else 1

    def _run(self, threads: int, one: np.ndarray) -> np.ndarray:
        if threads not in self._sessions:
            with _OPENING:
                if threads not in self._sessions:
                    if self._graph.is_gone:  # The cache has been cleared.
                        self._graph = self._locate()
                    self._sessions[threads] = _session(self._graph, threads)
        session = self._sessions[threads]
        return session.run(None, {session.get_inputs()[0].name: one[None]})[0][0]


def _session(graph: Graph, threads: int) -> Any:
    """Start a session. It may read the graph's tensors in place, so they must outlive it."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.log_severity_level = 4
    values = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, graph.tensors.values()))
    if values:
        options.add_external_initializers(list(graph.tensors), values)
    return onnxruntime.InferenceSession(graph.content, options, providers=["CPUExecutionProvider"])
