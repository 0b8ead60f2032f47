"""A quadratic method refuses too much data before any image is read."""

import pytest

import cutis
from cutis.errors import CutisError
from cutis.learn import mibiopsy
from cutis.methods import METHODS, build_pipelines
from cutis.model import preparation

ROWS = 2500
SIFT = ("mimlsvm-sift", {"variant": "zhou-zhang"})


@pytest.fixture(scope="module")
def archives(tmp_path_factory):
    """Tables of either job, with no images."""
    folder, datasets = tmp_path_factory.mktemp("archives"), {}
    for column, values in {"diagnosis": ("nevus", "melanoma"), "terms": ("a", "b")}.items():
        rows = "".join(f"{k}.jpg,{values[k % 2]}\n" for k in range(ROWS))
        (folder / f"{column}.csv").write_text(f"image,{column}\n{rows}")
        dataset = cutis.load_dataset(folder / f"{column}.csv")
        datasets[dataset.job.name] = dataset
    return datasets


@pytest.mark.parametrize(
    ("method", "settings", "limit"),
    [
        *((name, {}, 10_000) for name in ("wavelet-bow", "bossanova", "bag-of-features")),
        *((name, {}, 10_000) for name in ("mimlsvm", "mimlsvm-sift", "dd-svm")),
        ("mimlsvm", {"variant": "zhou-zhang"}, 10_000),
        ("mimlsvm", {"variant": "zhou-zhang", "regions": 50}, 250_000 // 50),
        (*SIFT, 250_000 // 256),
        ("mibiopsy", {"variant": "citation-knn"}, 250_000 // 11),
    ],
)
def test_the_limit_counts_images_and_their_instances(archives, method, settings, limit):
    job = METHODS[method].job.name
    (pipeline,) = build_pipelines([method], archives[job], settings, seed=0)
    pipeline.check_size(limit)
    instead = "encoder" if job == "screening" else "deep-miml"
    with pytest.raises(CutisError, match=f"{method} takes at most {limit:,} .* Use {instead}"):
        pipeline.check_size(limit + 1)


@pytest.mark.parametrize("method", ["sparse-miml", "mibiopsy"])
def test_a_linear_method_has_no_limit(archives, method):
    assert build_pipelines([method], archives["annotation"], {}, seed=0)[0].limit is None


@pytest.mark.parametrize(("verb", "count"), [(cutis.train, "2,500"), (cutis.evaluate, "2,000")])
def test_no_image_is_read_beyond_the_limit(archives, monkeypatch, verb, count):
    monkeypatch.delattr(preparation, "survey")
    with pytest.raises(CutisError, match=f"at most 976 .* not {count}"):
        verb(archives["annotation"], SIFT[0], settings=SIFT[1])


def test_only_the_training_part_counts(archives):
    with pytest.raises(CutisError, match="cannot be read"):
        cutis.evaluate(archives["annotation"], SIFT[0], settings=SIFT[1], train_fraction=0.3)


def test_ready_bags_count_their_own_instances(tmp_path, monkeypatch):
    monkeypatch.setattr(mibiopsy, "MOST_INSTANCES", 20)
    header = "@relation r\n@attribute id {%s}\n@attribute bag relational\n@attribute x numeric\n"
    bags = "".join(f'{k},"{k}\\n{k + 1}",{k % 2}\n' for k in range(12))
    text = header % ",".join(map(str, range(12))) + "@end bag\n@attribute a {0,1}\n@data\n" + bags
    (tmp_path / "bags.arff").write_text(text)
    with pytest.raises(CutisError, match=r"at most 10 .* not 12.* Use sparse-miml"):
        cutis.train(tmp_path / "bags.arff", "mibiopsy", settings={"variant": "citation-knn"})


@pytest.mark.parametrize(
    ("method", "setting"),
    [
        ("sparse-miml", "learners"),
        ("mibiopsy", "landmarks"),
        ("bag-of-features", "codebook_size"),
        ("mimlsvm", "medoid_share"),
        ("dd-svm", "starts"),
    ],
)
def test_a_bad_setting_is_refused_as_early(archives, method, setting):
    with pytest.raises(CutisError, match=f"{setting} is 0"):
        cutis.train(archives["annotation"], method, settings={setting: 0})
