"""Kills, full disks, damage and shared caches give no wrong result and destroy nothing."""

import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import cutis
from cutis.data.bags import TokenViews
from cutis.data.synthetic_lesions import write_lesions
from cutis.features.networks import weights
from cutis.learn.finetune.learner import Finetune
from cutis.runs.folder import write_run
from cutis.storage import atomic
from cutis.storage.atomic import scratch_beside
from cutis.storage.cache import cache_folder, cache_section, clear_cache, settings_key

STORED = Path(__file__).parents[1] / "stored" / "format-1"
KILLED = -signal.SIGKILL
HOOK = """
import itertools, signal

def before(step, action, under, events=("open", "os.mkdir", "os.rename", "os.remove", "os.rmdir")):
    '''Acts just before the file operation with this number, of those under a folder.'''
    steps = itertools.count()
    def hook(event, arguments):
        if event in events and str(under) in str(arguments[0]) and next(steps) == step:
            action()
    sys.addaudithook(hook)

def kill():
    os.kill(os.getpid(), signal.SIGKILL)
"""
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))\n"
OLD, NEW = ({"run.json": text, "export/manifest.csv": text} for text in ("old", "new"))


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CUTIS_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def contents(folder):
    paths = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_text("latin-1") for path in paths}


def flip(path, position):
    content = bytearray(path.read_bytes())
    content[position] ^= 0x80
    path.write_bytes(content)


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    table = write_lesions(tmp_path_factory.mktemp("data") / "few", patients=12)
    settings = ["codebook_size=8", "step=40", "costs=1", "inner_folds=2"]
    options = ["--method=wavelet-bow", *(f"--set={setting}" for setting in settings)]
    return ["train", table, *options, "--force", "--out"]


@pytest.fixture(scope="module")
def undisturbed(child, training, tmp_path_factory):
    """The scores of the model that `training` gives."""
    folder = tmp_path_factory.mktemp("undisturbed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUTIS_CACHE", str(folder / "cache"))
        done = child("command(*arguments)", arguments=[*training, folder / "m.cutis"])
        assert done.status == 0, done.stderr
        return scores(folder / "m.cutis")


def scores(model):
    results = cutis.load_model(model).without_cache().screen(STORED / "synthetic-lesion.png")
    return results.filter(like="p_").iloc[0].to_dict()


def test_training_killed_at_each_stage_spares_the_old_model_and_resumes(
    child, training, undisturbed, out
):
    model = Path(shutil.copy(STORED / "encoder.cutis", out / "m.cutis"))
    earlier = model.read_bytes()
    for step, under, event in [
        (5, cache_folder(), "open"),
        (3, cache_folder(), "os.rename"),
        (0, out, "os.rename"),
    ]:
        code = HOOK + "before(step, kill, under, [event]); command(*arguments)"
        done = child(code, step=step, under=under, event=event, arguments=[*training, model])
        assert (done.status, model.read_bytes()) == (KILLED, earlier)
    assert child("command(*arguments)", arguments=[*training, model]).status == 0
    assert scores(model) == undisturbed
    assert not [*out.glob(".*"), *cache_folder().rglob(".*")]


def test_a_kill_at_any_step_of_saving_leaves_the_old_model_and_no_readable_copy(child, out):
    model = Path(shutil.copy(STORED / "encoder.cutis", out / "m.cutis"))
    model.chmod(0o600)
    code = HOOK + "import cutis; new = cutis.load_model(new)\n"
    code += "before(step, kill, model.parent); new.save(model, force=True)"
    methods = []
    for step in count():
        status = child(code, step=step, new=STORED / "wavelet-bow.cutis", model=model).status
        methods.append(cutis.load_model(model).method)
        assert not any(path.stat().st_mode & 0o077 for path in out.iterdir())
        if status != KILLED:
            break
    assert (methods[0], methods[-1], [*out.iterdir()]) == ("encoder", "wavelet-bow", [model])


@pytest.mark.parametrize("in_one_step", [True, False])
def test_a_kill_at_any_step_of_replacing_a_run_leaves_a_whole_run(child, out, in_one_step):
    code = HOOK + "from cutis.storage import atomic; from cutis.runs.folder import write_run\n"
    code += "" if in_one_step else "atomic._exchanged = lambda *_: False\n"
    code += "before(step, kill, run.parent); write_run(run, new)"
    run, own, set_aside = out / "run", {"notes.txt": "mine"}, 0
    write_run(run, own)
    in_one_step = in_one_step and atomic._exchanged(run, run)
    for step in count():
        write_run(run, OLD)
        status = child(code, step=step, run=run, new=NEW).status
        if not run.exists():
            (earlier,) = out.glob("run.earlier_*")
            earlier.rename(run)
            set_aside += 1
        assert contents(run) in (OLD | own, NEW | own)
        if status != KILLED:
            break
    assert (status, contents(run), set_aside) == (0, NEW | own, not in_one_step)
    assert not list(out.glob(".*"))


def test_the_scratch_of_a_live_writer_or_another_machine_stays(child, out):
    others = [scratch_beside(out / "run"), out / f".{'0' * 12}7fffffff{'0' * 12}.part"]
    for path in others:
        path.mkdir()
    child("from cutis.runs.folder import write_run; write_run(run, new)", run=out / "run", new=NEW)
    assert sorted(out.iterdir()) == sorted([*others, out / "run"])


def test_clearing_spares_a_network_that_is_being_made(child):
    network = cache_section("networks") / settings_key("network")
    with atomic.replacing(network) as scratch:
        scratch.mkdir()
        (scratch / "graph").write_text("whole")
        assert child("command('cache', '--clear')").status == 0
    assert contents(network) == {"graph": "whole"}


