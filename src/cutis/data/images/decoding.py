"""What every decoder of pictures shares: the limit on pixels, and how its failures are told."""

from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image

from cutis.errors import UnreadableImage

MOST_PIXELS = 120_000_000


def check_pixels(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise UnreadableImage(
            f"{width} x {height} pixels is over the limit of {MOST_PIXELS // 10**6} megapixels"
        )


@contextmanager
def decoding(what: str = "image") -> Iterator[None]:
    """Blame the file for whatever a library raises on it.

    Put only library calls inside. A mistake in our own code would pass for a damaged file.
    """
    try:
        yield
    except (UnreadableImage, ImportError):
        raise
    except Image.UnidentifiedImageError as error:
        raise UnreadableImage("not an image in a format that cutis reads, or damaged") from error
    except Image.DecompressionBombError as error:
        raise UnreadableImage(f"over the limit of {MOST_PIXELS // 10**6} megapixels") from error
    except MemoryError as error:
        raise UnreadableImage("too large for the memory that is free") from error
    except Exception as error:  # Decoders raise every kind of error on a damaged file.
        raise UnreadableImage(f"damaged or truncated {what} ({error})") from error
