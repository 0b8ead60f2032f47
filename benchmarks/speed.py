"""Every feature, through each interface, beside its peer: the table of docs/speed.md.

    python benchmarks/speed.py DATA FOLDER [--only WORD...]

FOLDER keeps the inputs, and the peers, which pip installs there. It needs Debian's libvlfeat-dev.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from measuring import CUTIS, cost
from races import RACES, write_inputs
from serving import post_all, server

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
    ("`bossanova` fit", "120 new photos", "VLFeat, SVC", "bossanova", ""),
    ("Regions", "three fields, one core", "`cut_normalized`", "regions", ""),
    ("`sparse-miml` fit", "Scene, one core", "mimllearning", "sparse_miml", "mimllearning"),
    ("`deep-miml` fit", "`consep`, five folds", "torchmil", "deep_miml", "torchmil"),
)
OURS = "import cutis; starter, annotator = cutis.load_model(), cutis.load_model('annotator.cutis')"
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
    arguments = race.command.format(given=given, out="out/result").split()
    return cost(*CUTIS, *arguments, CUTIS_CACHE=cache).seconds


def over_http(race, command, **environment):
    """Eight clients share a folder's files. Slides are not served."""
    seconds = []
    with server(*command, **environment) as (port, _):
        for given in map(Path, warmed(race)):
            files = sorted(given.iterdir()) if given.is_dir() else [given]
            requests = [(file.read_bytes(), race.route) for file in files if file.suffix == ".jpg"]
            start = time.perf_counter()
            assert all(status == 200 for status, _ in post_all(port, requests))
            seconds.append(time.perf_counter() - start if requests else None)
    return seconds[1:]


def warmed(race):
    inputs = list(race.inputs.values())
    return [inputs[0], *inputs]


def our_seconds(race):
    """[interface][input], None where there is no such interface."""
    cache, none = "stored" if race.stored else "cold", [None] * len(race.inputs)
    serve = [*CUTIS, "serve", "--port", 0, "--model", "starter", "--model", "annotator.cutis"]
    inside = in_python(OURS, race.python, warmed(race), CUTIS_CACHE=cache)[1][1:]
    return [
        [as_command(race, given, cache) for given in race.inputs.values()]
        if race.command
        else none,
        inside,
        over_http(race, serve, CUTIS_CACHE=cache) if race.route else none,
    ]


def peer_seconds(race, workers):
    environment = {"PYTHONPATH": search_path(race.package), "WORKERS": workers}
    code = f"from peers import {race.peer_python.partition('.')[0]}", race.peer_python
    serve = [sys.executable, "-m", "peers.server"]
    return [
        [in_python(*code, [given], **environment)[0] for given in race.inputs.values()],
        in_python(*code, warmed(race), **environment)[1][1:],
        over_http(race, serve, **environment) if race.route else [None] * len(race.inputs),
    ]


def cell(ours, *peers):
    return (
        f"{min(peers) / ours:,.1f}x ({ours:.{3 if ours < 0.1 else 2 if ours < 1 else 1}f} s)"
        if ours
        else ""
    )


def rows(race):
    """A peer that decodes gets the better of two ways to share the cores."""
    sides = [our_seconds(race)]
    sides += [peer_seconds(race, n) for n in ((0, core_count()) if race.route else (0,))]
    for k, name in enumerate(race.inputs):
        cells = (cell(*(side[interface][k] for side in sides)) for interface in range(3))
        yield race.feature, name, race.peer, *cells


def part_row(data, feature, name, peer, script, package):
    code = f"import pathlib, {script}; print(*{script}.race(pathlib.Path({str(data)!r})))"
    output = cost(sys.executable, "-c", code, PYTHONPATH=search_path(package)).output
    return feature, name, peer, "", cell(*map(float, output.splitlines()[-1].split())), ""


def main(data, only):
    os.environ["CUTIS_CACHE"] = "stored"
    if not Path("screener.cutis").exists():
        write_inputs(data)
    Path("out").mkdir(exist_ok=True)
    os.environ["HF_HUB_OFFLINE"] = "1"

    def wanted(feature):
        return not only or any(word in feature for word in only)

    def show(row):
        print(f"| {' | '.join(row)} |", flush=True)

    print("| Feature | Input | Peer | Command | Python | HTTP |\n|-|-|-|-|-|-|")
    for race in RACES:
        for row in rows(race) if wanted(race.feature) else ():
            show(row)
    for part in PARTS:
        if wanted(part[0]):
            show(part_row(data, *part))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", help="features whose name holds one of these")
    given = parser.parse_args()
    data = given.data.resolve()
    given.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(given.folder)
    main(data, given.only)
