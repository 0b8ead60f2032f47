"""Converting any depth, colour mode and profile to 8-bit sRGB."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms


def eight_bit(pixels: np.ndarray) -> np.ndarray:
    """Scale pixels to 8 bits.

    Floats span 0 to 1 and integers 0 to 65,535, unless their values say 0 to 255.
    """
    if pixels.dtype == np.uint8:
        return pixels
    pixels = np.nan_to_num(pixels)
    peak = pixels.max()
    # Resampling overshoots 1 a little.
    white = 65535 if peak > 255 else 1 if peak < 2 and pixels.dtype.kind in "fb" else 255
    if pixels.dtype == np.uint32 and peak > white:
        white = 2**32 - 1
    return np.rint(np.clip(pixels.astype(np.float32) * (255 / white), 0, 255)).astype(np.uint8)


def as_seen(picture: Image.Image) -> Image.Image:
    """Convert a picture to 8-bit sRGB, with white behind any transparency."""
    profile = picture.info.get("icc_profile")
    if picture.mode.startswith(("I", "F")):
        picture = Image.fromarray(eight_bit(np.asarray(picture)))
    opacity = picture.convert("RGBA").getchannel("A") if picture.has_transparency_data else None
    if picture.mode not in ("RGB", "L", "CMYK"):
        picture = picture.convert("L" if picture.mode == "LA" else "RGBA" if opacity else "RGB")
    picture = _in_srgb(picture, profile)
    if opacity:
        picture = Image.composite(picture, Image.new("RGB", picture.size, "white"), opacity)
    picture.info = {}
    return picture


def _in_srgb(picture: Image.Image, profile: bytes | None) -> Image.Image:
    """Convert to sRGB, always as a new picture that carries nothing of its file."""
    transform = _to_srgb(profile, picture.mode) if isinstance(profile, bytes) else None
    return transform.apply(picture) if transform else picture.convert("RGB")


@lru_cache(maxsize=8)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        return ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB"
        )
    except ImageCms.PyCMSError:
        return None  # Viewers, too, ignore a profile that is broken or for another colour space.
