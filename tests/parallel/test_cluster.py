"""A real scheduler and two worker processes, on loopback."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.linear_model import LogisticRegression

import cutis
from cutis.features.photos.encoder import Encoder
from cutis.features.tiles.extractor import TissueTiles
from cutis.learn.kernel_head.head import KernelHead
from cutis.parallel import dask_backend
from cutis.parallel.cluster import anywhere, on_cluster
from cutis.storage.cache import cache_section

LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard": False},
}


class Cluster:
    """Its workers have their own working folder and cache, and nothing restarts them."""

    def __init__(self, scheduler, folder):
        self.address, self.folder, self.workers = scheduler.scheduler_address, folder, []

    def fill(self):
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        command = [sys.executable, "-m", "distributed.cli.dask_worker", self.address]
        command += ["--host", "127.0.0.1", "--nthreads", "2", "--no-nanny", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        own = os.environ | {"CUTIS_CACHE": str(self.folder / "cache"), "OMP_NUM_THREADS": "1"}
        while len(self.workers) < 2:
            self.workers.append(
                subprocess.Popen(command, cwd=self.folder, env=own, stderr=subprocess.DEVNULL)
            )
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with LocalCluster(n_workers=0, **LOOPBACK) as scheduler:
        cluster = Cluster(scheduler, tmp_path_factory.mktemp("workers"))
        yield cluster
        for worker in cluster.workers:
            worker.kill()
            worker.wait()


@pytest.fixture
def cluster(started):
    started.fill()
    return started


@pytest.fixture
def tiny(tiny_encoder):
    return {"encoder": str(tiny_encoder), "settings": {"side": 32}}


@pytest.fixture
def forget(tmp_path):
    """Leaves the converted networks, which take long to make."""
    return lambda: cache_section("features").rename(tmp_path / str(time.monotonic_ns()))


def never_here(monkeypatch, kind, name):
    monkeypatch.setattr(kind, name, lambda *_: pytest.fail(f"{name} ran on the client"))


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found, expected, check_exact=False, rtol=0, atol=1e-5)


def test_screening_equals_the_local_run(cluster, lesions, tiny, forget, monkeypatch, cli, tmp_path):
    local = cutis.evaluate(lesions, folds=3, out=tmp_path / "local", **tiny)
    forget()
    never_here(monkeypatch, Encoder, "__call__")
    never_here(monkeypatch, KernelHead, "_fit_scaling")
    monkeypatch.chdir(lesions.parent)
    options = ["--encoder", tiny["encoder"], "--set", "side=32", "--scheduler", cluster.address]
    done = cli("evaluate", lesions.name, "--folds", 3, "--out", tmp_path / "run", *options)
    assert done.status == 0, done.stderr
    assert_same(*(pd.read_csv(tmp_path / run / "predictions.csv") for run in ("run", "local")))
    assert cluster.address not in (tmp_path / "run" / "run.json").read_text()
    assert cutis.rerun(local, scheduler=cluster.address).matches
    assert not (cluster.folder / "cache").exists()


def test_annotation_and_scoring_equal_the_local_ones(cluster, biopsies, tiny, forget, monkeypatch):
    local, model = cutis.evaluate(biopsies, folds=2, **tiny), cutis.train(biopsies, **tiny)
    inputs = [biopsies, "absent.png"]
    terms = model.annotate(inputs)
    forget()
    never_here(monkeypatch, TissueTiles, "of_source")
    there = cutis.evaluate(biopsies, folds=2, scheduler=cluster.address, **tiny)
    assert_same(there.predictions, local.predictions)
    assert len(there.examples) == len(local.examples) > 0
    assert_same(model.annotate(inputs, scheduler=cluster.address), terms)


def test_heat_maps_are_found_once_and_by_the_workers(cluster, lesions, tiny, monkeypatch, tmp_path):
    model, photos = cutis.train(lesions, **tiny), sorted((lesions.parent / "images").iterdir())
    inputs = [*photos[:3], "absent.png"]
    local = model.screen(inputs, explain=tmp_path / "local")
    cache_section("features").rename(tmp_path / "earlier")
    never_here(monkeypatch, Encoder, "with_cells")
    assert_same(model.screen(inputs, explain=tmp_path / "there", scheduler=cluster.address), local)
    assert not list(cache_section("features").rglob("*.zip"))
    pages = [{f.name for f in (tmp_path / name).rglob("*")} for name in ("local", "there")]
    assert pages[0] == pages[1]


def test_a_users_own_learner_travels(cluster, lesions):
    own = {"extractor": lambda p: np.mean(p, axis=(0, 1)), "learner": LogisticRegression()}
    there = cutis.evaluate(lesions, folds=2, scheduler=cluster.address, **own)
    assert_same(there.predictions, cutis.evaluate(lesions, folds=2, **own).predictions)


def test_a_killed_worker_loses_nothing(cluster, lesions, tiny, tmp_path):
    died = tmp_path / "died"

    class Dying(KernelHead):
        def fit(self, *arguments):
            try:
                died.touch(exist_ok=False)
            except FileExistsError:
                return super().fit(*arguments)
            return os.kill(os.getpid(), signal.SIGKILL)

    there = cutis.evaluate(lesions, learner=Dying(), scheduler=cluster.address, **tiny)
    local = cutis.evaluate(lesions, **tiny)
    assert sorted(worker.poll() or 0 for worker in cluster.workers) == [-signal.SIGKILL, 0]
    assert_same(*(run.predictions.drop(columns="method") for run in (there, local)))


def test_work_is_shared_and_keeps_its_order_when_a_worker_dies(cluster):
    with on_cluster(cluster.address):
        results = anywhere(lambda k: (k, os.getpid()), range(2000))
        first = [next(results) for _ in range(500)]
        cluster.workers[0].kill()
        numbers, processes = zip(*first, *results, strict=True)
    assert list(numbers) == list(range(2000))
    assert set(processes) == {worker.pid for worker in cluster.workers}
    cluster.workers[0].wait()


def test_files_that_a_worker_cannot_see_are_refused_not_skipped(cluster, lesions):
    with lesions.open() as table, on_cluster(cluster.address):
        mine = Path(f"/proc/self/task/{threading.get_native_id()}/fd/{table.fileno()}")
        if not mine.exists():
            pytest.skip("needs /proc, for a path that only this process has")
        with pytest.raises(cutis.CutisError, match=r"a worker cannot see .*same path"):
            list(anywhere(Path.exists, [mine]))


def test_a_file_that_nobody_can_open_is_left_for_the_work_to_report(cluster):
    with on_cluster(cluster.address):
        assert list(anywhere(os.path.exists, [Path("x" * 300)])) == [False]


def test_a_worker_with_other_libraries_is_refused(cluster, lesions, monkeypatch):
    releases = dask_backend._releases() | {"pillow": "1.0"}
    monkeypatch.setattr(dask_backend, "_releases", lambda: releases)
    with pytest.raises(cutis.CutisError, match=r"a worker has pillow .* this machine 1\.0"):
        cutis.audit(lesions, scheduler=cluster.address)


def test_a_scheduler_that_stops_or_is_absent_is_named(cli, lesions, monkeypatch):
    monkeypatch.setattr(dask_backend, "SECONDS_TO_CONNECT", 1)
    with LocalCluster(n_workers=0, **LOOPBACK) as scheduler:
        address = scheduler.scheduler_address
        with on_cluster(address):
            threading.Timer(0.2, scheduler.close).start()
            with pytest.raises(cutis.CutisError, match="scheduler was lost"):
                list(anywhere(abs, [1]))
    done = cli("audit", lesions, "--scheduler", address)
    assert (done.status, "no Dask scheduler answers" in done.stderr) == (2, True)
