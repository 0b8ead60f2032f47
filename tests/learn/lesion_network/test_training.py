from dataclasses import replace

import numpy as np
import pytest
import torch

from cutis.features.lesion_network.answers import BARE_SKIN, NOT_SKIN, USABLE
from cutis.features.lesion_network.framing import lesion_box
from cutis.features.lesion_network.network import LesionNetwork, network_of
from cutis.features.networks.pretrained import load_pretrained
from cutis.features.networks.skin import PUBLIC_START, bundled_weights
from cutis.learn import checkpoints
from cutis.learn.lesion_network import outlining, training, views
from cutis.learn.lesion_network.album import HEIGHT, OUTLINE_SIDE, WIDTH, Lesson
from cutis.learn.lesion_network.batches import BankedViews, FreshViews, summary_of
from cutis.learn.lesion_network.evening import even_out
from cutis.learn.lesion_network.finetune import classes_of
from cutis.learn.lesion_network.frozen_trunk import FrozenTrunk
from cutis.learn.lesion_network.mosaics import mosaics_of
from cutis.learn.lesion_network.recipe import Recipe
from cutis.learn.lesion_network.starting import starting_network
from cutis.learn.lesion_network.training import Trainer, finished, set_loss
from cutis.learn.lesion_network.views import Props, Studio

CPU, PHOTOS, CLASSES = torch.device("cpu"), 8, ["red", "blue"]


def disc(height, width):
    y, x = np.indices((height, width)) + 0.5
    return np.hypot((x / width - 0.55) * 4 / 3, y / height - 0.45) < 0.2


@pytest.fixture(scope="module")
def lesson():
    outline, each = disc(OUTLINE_SIDE, OUTLINE_SIDE), np.arange(PHOTOS)
    return Lesson(
        pages=each,
        aspects=np.full(PHOTOS, 4 / 3),
        outlines=np.tile(255 * outline.astype(np.uint8), (PHOTOS, 1, 1)),
        boxes=np.tile(lesion_box(outline), (PHOTOS, 1)),
        allowed=np.eye(2, dtype=bool)[each % 2],
        clinical=each // 4,
        has_clear_skin=each >= 0,
        strata=each * 0,
        lesions=each,
        emphasis=np.ones(PHOTOS),
    )


@pytest.fixture(scope="module")
def props():
    """Red and blue discs on grey."""
    album = np.full((PHOTOS, HEIGHT, WIDTH, 3), 200, np.uint8)
    for number, page in enumerate(album):
        page[disc(HEIGHT, WIDTH)] = (20, 20, 160) if number % 2 else (160, 20, 20)
    return Props.drawn(album, 2, CPU)


@pytest.mark.parametrize("is_glance", [True, False])
def test_a_views_outline_covers_its_lesion(props, lesson, is_glance, monkeypatch):
    monkeypatch.setattr(views, "NUISANCES", ())
    studio = Studio(replace(props, layers=[]), lesson, CPU)
    monkeypatch.setattr(studio, "_photographed", lambda pictures, *_: pictures)
    made = studio.views(40, is_glance, np.random.default_rng(0))
    usable = made.verdicts == USABLE
    green, outlines = made.pictures[:, 1], made.outlines[:, 0] > 0.5
    overlap = ((green < 0.13) & outlines).sum((1, 2)) / ((green < 0.13) | outlines).sum((1, 2))
    assert overlap[usable].median() > 0.8
    assert not outlines[np.isin(made.verdicts, [BARE_SKIN, NOT_SKIN])].any()
    assert green[made.verdicts == BARE_SKIN].min() > 0.13


def test_a_coarse_truth_counts_the_sum_of_its_classes(monkeypatch):
    monkeypatch.setattr(training, "LABEL_SMOOTHING", 0)
    logits = torch.tensor([[0.2, 0.3, 0.5]] * 2).log()
    losses = set_loss(logits, torch.tensor([[True, False, False], [False, True, True]]))
    np.testing.assert_allclose(losses, -np.log([0.2, 0.8]), rtol=1e-5)


