import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance
from scipy.ndimage import gaussian_filter

from cutis.data.duplicates import search
from cutis.data.duplicates.alignment import agreeing_spots
from cutis.data.duplicates.fingerprints import LENGTH, SIDE, SIDE_NEEDED, VERSION, fingerprint
from cutis.data.duplicates.search import find_duplicates, find_repeats
from cutis.data.groups import connect
from cutis.data.images.reading import read_image


def lesion(seed):
    """The same dark blob in the same vignette; only the faint texture differs."""
    y, x = np.mgrid[-1:1:225j, -1:1:300j]
    texture = gaussian_filter(np.random.default_rng(seed).normal(0, 50, x.shape), 3)
    grey = (190 - 110 * np.exp(-((x**2 + y**2) ** 2) * 20) + texture) * (x**2 + y**2 < 1)
    return Image.fromarray((grey[..., None] * [1, 0.8, 0.7]).astype(np.uint8))


def saved(picture, kind):
    buffer = io.BytesIO()
    picture.save(buffer, kind, quality=60)
    return Image.open(buffer).convert("RGB")


CHANGES = {
    "squeezed": lambda p: p.resize((224, 224)),
    "jpeg": lambda p: saved(p, "JPEG"),
    "webp": lambda p: saved(p, "WEBP"),
    "tilted": lambda p: p.rotate(4, Image.Resampling.BILINEAR),
    "cropped": lambda p: p.crop((30, 0, 300, 205)),
    "darker": lambda p: ImageEnhance.Brightness(p).enhance(0.7),
    **{turn.name: lambda p, turn=turn: p.transpose(turn) for turn in Image.Transpose},
}


@pytest.fixture(scope="module")
def prints():
    return np.array([fingerprint(lesion(seed)) for seed in range(40)])


@pytest.mark.parametrize("change", CHANGES)
def test_a_copy_matches_its_original_and_no_other(prints, change):
    found = find_repeats([fingerprint(CHANGES[change](lesion(k))) for k in (7, 3, 99)], prints)
    assert (found.rows.tolist(), found.others.tolist()) == ([0, 1], [7, 3])


def test_a_spot_lies_on_its_blob():
    y, x = np.mgrid[:SIDE, :SIDE]
    blob = 200 - 100 * np.exp(-((x - 40.3) ** 2 + (y - 70.6) ** 2) / 8)
    spot = fingerprint(Image.fromarray(blob.round().astype(np.uint8)).convert("RGB"))[:2]
    assert spot / 255 * SIDE - 0.5 == pytest.approx([40.3, 70.6], abs=0.3)


def test_the_format_that_model_files_keep_is_unchanged():
    stored = np.frombuffer(bytes.fromhex(FIRST_SPOTS), dtype=np.uint8)
    assert (VERSION, LENGTH) == (1, 256)
    assert np.unpackbits(fingerprint(lesion(0))[: len(stored)] ^ stored).sum() <= 3


FIRST_SPOTS = "6265fda0b569214a6c7a5ff432152941837f637d01168dc66993eff9740221aa8c800c5edf626338"


def test_pictures_without_detail_match_nothing():
    pictures = [
        Image.new("RGB", (side, side), colour) for side in (1, 300) for colour in (0, "pink")
    ]
    pictures += [Image.linear_gradient("L").convert("RGB").resize((n, n)) for n in (256, 300)]
    for colour in ("pink", "tan"):
        pictures.append(Image.new("RGB", (300, 300)))
        ImageDraw.Draw(pictures[-1]).ellipse((30, 30, 270, 270), colour)
    assert not len(find_duplicates(map(fingerprint, pictures)).rows)


def test_copies_name_earlier_rows(prints, monkeypatch):
    monkeypatch.setattr(search, "QUERIES_AT_ONCE", 7)
    found = find_duplicates(prints[[*range(40), 39, 0, 17, 17]])
    pairs = list(zip(found.rows, found.others, strict=True))
    assert pairs == [(40, 39), (41, 0), (42, 17), (43, 17)]


def test_the_search_finds_what_aligning_every_pair_does(prints):
    changed = [(k, change) for k in range(5) for change in CHANGES.values()]
    queries = np.array([fingerprint(change(lesion(k))) for k, change in changed])
    turned = [
        [fingerprint(lesion(k).transpose(turn)) for turn in Image.Transpose] + [prints[k]]
        for k in range(10)
    ]
    scratch = np.empty((32, 5))
    expected = [
        (row, other)
        for row, query in enumerate(queries.view("<i8"))
        for other, views in enumerate(np.array(turned).view("<i8"))
        if max(agreeing_spots(query, view, 10, scratch) for view in views) >= 10
    ]
    assert len(expected) == len(queries)
    assert list(zip(*find_repeats(queries, prints[:10]), strict=True)) == expected


def test_many_copies_are_joined_by_few_pairs(prints):
    found = find_duplicates(prints[[0] * 500])
    assert len(found.rows) <= 500 * search.MOST_MATCHES
    assert not connect([{row, *found.others[found.rows == row]} for row in range(500)]).any()


def test_nothing_to_search(prints):
    for found in (find_duplicates([]), find_repeats(prints, []), find_repeats([], prints)):
        assert len(found.rows) == 0


def test_real_copies_are_found_and_tiles_stay_apart(real_data):
    photos = sorted((real_data / "ham10000" / "images").iterdir())[:200]
    originals = [fingerprint(read_image(path, SIDE_NEEDED)) for path in photos]
    changes = list(CHANGES.values())[:7]
    copies = [changes[k % 7](read_image(path, 225)) for k, path in enumerate(photos)]
    found = find_repeats(map(fingerprint, copies), originals)
    assert np.mean(np.isin(range(200), found.rows[found.rows == found.others])) >= 0.98
    tiles = sorted((real_data / "consep" / "images").iterdir())
    assert not len(find_duplicates(fingerprint(read_image(path)) for path in tiles).rows)
