import errno
import os
import pickle
import shutil
import stat
import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from cutis.data.images.reading import content_digest
from cutis.errors import CutisError
from cutis.features import feature_cache
from cutis.features.extraction import CachedExtractor, FeatureList
from cutis.features.extractor import Extractor
from cutis.storage import cache
from cutis.storage.cache import cache_folder, cache_sizes, clear_cache

calls = []


@dataclass(frozen=True)
class MeanColour(Extractor, kind="MeanColour"):
    gain: float = 1.0

    def __call__(self, picture):
        calls.append(picture)
        return self.gain * np.asarray(picture).mean(axis=(0, 1))


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CUTIS_CACHE", str(tmp_path / "cache"))
    calls.clear()


@pytest.fixture
def photos(lesions):
    return sorted((lesions.parent / "images").iterdir())[:6]


def test_the_key_is_content_and_settings(photos, tmp_path):
    first = CachedExtractor(MeanColour())(photos[0])
    copy = shutil.copy(photos[0], tmp_path / "other name.jpg")
    np.testing.assert_array_equal(CachedExtractor(MeanColour())(copy), first)
    assert len(calls) == 1
    np.testing.assert_array_equal(CachedExtractor(MeanColour(2.0))(copy), 2 * first)
    shutil.copy(photos[3], copy)
    assert not np.array_equal(CachedExtractor(MeanColour())(copy), first)


def test_any_damage_to_an_entry_is_noticed(photos):
    extract = CachedExtractor(MeanColour())
    right = extract(photos[0])
    (entry,) = cache_folder().rglob("*.zip")
    whole = entry.read_bytes()
    for position in range(0, len(whole), 7):
        flipped = whole[:position] + bytes([whole[position] ^ 16]) + whole[position + 1 :]
        for damaged in (flipped, whole[:position]):
            entry.write_bytes(damaged)
            np.testing.assert_array_equal(extract(photos[0]), right)


def test_an_interrupted_run_resumes_and_streams(photos, monkeypatch):
    digests = [content_digest(photo) for photo in photos]
    started = list(FeatureList(MeanColour(), photos[:4], digests[:4]))
    monkeypatch.setattr(feature_cache, "HELD_BYTES", 0)
    features = FeatureList(MeanColour(), photos, digests)
    np.testing.assert_array_equal([features[row] for row in range(4)], started)
    assert len(calls) == 6


def test_vectors_beyond_memory_are_read_from_the_cache_once(photos, monkeypatch):
    monkeypatch.setattr(feature_cache, "HELD_BYTES", 50)
    features = FeatureList(MeanColour(), photos, [content_digest(photo) for photo in photos])
    expected = list(pickle.loads(pickle.dumps(features)))
    clear_cache()
    np.testing.assert_array_equal(
        [features[row] for row in (5, 0, 3)], np.take(expected, (5, 0, 3), 0)
    )
    assert len(calls) == 6


def test_only_the_owner_reads_the_cache_and_clearing_spares_other_files(photos):
    CachedExtractor(MeanColour())(photos[0])
    assert stat.S_IMODE(cache_folder().stat().st_mode) == 0o700
    assert cache_sizes()["features"] > 0
    (cache_folder() / "notes.txt").write_text("mine")
    clear_cache()
    assert sorted(path.name for path in cache_folder().rglob("*")) == ["features", "notes.txt"]


def test_the_limit_removes_the_oldest_but_spares_the_current_run(photos, monkeypatch):
    for photo in photos[:3]:
        CachedExtractor(MeanColour())(photo)
    old = sorted(cache_folder().rglob("*.zip"))
    for age, entry in enumerate(old):
        os.utime(entry, (1000 - age, 1000 - age))
    monkeypatch.setenv("CUTIS_CACHE_GB", f"{2.5 * old[0].stat().st_size / 1e9:.12f}")
    extract = CachedExtractor(MeanColour())
    extract(photos[3])
    assert [entry.exists() for entry in old] == [True, False, False]
    for photo in photos[4:]:
        extract(photo)
    assert len(list(cache_folder().rglob("*.zip"))) == 3


def test_a_users_own_features_and_weights_folders_survive(photos, monkeypatch):
    own = [cache_folder() / name for name in ("features/mine/a.npy", "weights/best.pt")]
    for path in own:
        path.parent.mkdir(parents=True)
        path.write_text("mine")
        os.utime(path, (1000, 1000))
    monkeypatch.setenv("CUTIS_CACHE_GB", "0")
    CachedExtractor(MeanColour())(photos[0])
    clear_cache()
    assert sorted(cache_folder().rglob("*.*")) == own


def test_a_full_disk_names_the_cache_and_leaves_no_entry(photos, monkeypatch):
    def fill(path, *_):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(cache, "write_archive", fill)
    with pytest.raises(CutisError, match=r"cache in .*No space.*CUTIS_CACHE"):
        CachedExtractor(MeanColour())(photos[0])
    assert not list(cache_folder().rglob("*.*"))


def test_the_limit_spares_another_machines_mark(monkeypatch):
    mark = cache.cache_section("features") / f".{'0' * 32}.part"
    mark.touch()
    cache.keep(mark.with_name(cache.settings_key("newer")), np.zeros(9))
    monkeypatch.setenv("CUTIS_CACHE_GB", "0")
    cache.trim_cache(spare_since=float("inf"))
    assert list(mark.parent.iterdir()) == [mark]


def test_a_file_that_windows_holds_open_is_neither_trimmed_nor_replaced(monkeypatch):
    held, free = (cache.cache_section("features") / cache.settings_key(k) for k in range(2))
    for entry in (held, free):
        cache.keep(entry, np.zeros(9))

    def denied(act):
        def attempt(*paths, **options):
            if held in map(Path, paths):
                raise PermissionError(errno.EACCES, "in use", paths[0], None, *paths[1:])
            return act(*paths, **options)

        return attempt

    for name in ("unlink", "replace"):
        monkeypatch.setattr(Path, name, denied(getattr(Path, name)))
    monkeypatch.setenv("CUTIS_CACHE_GB", "0")
    assert cache.keep(held, np.zeros(9)) == 0
    cache.trim_cache(spare_since=float("inf"))
    assert list(held.parent.iterdir()) == [held]


def test_a_refused_image_ends_the_work_on_the_others(photos):
    digests = ["0" * 64, *map(content_digest, photos[1:])]
    threads = threading.active_count()
    with pytest.raises(CutisError) as kept:
        FeatureList(MeanColour(), photos, digests)
    assert threading.active_count() <= threads
    assert "changed during this run" in str(kept.value)
