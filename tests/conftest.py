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
def lesions(tmp_path_factory):
    """The table of 24 patients with two photos each, 8 with melanoma. Shared: do not change it."""
    return write_lesions(tmp_path_factory.mktemp("data") / "lesions", patients=24)


@pytest.fixture(scope="session")
def biopsies(tmp_path_factory):
    """The table of 12 patients with two sections and a report each. Shared: do not change it."""
    return write_biopsies(tmp_path_factory.mktemp("data") / "biopsies", patients=12)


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
