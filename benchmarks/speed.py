"""Every feature, through each interface, beside its peer: the table of docs/speed.md.

    python benchmarks/speed.py DATA FOLDER [--only WORDS...]

FOLDER keeps the inputs, and the peers, which pip installs there. It needs Debian's libvlfeat-dev.
`--only` keeps the rows whose "feature, input" holds some words: `--only audit "screen, 100"`.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from inputs import have
from measuring import CUTIS, cost
from races import RACES
from serving import drop, post_all, server

from cutis.features.networks.published import SAFE_WEIGHTS, SHORT_NAMES
from cutis.features.photos.encoder import Encoder
from cutis.parallel.threads import core_count

HERE = Path(__file__).resolve().parent
PACKAGES = {
    "cleanvision": "--no-deps cleanvision imagehash fsspec tabulate tqdm",
    "medspacy": "medspacy",
    "mimllearning": "--no-deps mimllearning tabulate setuptools<81 numpy<2.4",
    "torchmil": "--no-deps torchmil tensordict einops pyvers orjson importlib_metadata zipp",
}
PARTS = (
    ("Dense SIFT", "100 photos, one core", "VLFeat", "sift", ""),
    ("Lesion segmentation", "one photo, one core", "`chan_vese`", "segmentation", ""),
    ("`bossanova` fit", "60 new photos", "VLFeat, SVC", "bossanova", ""),
    ("Regions", "three fields, one core", "`cut_normalized`", "regions", ""),
    ("`sparse-miml` fit", "Scene, one core", "mimllearning", "sparse_miml", "mimllearning"),
    ("`deep-miml` fit", "`consep`, five folds", "torchmil", "deep_miml", "torchmil"),
)
INTERFACES = ("Command", "Python", "HTTP")
TIMED = """
import json, shutil, sys, tempfile, time
from pathlib import Path
{setup}
seconds = []
for given in map(Path, sys.argv[1:]):
    shutil.rmtree("cold/features", ignore_errors=True)
    out = Path(tempfile.mkdtemp(dir="out"), "result")
    start = time.perf_counter()
    {work}
    seconds.append(time.perf_counter() - start)
print(json.dumps(seconds))
"""


def search_path(package):
    target = Path("peers", package).absolute()
    if package and not target.exists():
        install = [sys.executable, "-m", "pip", "install", "-q", "--target", target]
        subprocess.run([*install, *PACKAGES[package].split()], check=True)
    return os.pathsep.join(map(str, [HERE, *([target] if package else [])]))


def in_python(setup, work, inputs, **environment):
    """The whole process's seconds, and each input's."""
    code = TIMED.format(setup=setup, work=work)
    spent = cost(sys.executable, "-c", code, *inputs, **environment)
    return spent.seconds, json.loads(spent.output.splitlines()[-1])


def as_command(race, given, cache):
    for folder in ("cold/features", "out"):
        shutil.rmtree(folder, ignore_errors=True)
    Path("out").mkdir()
    arguments = race.command.format(given=given, out="out/result", model=race.model).split()
    return cost(*CUTIS, *arguments, CUTIS_CACHE=cache).seconds


def posting(served, files, route):
    answers = post_all(served.port, [(file.read_bytes(), route) for file in files])
    assert all(status == 200 for status, _ in answers)


def dropping(served, files, _):
    drop(served, files)


def over_http(race, send, command, **environment):
    """Each input's seconds. Slides are not served."""
    seconds = []
    with server(*command, **environment) as served:
        for given in map(Path, warmed(race)):
            files = sorted(given.iterdir()) if given.is_dir() else [given]
            files = [file for file in files if file.suffix == ".jpg"]
            start = time.perf_counter()
            send(served, files, race.route)
            seconds.append(time.perf_counter() - start if files else None)
    return seconds[1:]


def warmed(race):
    inputs = list(race.inputs.values())
    return [race.warm_up or inputs[0], *inputs]


