import contextlib
import multiprocessing
import os
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from cutis.cli import main
from cutis.data.synthetic_biopsies import write_biopsies
from cutis.data.synthetic_lesions import write_lesions
from cutis.progress import log


@pytest.fixture(scope="session", autouse=True)
def own_folders(tmp_path_factory):
    """No test reads or writes the user's cache or data directory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUTIS_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session", autouse=True)
def empty_working_folder(tmp_path_factory):
    """A data frame's images are looked for under the working folder, so it must hold none."""
    with contextlib.chdir(tmp_path_factory.mktemp("working")):
        yield


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("CUTIS_TEST_DATA"):
        pytest.skip("CUTIS_TEST_DATA does not name the folder of real data")
    return Path(os.environ["CUTIS_TEST_DATA"])


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The folder of a random vision transformer with 8 px patches. Use it with side=32 or 64."""
    import timm
    import torch
    from timm.models import save_for_hf

    shape = {"img_size": 32, "patch_size": 8, "embed_dim": 32, "depth": 3, "num_heads": 2}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = timm.create_model("vit_tiny_patch16_224", num_classes=0, **shape)
    folder = tmp_path_factory.mktemp("tiny-encoder")
    save_for_hf(network, folder, model_args=shape, safe_serialization=True)
    return folder


@pytest.fixture(scope="session")
def tiny_starter_file(tmp_path_factory):
    """A starter model on a random lesion network that is 32 wide and three blocks deep."""
    import numpy as np
    import timm
    import torch

    import cutis
    from cutis.data.duplicates.fingerprints import LENGTH, VERSION
    from cutis.data.duplicates.training_images import Seen
    from cutis.features.lesion_network.looks import LesionLooks
    from cutis.features.lesion_network.network import LesionNetwork, weights_of
    from cutis.model.card import ModelCard
    from cutis.model.triage import Triage
    from cutis.starter.assembling import SIZE_ALONE, plain_heads
    from cutis.starter.sources import CLASSES, LABELS

    @timm.models.register_model
    def vit_cutis_test(pretrained=False, **settings):
        shape = {"embed_dim": 32, "depth": 3, "num_heads": 2}
        network = timm.create_model("vit_small_patch14_dinov2", **shape, **settings)
        network.pretrained_cfg = network.pretrained_cfg | {"architecture": "vit_cutis_test"}
        return network

    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = LesionNetwork(timm.create_model("vit_cutis_test", img_size=196), len(CLASSES))
        for head in (network.diagnosis_head, network.photo_head):
            torch.nn.init.normal_(head.weight, std=0.1)
    weights, folder = weights_of(network, CLASSES), tmp_path_factory.mktemp("tiny-starter")
    seen = Seen(np.zeros(1, np.uint64), np.zeros((1, LENGTH), np.uint8), VERSION)
    card = ModelCard(LABELS, "default", 1, 1, np.array([0.2, 0.4]), seen, cutis.__version__, [])
    thresholds = np.array([[0.999, 0.999], [0.001, 0.001]])
    triage = Triage(SIZE_ALONE, np.full(2, np.nan), modality_thresholds=thresholds)
    looks = LesionLooks.of(weights, "float32")
    cutis.Model("encoder", looks, plain_heads(weights), card, triage=triage).save(
        folder / "s.cutis"
    )
    return folder / "s.cutis"


@pytest.fixture
def tiny_starter(tiny_starter_file, monkeypatch):
    """That model, which is also what `skin` means during the test."""
    import cutis
    from cutis.features.networks import skin

    monkeypatch.setattr(skin, "STARTER", tiny_starter_file)
    skin.bundled_weights.cache_clear()
    yield cutis.load_model(tiny_starter_file)
    skin.bundled_weights.cache_clear()


@pytest.fixture(scope="session")
def lesions(tmp_path_factory):
    """The table of 24 patients with two photos each, 8 with melanoma. Shared: do not change it."""
    return write_lesions(tmp_path_factory.mktemp("data") / "lesions", patients=24)


@pytest.fixture(scope="session")
def biopsies(tmp_path_factory):
    """The table of 12 patients with two sections and a report each. Shared: do not change it."""
    return write_biopsies(tmp_path_factory.mktemp("data") / "biopsies", patients=12)


@pytest.fixture(scope="session")
def write_features():
    """`write_features(path, features, coords, **attributes)` writes TRIDENT's layout.

    By default the patches have 256 px, and lie in rows of four. With no attributes it is CLAM's.
    """
    import h5py
    import numpy as np

    def write(path, features, coords=None, encoder=None, **attributes):
        if coords is None:
            coords = 256 * np.column_stack(np.divmod(np.arange(len(features)), 4)[::-1])
        with h5py.File(path, "w") as file:
            for name, array in (("features", np.asarray(features)), ("coords", np.asarray(coords))):
                rest = array.shape[1:]
                file.create_dataset(name, data=array, chunks=(1, *rest), maxshape=(None, *rest))
            file["coords"].attrs.update(attributes)
            file["features"].attrs.update({"encoder": encoder} if encoder else {})
        return path

    return write


@pytest.fixture(scope="session")
def encoded_slides(tmp_path_factory, write_features):
    """The table of 30 slides of 16 patches. Patch `row % 16` shows the term. Do not change it."""
    import numpy as np
    import pandas as pd

    folder, rng = tmp_path_factory.mktemp("encoded"), np.random.default_rng(0)
    terms, diagnoses = ("sclerosis", "bodies", "nests"), ("morphea", "molluscum", "nevus")
    for row in range(30):
        features = rng.normal(size=(16, 12)).astype(np.float32)
        features[row % 16, 4 * (row % 3) :][:4] += 8
        write_features(folder / f"s{row}.h5", features, encoder="uni_v1", target_magnification=20)
    rows = [(f"s{row}.h5", f"P{row}", terms[row % 3], diagnoses[row % 3]) for row in range(30)]
    table = pd.DataFrame(rows, columns=["image", "patient_id", "terms", "diagnosis"])
    table.to_csv(folder / "labels.csv", index=False)
    return folder / "labels.csv"


class Finished(NamedTuple):
    status: int
    stdout: str
    stderr: str


CHILD = """
import os, sys
os.environ.update(environment)
sys.stdout, sys.stderr = (open(path, "w", buffering=1) for path in streams)

