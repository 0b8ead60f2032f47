"""A GPU's faults, imitated with the errors that PyTorch raises for them."""

import logging
import warnings

import numpy as np
import pytest
import torch

from cutis.errors import CutisError
from cutis.features.networks import gpu, runtime
from cutis.learn.finetune.learner import Finetune

NO_KERNELS = "CUDA error: no kernel image is available for execution on the device\nMore advice."
FULL = [
    torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB."),
    RuntimeError("CUDA error: out of memory"),
    RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    RuntimeError("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"),
]


def raising(error):
    def fail(*_, **__):
        warnings.warn("a page about compute capabilities", stacklevel=1)
        raise error

    return fail


@pytest.fixture
def card(monkeypatch, caplog):
    """A machine with a driver, on which a small computation works."""
    caplog.set_level(logging.INFO, "cutis")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(gpu, "_has_driver", lambda: True)
    monkeypatch.setattr(torch, "ones", lambda *shape, device: torch.zeros(shape))
    gpu.has_cuda.cache_clear()
    yield
    gpu.has_cuda.cache_clear()


def test_a_working_card_is_used(card):
    assert runtime.default_precision() == "float16"


@pytest.mark.parametrize(
    "error",
    [RuntimeError(NO_KERNELS), AssertionError("Torch not compiled with CUDA enabled"), FULL[1]],
)
def test_a_card_that_cannot_compute_is_passed_over(card, error, monkeypatch, caplog, recwarn):
    monkeypatch.setattr(torch, "ones", raising(error))
    assert [runtime.default_precision() for _ in range(2)] == ["int8", "int8"]
    (message,) = caplog.messages
    assert str(error).splitlines()[0] in message
    assert not recwarn


def test_a_card_that_cudnn_has_dropped_is_passed_over(card, monkeypatch):
    fault = RuntimeError("GET was unable to find an engine to execute this computation")
    monkeypatch.setattr(torch, "conv2d", raising(fault))
    assert not gpu.has_cuda()


@pytest.mark.filterwarnings("ignore:a page about")
def test_training_does_not_start_a_card_that_was_passed_over(card, monkeypatch):
    old_driver = raising(RuntimeError("The NVIDIA driver on your system is too old"))
    monkeypatch.setattr(torch, "ones", old_driver)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)  # Any driver can count cards.
    monkeypatch.setattr(torch.cuda, "get_rng_state", old_driver)
    before = torch.get_rng_state()
    with gpu.own_random_state():
        torch.rand(3)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("value", ["-1", ""])
def test_a_hidden_card_is_left_alone(card, value, monkeypatch, caplog):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", value)
    assert not gpu.has_cuda()
    assert not caplog.messages


def test_a_card_without_pytorch_names_the_extra(card, monkeypatch, caplog):
    monkeypatch.setattr(gpu, "find_spec", lambda _: None)
    assert not gpu.has_cuda()
    assert "cutis[torch]" in caplog.text


@pytest.mark.filterwarnings("ignore:a page about")
class TestRunningOutOfMemory:
    @pytest.mark.parametrize("error", FULL)
    @pytest.mark.parametrize("step", ["to", "forward"])
    def test_in_an_encoder(self, error, step):
        module = torch.nn.Identity()
        setattr(module, step, raising(error))
        with pytest.raises(CutisError, match=r"smaller --encoder.*CUDA_VISIBLE_DEVICES=-1"):
            runtime.in_torch(module, "cpu", half=True)(np.zeros(3))

    def test_in_fine_tuning(self, monkeypatch):
        monkeypatch.setattr(Finetune, "adapt", raising(FULL[0]))
        with pytest.raises(CutisError, match=r"ran out of memory.*batch_size"):
            Finetune().fit(np.zeros(40), np.arange(40)[:, None] % 2)

    def test_is_not_blamed_for_another_fault(self):
        with pytest.raises(RuntimeError, match="shapes"), gpu.advising_on_memory("shrink"):
            raise RuntimeError("shapes cannot be multiplied")
