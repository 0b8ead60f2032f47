"""Drawn skin sections with generated reports. They show that cutis runs, not that it is right."""

import csv
from collections.abc import Collection
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

WIDTH, HEIGHT = 320, 240
IMAGES_PER_PATIENT = 2
USUAL_RATE, UNUSUAL_RATE = 0.85, 0.12

GLASS, HORN, GRANULAR = (244, 241, 245), (226, 112, 146), (92, 48, 128)
PRICKLE, BASAL, DERMIS = (196, 132, 186), (138, 86, 164), (238, 180, 204)
COLLAGEN, NUCLEUS, LYMPHOCYTE = (226, 148, 184), (104, 62, 146), (44, 30, 108)
MELANIN, KERATIN = (112, 68, 36), (250, 208, 200)

Colour = tuple[int, int, int]
TERMS = {
    "hypergranulosis": ("hypergranulosis", "thickening of the granular layer"),
    "horn cyst": ("horn cyst formation", "pseudohorn cyst formation"),
    "infiltration of lymphocytes": ("lymphocytic infiltration", "infiltration by lymphocytes"),
    "hyperpigmentation of basal cell layer": ("basal hyperpigmentation", "increased basal melanin"),
    "acanthosis": ("acanthosis", "epidermal hyperplasia"),
    "hyperkeratosis": ("hyperkeratosis", "orthohyperkeratosis", "thickened stratum corneum"),
}
"""The planted terms, and how a report words them."""

DIAGNOSES = {
    "seborrheic keratosis": ("horn cyst", "acanthosis", "hyperkeratosis"),
    "lichen planus": ("hypergranulosis", "infiltration of lymphocytes"),
    "lentigo": ("hyperpigmentation of basal cell layer",),
    "lichen simplex chronicus": ("acanthosis", "hyperkeratosis", "hypergranulosis"),
}
"""The terms that each usually gets here: a caricature, not clinical knowledge."""

HEDGE_RATE, DENIAL_RATE = 0.03, 0.4
_AFFIRMED = ("There is {}.", "Sections show {}.", "{} is present.", "No atypia, but focal {}.")
_DENIED = ("No {}.", "{} is not seen.", "There is no evidence of {}.", "{}: absent.")
_HEDGED = ("Possible {}.", "{} cannot be excluded.")
_HISTORIES = (
    "hyperkeratotic papule on the back",
    "itchy plaque, rule out acanthosis",
    "brown macule",
)


def write_biopsies(folder: Path, patients: int, seed: int = 0) -> Path:
    """Write two sections per patient, and return the table of their reports."""
    (folder / "images").mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    rows = [("image", "patient_id", "diagnosis", "report")]
    for number in range(patients):
        diagnosis = list(DIAGNOSES)[number % len(DIAGNOSES)]
        rates = {t: USUAL_RATE if t in DIAGNOSES[diagnosis] else UNUSUAL_RATE for t in TERMS}
        terms = [term for term, rate in rates.items() if rng.random() < rate]
        patient, report = f"synthetic-{number + 1:03}", compose_report(terms, rng)
        for view in range(1, IMAGES_PER_PATIENT + 1):
            image = f"images/{patient}-{view}.jpg"
            draw_section(terms, rng).save(folder / image, quality=90)
            rows.append((image, patient, diagnosis, report))
    table = folder / "labels.csv"
    with table.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return table