def command(*arguments):
    from cutis.cli import main
    sys.argv = ["cutis", *map(str, arguments)]
    main()
"""


@pytest.fixture(scope="session")
def child(tmp_path_factory):
    """`child(code, name=value)` runs in a process of its own, where `command(...)` is cutis."""
    processes = multiprocessing.get_context("forkserver")
    imported_once = ["cli", "runs.evaluating", "features.wavelets", "learn.wavelet_bow"]
    processes.set_forkserver_preload(["sklearn.cluster", *(f"cutis.{m}" for m in imported_once)])

    def run(code, **names):
        folder = tmp_path_factory.mktemp("child")
        streams = [folder / "stdout", folder / "stderr"]
        names |= {"environment": dict(os.environ), "streams": streams}
        process = processes.Process(target=exec, args=(CHILD + code, names))
        process.start()
        process.join()
        return Finished(process.exitcode, *(path.read_text() for path in streams))

    return run


@pytest.fixture
def cli(capsys, monkeypatch):
    """`cli("screen", photo, "--model", model)` runs the command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        with monkeypatch.context() as patch:
            patch.setattr(sys, "argv", ["cutis", *map(str, arguments)])
            for name in ("handlers", "propagate"):  # `main` sets them; other tests use caplog.
                patch.setattr(log, name, getattr(log, name))
            level = log.level
            with pytest.raises(SystemExit) as stop:
                main()
            log.setLevel(level)
        return Finished(stop.value.code or 0, *capsys.readouterr())

    return run