def test_a_full_disk_is_named_and_spares_what_was_there(child, training, undisturbed, out):
    table = training[1]
    shutil.copytree(STORED / "run", out / "run")
    shutil.copy(STORED / "encoder.cutis", out / "m.cutis")
    (out / "terms.csv").write_text("earlier")
    (out / "reports.csv").write_text("report\n" + "Hyperkeratosis.\n" * 200)
    earlier = contents(out)

    def refusal(*arguments):
        done = child(FULL_DISK + "command(*arguments)", arguments=arguments)
        assert (done.status, contents(out)) == (2, earlier), done.stderr
        return done.stderr.splitlines()[-1]

    assert "cannot write to the cache" in refusal(*training, out / "m.cutis", "--set=step=8")
    assert child("command(*arguments)", arguments=[*training, out.parent / "m.cutis"]).status == 0
    assert scores(out.parent / "m.cutis") == undisturbed
    assert refusal(*training, out / "m.cutis").endswith(f"too large: '{out / 'm.cutis'}'")
    results = ["--force", "--out", out / "terms.csv"]
    terms = ["terms", out / "reports.csv", "--page", out / "terms.html", *results]
    assert refusal(*terms).endswith(f"too large: '{out / 'terms.html'}'")
    photos = [table.parent / "images"] * 3
    screen = ["screen", *photos, "--model", out.parent / "m.cutis", *results]
    assert refusal(*screen).endswith(f"too large: '{out / 'terms.csv'}'")
    evaluate = ["evaluate", *training[1:], out / "run", "--folds", 4]
    assert "run, which stays as it was: [Errno 27] File too large" in refusal(*evaluate)


@pytest.mark.parametrize("damage", ["flipped", "zeroed", "halved"])
def test_a_damaged_survey_changes_no_finding(training, tmp_path, damage):
    folder = shutil.copytree(training[1].parent, tmp_path / "data")
    first, *_, last = sorted((folder / "images").iterdir())
    last.write_bytes(first.read_bytes() + b"\0")
    right = cutis.audit(folder)
    assert "duplicate" in set(right["kind"])
    for entry in [path for path in cache_folder().rglob("*") if path.is_file()]:
        whole = entry.read_bytes()
        damaged = {"flipped": bytes(byte ^ 1 for byte in whole), "zeroed": bytes(len(whole))}
        entry.write_bytes(damaged.get(damage, whole[: len(whole) // 2]))
    assert cutis.audit(folder).equals(right)


def test_killed_tuning_resumes_and_damage_to_its_files_is_noticed(child, tiny_encoder, caplog):
    outputs = np.random.default_rng(0).normal(size=(8, 2, 11, 32))
    lesson = [TokenViews.of(views) for views in outputs], np.eye(8)[:, :1], np.full(8, "nevus")
    recipe = Finetune(encoder=weights.pin_weights(str(tiny_encoder)), side=32, epochs=3)
    code = HOOK + "before(1, kill, 'tuning', ['os.rename']); recipe.adapt(*lesson)"
    assert child(code, recipe=recipe, lesson=lesson).status == KILLED
    (checkpoint,) = cache_folder().rglob("*.checkpoint")
    saved, result = checkpoint.read_bytes(), checkpoint.with_suffix(".zip")
    with caplog.at_level("INFO", "cutis"):
        right = recipe.adapt(*lesson).head
        checkpoint.write_bytes(saved)
        for path in (checkpoint, result):
            flip(path, path.stat().st_size // 2)
        np.testing.assert_allclose(recipe.adapt(*lesson).head, right, atol=1e-6)
    assert caplog.text.count("Resuming fine-tuning after epoch 1") == 1
    assert [*result.parent.iterdir()] == [result]


def test_a_damaged_record_of_weights_asks_for_them(tmp_path):
    (tmp_path / "own.safetensors").write_text("weights")
    pinned = weights.pin_weights(str(tmp_path / "own.safetensors"))
    (record,) = cache_folder().rglob("*.txt")
    for content in (b"\xff/weights", bytes(20), b"", b"/" + b"a" * 300):
        record.write_bytes(content)
        with pytest.raises(cutis.CutisError, match="--encoder"):
            weights.find_weights(pinned)
    clear_cache()
    assert weights.find_weights(pinned) == tmp_path / "own.safetensors"


def test_two_runs_share_a_cache_that_both_trim(child, training, undisturbed, out):
    code = "from cutis.features import feature_cache; from cutis.storage import cache\n"
    code += "os.environ['CUTIS_CACHE_GB'] = '0'; cache.CLOCK_GRAIN = -1e6\n"
    code += "feature_cache.HELD_BYTES = 0; command(*arguments)"
    models = [out / "a.cutis", out / "b.cutis"]
    with ThreadPoolExecutor() as pool:
        for done in pool.map(lambda model: child(code, arguments=[*training, model]), models):
            assert done.status == 0, done.stderr
    assert list(map(scores, models)) == [undisturbed, undisturbed]


@pytest.mark.parametrize(("step", "event"), [(5, "open"), (3, "os.rename")])
def test_a_run_outlives_the_clearing_of_its_cache(child, training, undisturbed, out, step, event):
    cache_folder().mkdir(0o755)
    code = HOOK + "import subprocess\n"
    code += "clear = [sys.executable, '-m', 'cutis', 'cache', '--clear']\n"
    code += "before(step, lambda: subprocess.run(clear, check=True), under, [event])\n"
    names = {"step": step, "event": event, "under": cache_folder()}
    done = child(code + "command(*arguments)", arguments=[*training, out / "m.cutis"], **names)
    assert done.status == 0, done.stderr
    assert scores(out / "m.cutis") == undisturbed
    assert not any(section.stat().st_mode & 0o077 for section in cache_folder().iterdir())
