"""Weights are recorded, verified, and loaded whole. The hub is a download cache, read offline."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import huggingface_hub
import pytest
import timm
import torch
from safetensors.torch import load_file, save_file

import cutis
from cutis.errors import CutisError
from cutis.features.networks.backbones import load_backbone
from cutis.features.networks.published import KNOWN, file_digest
from cutis.features.networks.weights import pin_weights
from cutis.features.photos.encoder import Encoder
from cutis.storage.archive import read_archive, write_archive

FORMAT_1 = Path(__file__).parents[2] / "stored" / "format-1"
PHOTO = FORMAT_1 / "synthetic-lesion.png"
FIRST, SECOND = "1" * 40, "2" * 40
TINY = {"img_size": 32, "patch_size": 8, "embed_dim": 16, "depth": 3, "num_heads": 2}
SWIGLU = {"mlp_layer": timm.layers.SwiGLUPacked, "act_layer": torch.nn.SiLU}
VIRCHOW = {"init_values": 1e-5, "mlp_ratio": 5.375, "global_pool": "", "dynamic_img_size": True}
STAND_INS = {
    "MahmoodLab/UNI": ("vit_large_patch16_224", {}, {"init_values": 1e-5}),
    "paige-ai/Virchow": ("vit_huge_patch14_224", VIRCHOW, SWIGLU),
    "paige-ai/Virchow2": ("vit_huge_patch14_224", VIRCHOW | {"reg_tokens": 4}, SWIGLU),
}
"""The architecture, the arguments in config.json, and those that only the model card gives."""


def write_network(folder, architecture="vit_tiny_patch16_224", stated=(), unstated=(), classes=0):
    """Writes a tiny random network as timm publishes one, and returns it."""
    stated = TINY | dict(stated)
    network = timm.create_model(architecture, num_classes=classes, **stated, **dict(unstated))
    for tensor in network.parameters():
        torch.nn.init.normal_(tensor, std=0.3)
    folder.mkdir(parents=True, exist_ok=True)
    save_file(network.state_dict(), folder / "model.safetensors")
    about = {"input_size": [3, 32, 32], "mean": [0.5] * 3, "std": [0.5] * 3, "classifier": "head"}
    config = {"architecture": architecture, "num_classes": classes, "model_args": stated}
    (folder / "config.json").write_text(json.dumps(config | {"pretrained_cfg": about}))
    return network.eval()


def same_tokens(one, other):
    pixels = torch.rand(1, 3, 32, 32)
    return torch.allclose(one.forward_features(pixels), other.forward_features(pixels), atol=1e-5)


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """`publish(repository, commit)` moves its main branch there, and gives the commit's folder."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setenv("CUTIS_CACHE", str(tmp_path / "cache"))

    def publish(repository, commit):
        root = tmp_path / "hub" / f"models--{repository.replace('/', '--')}"
        (root / "refs").mkdir(parents=True, exist_ok=True)
        (root / "refs" / "main").write_text(commit)
        (root / "snapshots" / commit).mkdir(parents=True)
        return root / "snapshots" / commit

    return publish


def train(lesions, encoder):
    return cutis.train(lesions, encoder=encoder, precision="float32", settings={"side": 32})


def score_elsewhere(path, monkeypatch):
    """As on a machine that has converted no network and stored no features."""
    monkeypatch.setenv("CUTIS_CACHE", str(path.parent / "another cache"))
    return cutis.load_model(path).screen(PHOTO)["p_melanoma"][0]


def test_a_model_keeps_its_revision_when_the_hub_moves_on(publish, lesions, tmp_path, monkeypatch):
    write_network(first := publish("lab/net", FIRST))
    model = train(lesions, "hf-hub:lab/net")
    model.save(tmp_path / "m.cutis")
    digest = file_digest(first / "model.safetensors").hex()[:16]
    assert f"hf-hub:lab/net@{FIRST}#{digest}" in " ".join(model.card.text())
    features, right = model.features(PHOTO), model.screen(PHOTO)["p_melanoma"][0]

    write_network(publish("lab/net", SECOND))
    assert train(lesions, "hf-hub:lab/net").features(PHOTO) != pytest.approx(features, abs=0.01)
    assert score_elsewhere(tmp_path / "m.cutis", monkeypatch) == pytest.approx(right, abs=1e-5)
    assert cutis.load_model(tmp_path / "m.cutis", "hf-hub:lab/net").extractor == model.extractor
    with pytest.raises(CutisError, match="does not hold the weights"):
        cutis.load_model(tmp_path / "m.cutis", f"hf-hub:lab/net@{SECOND}")


