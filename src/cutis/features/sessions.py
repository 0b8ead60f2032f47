"""An ONNX graph on the CPU: on one thread for a worker, and on several for a picture on its own."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from cutis.workers import core_count, is_worker

MOST_THREADS = 4

_OPENING = threading.Lock()
"""One for the process, as PyTorch's exporter does not suit threads."""


class OnnxNetwork:
    """`locate` gives the graph's file, and makes it if need be."""

    def __init__(self, locate: Callable[[], Path]) -> None:
        self._locate = locate
        self._sessions: dict[int, Any] = {}
        with _OPENING:
            self._graph = locate()
        self._lone_threads = 0

    def __call__(self, one: np.ndarray) -> np.ndarray:
        if not is_worker() and not self._lone_threads:
            self._lone_threads = self._faithful_threads(one)
        return self._run(1 if is_worker() else self._lone_threads, one)

    def _faithful_threads(self, one: np.ndarray) -> int:
        """Several only if they give the same bits as one, since int8 magnifies any rounding.

        That depends on the graph's shapes, so it is tried once and noted beside the graph.
        """
        threads = min(core_count(), MOST_THREADS)
        notes = {same: self._graph.with_name(f"{threads}-threads-{same}") for same in (True, False)}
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
                    # The cache may have been cleared since.
                    graph = self._graph if self._graph.exists() else self._locate()
                    self._sessions[threads] = _session(graph, threads)
        session = self._sessions[threads]
        return session.run(None, {session.get_inputs()[0].name: one[None]})[0][0]


def _session(graph: Path, threads: int) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
