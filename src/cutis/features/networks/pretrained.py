"""Building a timm network from pinned weights, every tensor of which must find its place."""

import json
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import timm
import torch
from torch.nn.modules.module import register_module_module_registration_hook

from cutis.errors import CutisError
from cutis.features.networks.published import CONFIG, Published, explaining_failure
from cutis.features.networks.weights import find_weights, is_local
from cutis.progress import counted

TENSOR_SUFFIXES = (".safetensors", ".bin", ".pth")

_BUILDING = threading.Lock()
"""One for the process, as the hook that watches a network being built is the process's."""


def load_pretrained(pinned: str) -> torch.nn.Module:
    """Load a network without its classifier, by a folder's digest or a published name."""
    if is_local(pinned):
        folder = find_weights(pinned)
        return _from_folder(folder, str(folder))
    published = Published.parse(pinned)
    file = published.verified_file()
    if published.has_own_config:
        return _from_folder(file.parent, published.name)
    source = {"file": str(file), "custom_load": False}  # The latter is for JAX's own files.
    with explaining_failure(published.name):
        network, missing, _ = _build(published.name, pretrained_cfg_overlay=source)
    # timm itself paired this file with the architecture, and knows what it leaves over.
    _refuse_mismatch(published.name, missing, spare=[])
    return network


def _from_folder(folder: Path, shown: str) -> torch.nn.Module:
    files = [file for suffix in TENSOR_SUFFIXES for file in sorted(folder.glob(f"*{suffix}"))]
    if not files or not (folder / CONFIG).is_file():
        raise CutisError(
            f"{shown} is not a folder with a timm model. --encoder FOLDER (for vgg-transfer, --set "
            f"backbone=FOLDER) needs {CONFIG}, and model.safetensors or pytorch_model.bin."
        )
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        if "architecture" not in config:
            raise ValueError(f"its {CONFIG} names no timm architecture")
        arguments = _unstated_arguments(config, files[0])
        network, missing, spare = _build(f"local-dir:{folder}", **arguments)
    except Exception as error:  # JSON, timm and PyTorch each raise their own kinds.
        cause = " ".join(str(error).split())[:300]
        raise CutisError(
            f"cannot load {shown}: {cause}. Its weights must be whole, and match its {CONFIG}. "
            "Copy both again from the same timm model."
        ) from error
    classifier = network.pretrained_cfg.get("classifier") or ()
    layers = [classifier] if isinstance(classifier, str) else classifier
    heads = tuple(f"{layer.partition('.')[0]}." for layer in layers)
    _refuse_mismatch(shown, missing, [name for name in spare if not name.startswith(heads)])
    return network


def _unstated_arguments(config: dict[str, Any], file: Path) -> dict[str, Any]:
    """Infer from a vision transformer's tensors what its config.json leaves unsaid.

    UNI and H-optimus have layer scales. Virchow has a SwiGLU, whose first layer packs two.
    """
    if not timm.models.is_model_in_modules(config["architecture"], ["vision_transformer"]):
        return {}
    tensors = timm.models.load_state_dict(str(file))
    arguments: dict[str, Any] = {}
    if "blocks.0.ls1.gamma" in tensors:
        arguments |= {"init_values": 1e-5}  # Any value will do, as the tensors replace it.
    first, second = (tensors.get(f"blocks.0.mlp.{layer}.weight") for layer in ("fc1", "fc2"))
    if first is not None and second is not None and first.shape[0] == 2 * second.shape[1]:
        arguments |= {"mlp_layer": timm.layers.SwiGLUPacked, "act_layer": torch.nn.SiLU}
    stated = config.get("model_args") or {}
    return {name: value for name, value in arguments.items() if name not in stated}


def _build(source: str, **arguments: Any) -> tuple[torch.nn.Module, list[str], list[str]]:
    """Return the network, the tensors that its file lacked, and those that found no place."""
    with _BUILDING, _outcomes_of_loading() as outcomes:
        network = timm.create_model(source, pretrained=True, num_classes=0, **arguments)
    return network.eval(), outcomes[network].missing_keys, outcomes[network].unexpected_keys


@contextmanager
def _outcomes_of_loading() -> Iterator[dict[torch.nn.Module, Any]]:
    """Record what `load_state_dict` finds, for each module that is built meanwhile.

    When timm drops a classifier it stops being strict, leaves missing tensors random, and does
    not return which they were.
    """
    outcomes: dict[torch.nn.Module, Any] = {}
    with ExitStack() as hooks:

        def watch(parent: torch.nn.Module, *_: object) -> None:
            hooks.enter_context(parent.register_load_state_dict_post_hook(outcomes.__setitem__))

        hooks.enter_context(register_module_module_registration_hook(watch))
        yield outcomes


def _refuse_mismatch(shown: str, missing: list[str], spare: list[str]) -> None:
    faults = [
        f"{counted(len(names), 'tensor')} {how}, such as {names[0]}"
        for how, names in (("missing", missing), ("with no place", spare))
        if names
    ]
    if faults:
        raise CutisError(
            f"the weights of {shown} do not match its architecture: {'; '.join(faults)}. "
            f"Copy {CONFIG} and the weights again from the same timm model."
        )