@pytest.mark.parametrize("file", ["model.safetensors", "config.json"])
def test_a_file_that_changed_within_its_revision_is_refused(publish, file, tmp_path):
    write_network(folder := publish("lab/net", FIRST))
    pinned = pin_weights("hf-hub:lab/net")
    write_network(tmp_path / "other", stated={"num_heads": 4})
    shutil.copy(tmp_path / "other" / file, folder)
    with pytest.raises(CutisError, match="weights of hf-hub:lab/net have changed"):
        load_backbone(pinned, 32)


def test_a_later_commit_serves_only_if_its_files_are_the_same(publish):
    network = write_network(first := publish("lab/net", FIRST))
    pinned = pin_weights("hf-hub:lab/net")
    second = first.replace(publish("lab/net", SECOND))
    assert same_tokens(load_backbone(pinned, 32), network)
    write_network(second)
    with pytest.raises(CutisError, match="have changed"):
        load_backbone(pinned, 32)


def test_a_timm_name_is_pinned_with_its_tag_and_must_fill_its_network(publish):
    file = publish("timm/test_vit.r160_in1k", FIRST) / "model.safetensors"
    tensors = timm.create_model("test_vit").state_dict()
    save_file(tensors, file)
    pinned = pin_weights("test_vit")
    assert pinned == f"test_vit.r160_in1k@{FIRST}#{file_digest(file).hex()[:16]}"
    assert pin_weights(pinned) == pin_weights(f"test_vit.r160_in1k@{FIRST}") == pinned
    assert torch.equal(load_backbone(pinned, 160).cls_token, tensors.pop("cls_token"))
    save_file(tensors, file)
    with pytest.raises(CutisError, match="1 tensor missing, such as cls_token"):
        load_backbone(pin_weights("test_vit"), 160)


@pytest.mark.parametrize("name", ["encoder", "skin", "recalibrated-starter"])
@pytest.mark.parametrize("commit", [KNOWN["vit_small_patch14_dinov2.lvd142m"][0], SECOND])
def test_a_format_1_model_refuses_other_weights_than_the_known_ones(cli, publish, name, commit):
    write_network(publish("timm/vit_small_patch14_dinov2.lvd142m", commit))
    refused = cli("screen", PHOTO, "--model", FORMAT_1 / f"{name}.cutis")
    assert (refused.status, refused.stdout) == (2, "")
    assert "have changed" in refused.stderr


@pytest.mark.parametrize("name", ["encoder", "deep-miml"])
def test_a_format_1_model_gains_the_known_revision_and_digest(name, tmp_path):
    cutis.load_model(FORMAT_1 / f"{name}.cutis", "dinov2-small").save(tmp_path / "m.cutis")
    assert read_archive(tmp_path / "m.cutis")[0]["format"] == 2
    recorded = cutis.load_model(tmp_path / "m.cutis").extractor.encoder
    assert recorded == Encoder().pinned().encoder
    assert recorded.endswith("@4610ca143709d58a633b6397a74412c2c3842454#04d27f3400d059fc")


def test_a_format_1_finetune_names_the_same_weights_in_both_its_parts(tmp_path):
    model = cutis.load_model(as_format_1("finetune", "vit_base_patch14_dinov2.lvd142m", tmp_path))
    assert model.learner.encoder == model.extractor.encoder == pin_weights("dinov2-base")


def test_a_format_1_model_on_unknown_weights_scores_with_a_warning(publish, tmp_path, caplog):
    shutil.copytree(FORMAT_1 / "tiny-encoder", publish("lab/net", FIRST), dirs_exist_ok=True)
    model = cutis.load_model(as_format_1("finetune", "hf-hub:lab/net", tmp_path))
    assert "records no digest of hf-hub:lab/net" in caplog.text
    right = json.loads((FORMAT_1 / "answers.json").read_text())["finetune"]["p_melanoma"][0]
    assert model.screen(PHOTO)["p_melanoma"][0] == pytest.approx(right, abs=1e-3)


