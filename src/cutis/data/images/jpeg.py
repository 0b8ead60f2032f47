"""What a JPEG's markers say: its size, its colour space, and whether all of it is there."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from PIL import Image

from cutis.data.images.decoding import decoding
from cutis.errors import UnreadableImage

END = b"\xff\xd9"
SCAN, APP0, APP14 = 0xDA, 0xE0, 0xEE
FRAMES = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}
"""The markers of a frame's header. JPEG-LS has 0xF7."""
LOSSLESS_FRAMES = {0xC3, 0xF7}
SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
NOISE = b"".join(bytes(range(37, 250, 7)) + bytes([0xFF, 0xD0 + turn % 8]) for turn in range(9))
"""Arbitrary coded data, with each of the eight restart markers that a decoder may wait for."""


@dataclass(frozen=True)
class JpegHeader:
    size: tuple[int, int]
    components: bytes
    """Their ids."""
    lossless: bool
    says_ycbcr: bool
    """By a JFIF or Adobe marker, or by subsampling, which suits no other colour space."""

    @classmethod
    def of(cls, content: bytes) -> Self:
        marked = False
        for marker, body in _segments(content):
            marked |= marker == APP0 and body.startswith(b"JFIF")
            marked |= marker == APP14 and body.startswith(b"Adobe") and body[11:12] == b"\x01"
            if marker in FRAMES:
                size = int.from_bytes(body[3:5]), int.from_bytes(body[1:3])
                subsampled = len(set(body[7::3])) > 1
                return cls(size, body[6::3], marker in LOSSLESS_FRAMES, marked or subsampled)
        raise UnreadableImage("damaged or truncated image (a JPEG without its header)")


def with_end_marker(content: bytes) -> bytes:
    """Close a JPEG that lacks only its end marker. One that lacks any pixel is refused.

    A decoder fills in what is missing without a word. So the data is decoded with and without
    noise after it: if every pixel was there, the noise is never read.
    """
    content = content.removesuffix(END[:1])
    if not _has_every_scan(content) or _pixels(content + END) != _pixels(content + NOISE + END):
        raise UnreadableImage("damaged or truncated image (the JPEG ends before its last pixel)")
    return content + END


def _pixels(content: bytes) -> bytes:
    with decoding():
        return Image.open(io.BytesIO(content), formats=["JPEG"]).tobytes()


def _has_every_scan(content: bytes) -> bool:
    """Whether the scans complete every coefficient.

    A progressive JPEG that ends between two scans decodes cleanly, but blurred.
    """
    missing = {(one, k) for one in JpegHeader.of(content).components for k in range(64)}
    for marker, body in _segments(content):
        if marker == SCAN and len(body) >= 6:
            first, last, bits = body[-3:]
            if bits & 0x0F == 0:  # These coefficients are now known down to their last bit.
                missing -= {(one, k) for one in body[1:-3:2] for k in range(first, last + 1)}
    return not missing


def _segments(content: bytes) -> Iterator[tuple[int, bytes]]:
    """Each marker and its body. A thumbnail's own markers lie inside a body, and are skipped."""
    position = 0
    while found := SEGMENT.search(content, position):
        position = found.start(2) + max(int.from_bytes(found[2]), 2)
        yield found[1][0], content[found.end() : position]
