"""The folder of `--slides`, whose images are read where they lie."""

import hashlib
import os
from pathlib import Path

from cutis.data.images.reading import images_among, looks_like_image
from cutis.data.layouts.image_paths import HIDDEN
from cutis.data.slides.feature_files import is_feature_file
from cutis.data.slides.multi_file import companions
from cutis.errors import CutisError, UnreadableImage

SAMPLED_BYTES = 1 << 16


class SlideFolder:
    """Lists and finds the slides in a folder. It reads nothing outside, even through a link."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser().resolve()
        if not self.folder.is_dir():
            raise CutisError(f"--slides {folder} is not a folder.")

    def names(self) -> list[str]:
        """The paths of its slides and fields, within it."""
        files = []
        for parent, folders, names in os.walk(self.folder):
            folders[:] = [name for name in folders if not name.startswith(HIDDEN)]
            files += [Path(parent, name) for name in names if not name.startswith(HIDDEN)]
        files = [file for file in sorted(files) if self._holds(file) and not is_feature_file(file)]
        images = images_among(files)
        names = [image.relative_to(self.folder).as_posix() for image in images]
        return [name.encode(errors="replace").decode() for name in names]

    def find(self, name: str) -> Path:
        path = self.folder / name
        if "\0" in name or not self._holds(path):
            raise UnreadableImage("there is no such file in the slide folder")
        if is_feature_file(path) or not looks_like_image(path):
            raise UnreadableImage("not an image")
        if not all(map(self._holds, companions(path))):
            raise UnreadableImage("part of this slide lies outside the slide folder")
        return path

    def _holds(self, path: Path) -> bool:
        real = Path(os.path.realpath(path))
        return real.is_relative_to(self.folder) and os.path.isfile(real)  # noqa: PTH113  No errors.


def fingerprint(path: Path) -> str:
    """Tells one slide from another of its name, without reading gigabytes."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    try:
        with path.open("rb") as file:
            for start in (0, size // 2, max(size - SAMPLED_BYTES, 0)):
                file.seek(start)
                digest.update(file.read(SAMPLED_BYTES))
    except OSError as error:
        raise UnreadableImage(f"cannot be read ({error.strerror})") from error
    return digest.hexdigest()
