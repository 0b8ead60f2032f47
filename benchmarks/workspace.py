"""The web page's speed in Chromium. Memory and CPU time are read from /proc, so Linux only.

Usage: python benchmarks/workspace.py DATA [list] [rate] [slide] [--photos 300]

Beside each wall time is the CPU time of the server and the browser together, which says more on
a machine that is doing other work.
"""

import argparse
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from datetime import date, timedelta
from pathlib import Path
from statistics import median

import numpy as np
import psutil
from measuring import CUTIS, copies, cost
from playwright.sync_api import sync_playwright
from slides import write_slide

import cutis
from cutis.web.workspace.arrivals import new_case
from cutis.web.workspace.records import Edit, add_revision
from cutis.web.workspace.scores import Result, add_score
from cutis.web.workspace.store import Workspace, timestamp

CASES, ROUNDS = 10_000, 5
LONGEST_MS = 1_800_000
FINISHED = """(count) => document.getElementById("progress").textContent.replace(",", "") ===
    `Finished: ${count} files.`"""
ALL_TILES = """() => document.querySelector(".leaflet-tile") &&
    !document.querySelector(".leaflet-tile:not(.leaflet-tile-loaded)")"""


@contextmanager
def browsing(folder, *options):
    """A server on `folder`'s workspace, and a page. Gives the page, the link and the process."""
    command = [*CUTIS, "serve", "--port", "0", "--workspace", folder / "workspace", *options]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            link = server.stdout.readline().strip()
            with playwright.chromium.launch_persistent_context(
                folder / "profile", executable_path=shutil.which("chromium"), args=["--disable-gpu"]
            ) as browser:
                browser.set_default_timeout(LONGEST_MS)
                browser.pages[0].goto(link)
                browser.pages[0].wait_for_selector(".drop")
                yield browser.pages[0], link, server
        finally:
            server.terminate()


def timed(*steps):
    """Seconds on the wall, of CPU in the server and the browser, and of that in the server."""

    def cpu(*kinds):
        ours = psutil.Process().children(recursive=True)
        return sum(sum(p.cpu_times()[:4]) for p in ours if p.name().lower().startswith(kinds))

    def used():
        return np.array([cpu("python", "chrom"), cpu("python")])

    before, start = used(), time.perf_counter()
    for step in steps:
        step()
    return np.array([time.perf_counter() - start, *(used() - before)])


def said(rounds):
    figures = map(median, zip(*rounds, strict=True))
    return "{:.2f} s, {:.2f} CPU s ({:.2f} outside the browser)".format(*figures)


def fill(folder, photos):
    """Scored cases with real photos but made-up scores. Most have records."""
    rng = np.random.default_rng(0)
    with closing(Workspace(folder)) as workspace, workspace.changing() as database:
        for k in range(CASES):
            case = new_case(database, "screening", f"clinic/{k}.jpg", state="scored", digest=f"{k}")
            workspace.file(case).symlink_to(photos[k % len(photos)])
            p, limits = rng.beta(1, 4), {"melanoma": 0.2}
            said = {"decision": "refer" if p > 0.2 else "routine", "urgency": p}
            result = Result(model="m", probabilities={"melanoma": p}, thresholds=limits, **said)
            add_score(database, case, result, timestamp())
            day = date(2026, 1, 1) + timedelta(k // 30)
            records = [
                {"kind": "details", "patient": f"P{k // 4}", "lesion": "1", "date": day},
                {"kind": "decision", "action": "biopsy"},
                {"kind": "histology", "diagnosis": "melanoma" if rng.random() < p else "nevus"},
            ]
            for content in records[: rng.integers(1, 4)]:
                add_revision(
                    database, Edit(case=case, revision=0, content=content), "A", timestamp()
                )


def long_list(data, folder, _):
    fill(folder / "workspace", sorted((data / "isic_uda1" / "images").resolve().iterdir()))
    with browsing(folder) as (page, link, _):
        rounds = []
        for _ in range(ROUNDS):
            page.goto("about:blank")
            time.sleep(1)
            rounds.append(timed(lambda: page.goto(link), lambda: page.wait_for_selector(".row")))
        print(f"The list of {CASES:,} cases, from a blank tab: {said(rounds)}")
        opening = timed(
            lambda: page.click("text=Monitoring"), lambda: page.wait_for_selector("svg")
        )
        print(f"Its monitoring page: {said([opening])}")


def rate(data, folder, count):
    """`screen` is timed less its start-up, which a run on one photo gives."""
    photos = sorted((data / "isic_uda1" / "images").iterdir())
    runs = [
        cost(*CUTIS, "screen", copies(photos, n, folder / name))
        for name, n in (("warm", 1), ("one", 1), ("many", count + 1))
    ]
    batch = np.subtract(runs[2][:2], runs[1][:2])[[0, 1, 1]]
    dropped = copies(photos, count, folder / "dropped")
    with browsing(folder) as (page, _, _):
        served = timed(
            lambda: page.set_input_files("#folder-files", dropped),
            lambda: page.wait_for_function(FINISHED, arg=count, polling=200),
        )
    print(f"{count} photos. cutis screen: {said([batch])}. Dropped on the page: {said([served])}")
    print("The page's rate is {:.0%} of screen's, and {:.0%} by CPU time".format(*batch / served))


def slide(data, folder, _):
    """Each round opens a new slide, while the model starts to score it."""
    model, slides, rounds = folder / "lung.cutis", folder / "slides", []
    cutis.train(data / "wsss4luad", mpp=0.5).save(model)
    slides.mkdir()
    for k in range(3):
        write_slide(slides / f"{k}.tif", data, patches=4)
    with browsing(folder, "--slides", slides, "--model", model) as (page, _, server):
        for k in range(3):
            page.click("nav >> text=Biopsies")
            page.click("text=Slide folder")
            choice = page.wait_for_selector(f".slides >> text={k}.tif")
            rounds.append(
                timed(choice.click, lambda: page.wait_for_function(ALL_TILES, polling=20))
            )
            page.click(".term button")
            page.click(".tile")
            page.wait_for_function(ALL_TILES)
        status = Path(f"/proc/{server.pid}/status").read_text()
    peak = int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 2**20
    print(f"First view of a 40,000 px slide: {said(rounds)}; the first time {said(rounds[:1])}")
    print(f"The server's peak memory, with scoring and zooming to nuclei: {peak:.2f} GB")


if __name__ == "__main__":
    parts = {"list": long_list, "rate": rate, "slide": slide}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--photos", type=int, default=300)
    arguments = parser.parse_args()
    for name in arguments.parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](arguments.data, Path(scratch), arguments.photos)