def test_a_diagnosis_is_shown_by_the_square_root_of_its_lesions(lesson):
    lesions = np.array([0, 0, 0, 1, 2, 3, 4, 4])
    chances = replace(
        lesson, lesions=lesions, allowed=np.eye(2, dtype=bool)[lesions // 4]
    ).chances()
    assert chances[:6].sum() == pytest.approx(2 * chances[6:].sum())
    assert chances[:3].sum() == pytest.approx(chances[3])


def test_photos_without_a_diagnosis_may_be_any_class_that_agrees():
    y = np.array([[1, 1], [0, 0], [0, 0], [0, 0], [np.nan, 1], [0, 1]])
    names, meanings, allowed = classes_of(y, np.array(["melanoma", "nevus", "wart", "", "", ""]))
    assert names == ["melanoma", "nevus", "wart", ""]
    assert meanings.tolist() == [[1, 1], [0, 0], [0, 0], [0, 1]]
    assert [np.flatnonzero(row).tolist() for row in allowed] == [[0], [1], [2], [1, 2], [0, 3], [3]]


@pytest.mark.usefixtures("tiny_starter")
def test_training_learns_the_class_and_the_outline(props, lesson, tmp_path):
    network = starting_network("skin", CLASSES, 0)
    batches = FreshViews(network, Studio(props, lesson, CPU))
    Trainer(network, Recipe(50, 8, 3e-3), lesson, batches).run(1, tmp_path / "checkpoint")
    with torch.no_grad():
        depths = network.eval().trunk(glances(props))
        outline = network.outline(depths[:, -1])
        opinions = network(network.summary(depths, outline)).opinions
    assert opinions.mean(1).argmax(1).tolist() == [0, 1]
    check_outlines(outline)


def glances(props):
    return torch.nn.functional.interpolate(props.album[:2].permute(0, 3, 1, 2) / 255, (140, 140))


def check_outlines(logits):
    lesion = disc(40, 40)
    assert (logits[:, lesion].mean(1) > logits[:, ~lesion].mean(1) + 1).all()


@pytest.fixture
def trunk(tiny_starter):
    return FrozenTrunk(bundled_weights(), "float32")


def test_the_outline_is_learnt_on_a_frozen_trunk(props, lesson, trunk, monkeypatch):
    for name, value in {"GLANCES": 32, "CLOSE_LOOKS": 8, "STEPS": 100}.items():
        monkeypatch.setattr(outlining, name, value)
    outlining.learn_outlines(trunk, Studio(props, lesson, CPU))
    check_outlines(trunk.network.outline(trunk.network.trunk(glances(props))[:, -1]))


def test_a_bank_teaches_the_tail_from_the_lessons_photos_alone(props, lesson, trunk, tmp_path):
    studio, rng = Studio(props, lesson, CPU), np.random.default_rng(0)
    close, glance = (trunk.varied_views(studio, 48, kind, rng) for kind in (False, True))
    seen, unseen = lesson.take(np.arange(2, 8)), close[close["pages"] < 2]
    for records in (close, glance):
        records["tokens"][records["pages"] < 2] = np.nan  # One such view would ruin every weight.
    network = starting_network("skin", CLASSES, 0)
    batches = BankedViews(seen, close, glance)
    Trainer(network, Recipe(40, 16), seen, batches).run(1, tmp_path / "checkpoint")
    weights = finished(network, batches, CLASSES)
    usable = unseen[unseen["verdicts"] == USABLE]
    called = network_of(weights)(summary_of(usable)).opinions.mean(1).argmax(1)
    assert (called.numpy() == usable["pages"] % 2).mean() > 0.75
    first = "blocks.0.attn.qkv.weight"
    np.testing.assert_allclose(weights.array(first), bundled_weights().array(first), rtol=1e-5)


def test_evening_out_changes_no_answer_and_narrows_the_channels(props, trunk):
    network, block, peaks = trunk.network, trunk.network.blocks[0], []
    block.mlp.fc1.register_forward_pre_hook(lambda _, x: peaks.append(x[0].abs().amax((0, 1))))
    with torch.no_grad():
        block.norm2.weight[0] = 50
        before = network.trunk(glances(props))
        even_out(network.blocks, lambda: network.trunk(glances(props)))
        torch.testing.assert_close(network.trunk(glances(props)), before, atol=1e-5, rtol=1e-4)
    assert peaks[-1].max() / peaks[-1].median() < peaks[0].max() / peaks[0].median() / 2


@pytest.mark.usefixtures("tiny_starter")
def test_an_interrupted_training_ends_as_an_unbroken_one(props, lesson, tmp_path, monkeypatch):
    def trained(checkpoint):
        network = starting_network("skin", CLASSES, 0)
        batches = FreshViews(network, Studio(props, lesson, CPU))
        Trainer(network, Recipe(2, 4), lesson, batches).run(2, tmp_path / checkpoint)
        return network.state_dict()

    def save_and_stop(*given, save=checkpoints.save):
        save(*given)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "save", save_and_stop)
        with pytest.raises(KeyboardInterrupt):
            trained("broken")
    torch.testing.assert_close(trained("broken"), trained("whole"), rtol=0, atol=0)


def test_a_mosaic_gives_the_tokens_of_its_squares_in_their_places(trunk):
    """The oracle embeds the whole close look, and then picks the tokens that the mosaic kept."""
    network, pictures = trunk.network, torch.rand(2, 3, 196, 196)
    numbers = torch.arange(196.0).reshape(1, 1, 14, 14).expand(2, -1, -1, -1)
    outlines = numbers.repeat_interleave(14, 2).repeat_interleave(14, 3) / 196
    mosaics = mosaics_of(pictures, outlines, network.positions["196"])
    kept = (196 * mosaics.outlines[:, 0, ::14, ::14]).round().long().flatten(1)
    assert [len(set(row.tolist())) for row in kept] == [100, 100]
    entering = []
    network.blocks[0].register_forward_pre_hook(lambda _, x: entering.append(x[0][:, 1:]))
    network.trunk(pictures)
    network.trunk(mosaics.pictures, mosaics.positions)
    whole, packed = entering
    torch.testing.assert_close(packed, whole.take_along_dim(kept[..., None], 1))


def test_the_public_start_answers_as_the_public_network_does():
    pictures = torch.rand(1, 3, 140, 140)
    public = LesionNetwork(load_pretrained(PUBLIC_START), 2).eval()
    start = starting_network(PUBLIC_START, CLASSES, 0).eval()
    assert not torch.equal(start.blocks[0].attn.qkv.weight, public.blocks[0].attn.qkv.weight)
    torch.testing.assert_close(start.trunk(pictures), public.trunk(pictures), atol=1e-3, rtol=1e-3)