def as_format_1(name, encoder, folder):
    """A stored model, as 0.2.0 would have written it had its encoder been published."""
    model = cutis.load_model(FORMAT_1 / f"{name}.cutis")
    model.extractor, model.learner.encoder = replace(model.extractor, encoder=encoder), encoder
    write_archive(folder / "old.cutis", model, {"format": 1, "method": model.method})
    return folder / "old.cutis"


def test_a_converted_network_needs_neither_pytorch_nor_the_hub():
    model = FORMAT_1 / "encoder.cutis"  # At int8, so it runs on the CPU of any machine.
    cutis.load_model(model).screen(PHOTO)
    code = (
        "import sys, cutis; cutis.load_model(sys.argv[1]).without_cache().screen(sys.argv[2]);"
        "print(sorted({'torch', 'timm', 'huggingface_hub'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, model, PHOTO], text=True) == "[]\n"


@pytest.mark.parametrize("repository", STAND_INS)
def test_pathology_encoders_load_from_a_folder_and_at_a_revision(publish, repository, tmp_path):
    network = write_network(folder := publish(repository, FIRST), *STAND_INS[repository])
    if repository.endswith("UNI"):  # It is published only as a pickle.
        (folder / "model.safetensors").unlink()
        torch.save(network.state_dict(), folder / "pytorch_model.bin")
    copy = shutil.copytree(folder, tmp_path / "weights")
    for name in (str(copy), f"hf-hub:{repository}", f"hf-hub:{repository}@main"):
        assert same_tokens(load_backbone(pin_weights(name), 32), network)
    write_network(publish(repository, SECOND), *STAND_INS[repository])
    assert same_tokens(load_backbone(pin_weights(f"hf-hub:{repository}@{FIRST}"), 32), network)


@pytest.mark.parametrize("classes", [0, 10])
@pytest.mark.parametrize(
    "change",
    [
        lambda tensors: {f"backbone.{name}": tensor for name, tensor in tensors.items()},
        lambda tensors: {name: t for name, t in tensors.items() if "blocks.2" not in name},
        lambda tensors: tensors | {"blocks.3.norm1.weight": torch.ones(16)},
        lambda tensors: tensors | {"reg_token": torch.ones(1, 4, 16)},
        lambda tensors: tensors | {"norm.weight": torch.ones(17)},
        lambda tensors: {},
    ],
    ids=["renamed", "shallower", "deeper", "registers", "wider", "empty"],
)
def test_a_folder_whose_tensors_do_not_match_is_refused(change, classes, tmp_path):
    write_network(tmp_path, classes=classes)
    save_file(change(load_file(tmp_path / "model.safetensors")), tmp_path / "changed")
    (tmp_path / "changed").replace(tmp_path / "model.safetensors")
    with pytest.raises(CutisError, match=r"match its.*from the same timm model"):
        load_backbone(pin_weights(str(tmp_path)), 32)


@pytest.mark.parametrize("keeps_head", [True, False])
def test_a_classifier_may_be_there_or_not(keeps_head, tmp_path):
    network = write_network(tmp_path, classes=10)
    tensors = {n: t for n, t in network.state_dict().items() if keeps_head or "head" not in n}
    save_file(tensors, tmp_path / "model.safetensors")
    assert same_tokens(load_backbone(pin_weights(str(tmp_path)), 32), network)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", None, "needs config.json"),
        ("model.safetensors", None, "needs config.json"),
        ("config.json", '{"architectures": ["Dinov2Model"]}', "no timm architecture"),
        ("config.json", "{", "cannot load"),
        ("model.safetensors", "version https://git-lfs.github.com/spec/v1", "must be whole"),
    ],
)
def test_an_incomplete_folder_is_refused(file, content, message, tmp_path):
    write_network(tmp_path)
    (tmp_path / file).unlink()
    if content:
        (tmp_path / file).write_text(content)
    with pytest.raises(CutisError, match=message):
        load_backbone(pin_weights(str(tmp_path)), 32)