def our_seconds(race):
    """Each input's seconds, by interface."""
    cache, inputs, seconds = "stored" if race.stored else "cold", race.inputs.values(), {}
    if race.python:
        setup = f"import cutis; model = cutis.load_model({race.model!r})"
        seconds["Python"] = in_python(setup, race.python, warmed(race), CUTIS_CACHE=cache)[1][1:]
    if race.command:
        seconds["Command"] = [as_command(race, given, cache) for given in inputs]
    if race.route:
        serve = [*CUTIS, "serve", "--port", 0, "--model", race.model, "--workspace"]
        send = dropping if race.route == "workspace" else posting
        seconds["HTTP"] = over_http(race, send, serve, CUTIS_CACHE=cache)
    return seconds


def peer_seconds(race):
    """The same for the peer. Where it only scores, it gets the better way to share the cores."""
    module = race.peer_python.partition(".")[0]
    code, seconds = (f"from peers import {module}", race.peer_python), {}
    ways = (0, core_count()) if module == "networks" or race.route else (0,)
    path = search_path(race.package)
    environments = [{"PYTHONPATH": path, "WORKERS": workers} for workers in ways]
    if race.python:
        tried = np.array([in_python(*code, warmed(race), **own)[1][1:] for own in environments])
        seconds["Python"] = tried.min(axis=0)
    if race.command:
        pairs = zip(race.inputs.values(), tried.argmin(axis=0), strict=True)
        seconds["Command"] = [in_python(*code, [given], **environments[k])[0] for given, k in pairs]
    if race.route:
        serve = [sys.executable, "-m", "peers.server"]
        served = [over_http(race, posting, serve, **own) for own in environments]
        seconds["HTTP"] = np.array(served, dtype=float).min(axis=0)
    return seconds


def cell(ours, peer):
    return f"{peer / ours:,.1f}x ({ours:.{3 if ours < 0.1 else 2 if ours < 1 else 1}f} s)"


def rows(data, race):
    for given in {race.model, *warmed(race)} - {"starter"}:
        have(data, given)
    ours, peer = our_seconds(race), peer_seconds(race)
    for k, name in enumerate(race.inputs):
        cells = {way: cell(own[k], peer[way][k]) for way, own in ours.items() if own[k]}
        yield race.feature, name, race.peer, *(cells.get(way, "") for way in INTERFACES)


def part_row(data, feature, name, peer, script, package):
    code = f"import pathlib, {script}; print(*{script}.race(pathlib.Path({str(data)!r})))"
    output = cost(sys.executable, "-c", code, PYTHONPATH=search_path(package)).output
    return feature, name, peer, "", cell(*map(float, output.splitlines()[-1].split())), ""


def main(data, only):
    os.environ["CUTIS_CACHE"] = "stored"
    Path("out").mkdir(exist_ok=True)
    Encoder().pinned().prepare()
    # The peers ask for the same weights by branch, and not by revision.
    hf_hub_download(f"timm/{SHORT_NAMES['dinov2-small']}", SAFE_WEIGHTS)
    os.environ["HF_HUB_OFFLINE"] = "1"

    def wanted(feature, name):
        return not only or any(words in f"{feature}, {name}".replace("`", "") for words in only)

    def show(row):
        print(f"| {' | '.join(row)} |", flush=True)

    print("| Feature | Input | Peer | Command | Python | HTTP |\n|-|-|-|-|-|-|")
    for race in RACES:
        if inputs := {k: given for k, given in race.inputs.items() if wanted(race.feature, k)}:
            for row in rows(data, replace(race, inputs=inputs, warm_up=warmed(race)[0])):
                show(row)
    for part in PARTS:
        if wanted(*part[:2]):
            show(part_row(data, *part))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", metavar="WORDS")
    given = parser.parse_args()
    data = given.data.resolve()
    given.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(given.folder)
    main(data, given.only)
