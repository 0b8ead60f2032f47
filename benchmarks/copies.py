"""The ways in which a photo is altered on its way into another dataset."""

import io

import numpy as np
from PIL import Image, ImageEnhance


def resized(picture, rng):
    scale = rng.uniform(224, 280) / min(picture.size)
    size = (round(picture.width * scale), round(picture.height * scale))
    return picture.resize(size, rng.choice([Image.BILINEAR, Image.BICUBIC, Image.LANCZOS]))


def squeezed(picture, rng):
    return picture.resize((224, 224), Image.BILINEAR)


def recompressed(picture, rng):
    buffer = io.BytesIO()
    picture.save(buffer, rng.choice(["JPEG", "WEBP"]), quality=int(rng.integers(40, 90)), method=0)
    return Image.open(buffer).convert("RGB")


def flipped_or_turned(picture, rng):
    return picture.transpose(Image.Transpose(rng.integers(7)))


def tilted(picture, rng):
    return picture.rotate(rng.uniform(1, 6) * rng.choice([-1, 1]), Image.BILINEAR)


def cropped(picture, rng):
    """Width and height each lose 3 to 15%, shared at random between their two ends."""
    lost = rng.uniform(0.03, 0.15, 2) * picture.size
    corner = lost * rng.random(2)
    return picture.crop((*corner.round(), *(corner + picture.size - lost).round()))


def recoloured(picture, rng):
    for change in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        picture = change(picture).enhance(rng.uniform(0.8, 1.2))
    return _with_gains(picture, rng.uniform(0.88, 1.12, 3))


def colour_constant(picture, rng):
    """Shades of grey, with the usual sixth power."""
    light = ((np.asarray(picture.reduce(8), dtype=float) + 1) ** 6).mean(axis=(0, 1)) ** (1 / 6)
    return _with_gains(picture, light.mean() / light)


def _with_gains(picture, gains):
    return picture.point(np.outer(gains, np.arange(256)).clip(0, 255).round().astype(int).ravel())


def three_at_once(picture, rng):
    for k in sorted(rng.choice(len(SINGLE), 3, replace=False)):
        picture = SINGLE[k](picture, rng)
    return picture


def all_at_once(picture, rng):
    for change in (tilted, cropped, resized, flipped_or_turned, recoloured, recompressed):
        picture = change(picture, rng)
    return picture


SINGLE = (
    tilted,
    cropped,
    resized,
    squeezed,
    flipped_or_turned,
    recoloured,
    colour_constant,
    recompressed,
)
CHANGES = (*SINGLE, three_at_once, all_at_once)