def draw_section(terms: Collection[str], rng: np.random.Generator) -> Image.Image:
    """A vertical H&E section that shows `terms`."""
    edges = _layer_edges(terms, rng)
    basal = MELANIN if "hyperpigmentation of basal cell layer" in terms else BASAL
    palette = np.array([GLASS, HORN, GRANULAR, PRICKLE, basal, DERMIS], dtype=np.uint8)
    layers = (np.arange(HEIGHT)[:, None, None] >= edges.T).sum(axis=2)
    image = Image.fromarray(palette[layers])
    pen = ImageDraw.Draw(image)
    _draw_normal_skin(pen, edges, rng)
    if "horn cyst" in terms:
        _draw_horn_cysts(pen, edges, rng)
    if "infiltration of lymphocytes" in terms:
        x = (rng.uniform(70, WIDTH - 70) + rng.normal(0, 32, 520)).clip(0, WIDTH - 1)
        _dots(pen, x, edges[4, x.astype(int)] + 4 + rng.gamma(3, 9, len(x)), 1.6, 1.6, LYMPHOCYTE)
    stain = rng.normal(1, 0.015, 3) * rng.normal(1, 0.02)
    pixels = np.asarray(image) * stain + rng.normal(0, 4, (HEIGHT, WIDTH, 1))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def _layer_edges(terms: Collection[str], rng: np.random.Generator) -> np.ndarray:
    """(5, WIDTH): the top of the horn, granular, prickle and basal layers and of the dermis."""

    def wave(length: float) -> np.ndarray:
        return np.sin(
            2 * np.pi * (np.arange(WIDTH) / rng.uniform(length, 1.4 * length) + rng.random())
        )

    surface = rng.uniform(14, 30) + 6 * wave(240) + 2 * wave(50)
    horn = (32 if "hyperkeratosis" in terms else 8) * (1 + 0.15 * wave(90))
    granular = (16 if "hypergranulosis" in terms else 3) * (1 + 0.25 * wave(70))
    prickle = 66 + 20 * wave(55) if "acanthosis" in terms else 26 + 7 * wave(55)
    return np.cumsum([surface, horn, granular, prickle, np.full(WIDTH, 9)], axis=0)


def _draw_normal_skin(
    pen: ImageDraw.ImageDraw, edges: np.ndarray, rng: np.random.Generator
) -> None:
    def scatter(top: np.ndarray, bottom: np.ndarray, area: int) -> tuple[np.ndarray, np.ndarray]:
        """Points between two edges, one per `area` pixels."""
        depth = (bottom - top).clip(1)
        x = rng.choice(WIDTH, int(depth.sum() / area), p=depth / depth.sum())
        return x, top[x] + rng.random(len(x)) * depth[x]

    for depth in np.arange(3, (edges[1] - edges[0]).min(), 5):
        pen.line(list(enumerate(edges[0] + depth)), fill=(240, 164, 184))
    floor = np.full(WIDTH, HEIGHT)
    _dots(pen, *scatter(edges[4] + 6, floor, 110), 8, 1, COLLAGEN)
    _dots(pen, *scatter(edges[4] + 6, floor, 700), 2.5, 0.8, NUCLEUS)
    _dots(pen, *scatter(edges[1], edges[2], 14), 0.6, 0.5, LYMPHOCYTE)
    _dots(pen, *scatter(edges[2] + 2, edges[3] - 2, 75), 1.8, 1.6, NUCLEUS)
    palisade = np.arange(2, WIDTH, 7)
    _dots(pen, palisade, edges[3, palisade] + 4, 1, 2.2, (78, 44, 104))


def _draw_horn_cysts(pen: ImageDraw.ImageDraw, edges: np.ndarray, rng: np.random.Generator) -> None:
    for x in rng.choice(np.arange(40, WIDTH - 30, 60), 2, replace=False):
        y, radius = edges[2:4, x].mean(), rng.uniform(20, 26)
        for ring, size in enumerate(np.arange(radius, 1, -2.5)):
            colour = GRANULAR if ring == 0 else KERATIN if ring % 2 else (240, 140, 140)
            pen.ellipse((x - 1.15 * size, y - size, x + 1.15 * size, y + size), fill=colour)


def _dots(
    pen: ImageDraw.ImageDraw, x: np.ndarray, y: np.ndarray, wide: float, tall: float, colour: Colour
) -> None:
    for box in np.column_stack([x - wide, y - tall, x + wide, y + tall]).tolist():
        pen.ellipse(box, fill=colour)


def compose_report(terms: Collection[str], rng: np.random.Generator) -> str:
    """A report that affirms `terms`, denies some of the others, and hedges now and then."""
    sentences = []
    for term in rng.permutation(list(TERMS)):
        if rng.random() < HEDGE_RATE:
            forms: tuple[str, ...] = _HEDGED
        elif term in terms:
            forms = _AFFIRMED
        elif rng.random() < DENIAL_RATE:
            forms = _DENIED
        else:
            continue
        sentences.append(rng.choice(forms).format(rng.choice(TERMS[term])).capitalize())
    findings = " ".join(sentences) or "No parakeratosis."
    return f"Synthetic report.\nClinical history: {rng.choice(_HISTORIES)}.\nMicroscopy: {findings}"
