"""`cutis serve` on loopback, beside batch screening. Memory is read from /proc, so Linux only.

Usage: python benchmarks/serve.py DATA MODEL.cutis [SOAK_MODEL.cutis]
"""

import io
import json
import re
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import median

import numpy as np
from measuring import CUTIS
from PIL import Image
from serving import CLIENTS, post, post_all, server
from threadpoolctl import threadpool_limits

import cutis
from cutis.model.screening import score_photo

PHOTOS, ROUNDS, SINGLES = 80, 3, 60
SERVE = [*CUTIS, "serve", "--port", 0, "--upload-mb", 8, "--model"]
SOAK, SOAK_STEP = 2000, 250


def timed(work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def throughput(port, model, photos):
    """The batch is spared its start-up and its cache, both of which would only slow it."""
    requests, rates = [(photo.read_bytes(),) for photo in photos], []
    for _ in range(ROUNDS):
        batch, expected = timed(model.screen, photos)
        served, answers = timed(post_all, port, requests)
        rates.append((len(photos) / batch, len(photos) / served))
        print("  batch {:.1f} images/s, HTTP {:.1f}".format(*rates[-1]))
    print(f"{CLIENTS} clients: {median(http / batch for batch, http in rates):.0%} of the batch")
    label = model.labels[0]
    found = [json.loads(body)["probabilities"].get(label, np.nan) for _, body in answers]
    same = np.array_equal(found, expected[f"p_{label}"], equal_nan=True)
    print(f"Probabilities identical to Python's: {same}")


def latency(port, model, photos):
    with threadpool_limits(1):
        pairs = [
            (timed(score_photo, model, photo)[0], timed(post, port, photo.read_bytes())[0])
            for photo in photos
        ]
    own, served = 1000 * np.median(pairs, axis=0)
    ratio = median(http / alone for alone, http in pairs)
    print(f"One request: {served:.1f} ms; the model alone {own:.1f} ms; median ratio {ratio:.2f}")


def encoded(picture, kind):
    buffer = io.BytesIO()
    picture.save(buffer, kind)
    return buffer.getvalue()


def mixed_requests(photos):
    """Two in five are bad. No two good ones have the same bytes."""
    rng = np.random.default_rng(0)
    good = [photo.read_bytes() for photo in photos]
    bad = [
        b"",
        rng.bytes(50_000),
        good[0][: len(good[0]) // 2],
        bytes(128) + b"DICM" + rng.bytes(500),
        encoded(Image.new("RGB", (400, 400)), "PNG"),
        encoded(Image.new("1", (12_000, 12_000)), "PNG"),
        bytes(9 << 20),
    ]
    small = Image.open(photos[0]).resize((160, 120))
    formats = [encoded(small, kind) for kind in ("JPEG", "PNG", "TIFF", "WEBP", "BMP")]
    while True:
        draw = rng.random()
        if draw < 0.6:
            upload = good[rng.integers(len(good))] + rng.bytes(8)
        elif draw < 0.8:
            upload = bad[rng.integers(len(bad))]
        else:
            upload = bytearray(formats[rng.integers(len(formats))])
            upload[rng.integers(len(upload))] ^= 255
        yield upload, "explain" if rng.random() < 0.02 else "screen"


def soak(port, pid, photos):
    requests, statuses, megabytes = mixed_requests(photos), Counter(), []
    for _ in range(SOAK // SOAK_STEP):
        answers = post_all(port, [next(requests) for _ in range(SOAK_STEP)])
        statuses.update(status for status, _ in answers)
        status = Path(f"/proc/{pid}/status").read_text()
        megabytes.append(int(re.search(r"VmRSS:\s+(\d+)", status)[1]) // 1024)
    print(f"{SOAK:,} requests: {dict(statuses)}; resident MB after each {SOAK_STEP}: {megabytes}")


def main(data, model_file, soak_file=None):
    photos = sorted((data / "isic_uda1" / "images").iterdir())[:PHOTOS]
    model = cutis.load_model(model_file).without_cache()
    scored = model.screen(photos).dropna()["image"]
    with server(*SERVE, model_file, "--workspace") as (port, _, _):
        post_all(port, [(photo.read_bytes(),) for photo in photos[:CLIENTS]])
        throughput(port, model, photos)
        latency(port, model, list(map(Path, scored[:SINGLES])))
    with server(*SERVE, soak_file or model_file, "--workspace") as (port, pid, _):
        soak(port, pid, photos)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
