"""Whether PyTorch and a GPU are there to be used, and what to say when they fall short."""

import ctypes
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from importlib.util import find_spec

from cutis.errors import CutisError
from cutis.progress import log

TORCH_EXTRA = ("torch", "timm", "onnx", "onnxscript")
INSTALL = 'Install it with: pip install "cutis[torch]"'
STAY_ON_CPU = "set CUDA_VISIBLE_DEVICES=-1 to stay on the CPU"
OUT_OF_MEMORY = re.compile(
    r"CUDA (driver )?(error: )?out of memory|CU(BLAS|DNN)_STATUS_\w*ALLOC(ATION)?_FAILED"
)
"""Only PyTorch's own allocator raises OutOfMemoryError. CUDA's libraries raise a RuntimeError."""


def has_torch() -> bool:
    return all(map(find_spec, TORCH_EXTRA))


def check_torch(purpose: str) -> None:
    """Refuse work that needs the `torch` extra, if that is not installed."""
    if not has_torch():
        raise CutisError(f"{purpose} needs the torch extra. {INSTALL}")


@cache
def has_cuda() -> bool:
    """Say whether PyTorch can compute on a GPU. Without one in sight, PyTorch is not imported."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not _has_driver():
        return False
    if not has_torch():
        log.info("Running on the CPU, as a GPU needs the torch extra. %s", INSTALL)
        return False
    if fault := _gpu_fault():
        log.warning(
            "Running on the CPU, as PyTorch cannot use the GPU: %s. Free the card, or install a "
            "build for it and its driver from pytorch.org, or %s.",
            fault.rstrip("."),
            STAY_ON_CPU,
        )
    return not fault


def _has_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def _gpu_fault() -> str:
    """Try a small computation on the GPU, and return why it fails, if it does.

    `torch.cuda.is_available` only counts cards. PyTorch merely warns of one that it has no kernels
    for, and raises at the first computation. The trial includes a convolution, as cuDNN drops
    old cards sooner than PyTorch does.
    """
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            ones = torch.ones(1, 1, 2, 2, device="cuda")
            torch.conv2d(ones @ ones, ones).sum().item()
    except Exception as error:  # A build without CUDA asserts; other faults have their own kinds.
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return ""


def own_random_state() -> AbstractContextManager[None]:
    """Return a context after which PyTorch's random state is as it was before.

    By default `fork_rng` starts CUDA on every card, even one that `has_cuda` has passed over.
    """
    import torch

    return torch.random.fork_rng([torch.cuda.current_device()] if has_cuda() else [])


@contextmanager
def advising_on_memory(smaller: str) -> Iterator[None]:
    """Turn running out of the GPU's memory into a refusal. `smaller` says how to ask for less."""
    try:
        yield
    except RuntimeError as error:
        if not OUT_OF_MEMORY.search(str(error)):
            raise
        raise CutisError(
            f"the GPU ran out of memory. Stop other programs that use it, {smaller}, or "
            f"{STAY_ON_CPU}."
        ) from error
