"""Shrinking a picture, and embedding it in a page."""

import base64
import io

from PIL import Image


def picture_uri(picture: Image.Image, longest_side: int = 800) -> str:
    """Embed a picture in a page, as a JPEG that is no longer than this."""
    return data_uri("image/jpeg", jpeg(shrunk(picture.convert("RGB"), longest_side), quality=85))


def jpeg(picture: Image.Image, quality: int = 90) -> bytes:
    """Encode the pixels alone, with none of the source file's tags."""
    picture = picture.convert("RGB")
    picture.info = {}
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def png_uri(picture: Image.Image) -> str:
    """A PNG data URI, for a drawing with transparent parts."""
    buffer = io.BytesIO()
    picture.save(buffer, "PNG")
    return data_uri("image/png", buffer.getvalue())


def shrunk(picture: Image.Image, longest_side: int) -> Image.Image:
    """A copy that is no longer than this. Pillow's `thumbnail` can leave a strip with no pixels."""
    ratio = min(longest_side / max(picture.size), 1)
    width, height = (max(round(side * ratio), 1) for side in picture.size)
    return picture.resize((width, height), reducing_gap=2)


def data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
