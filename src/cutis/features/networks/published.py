"""Published weights, pinned to one revision and one digest so that they never change unnoticed."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from cutis.errors import CutisError
from cutis.features.networks.gpu import check_torch

HUB_PREFIXES = ("hf-hub:", "hf_hub:")
CONFIG, SAFE_WEIGHTS, PICKLED_WEIGHTS = "config.json", "model.safetensors", "pytorch_model.bin"

SHORT_NAMES = {
    "dinov2-small": "vit_small_patch14_dinov2.lvd142m",
    "dinov2-base": "vit_base_patch14_dinov2.lvd142m",
    "dinov2-large": "vit_large_patch14_dinov2.lvd142m",
}
KNOWN = {
    SHORT_NAMES["dinov2-small"]: ("4610ca143709d58a633b6397a74412c2c3842454", "04d27f3400d059fc"),
    SHORT_NAMES["dinov2-base"]: ("4685c99dabffe5affac90bd99dbffd25801ae58d", "55cbb5d887b336d4"),
    SHORT_NAMES["dinov2-large"]: ("4741e1cafbf45415e77074bb0cb42dba76c8684a", "0424a5d1b515278c"),
    "vgg16.tv_in1k": ("b8d8aa2dd860af9233c8c67385a8097fd6c35d3f", "57b026918159a6bf"),
    "resnet18.a1_in1k": ("491b427b45c94c7fb0e78b5474cc919aff584bbf", "80c49dee3da4822c"),
    "resnet50.a1_in1k": ("767268603ca0cb0bfe326fa87277f19c419566ef", "773525d5821de224"),
}
"""The revision and digest that a name means on its own. Never change a row: format-1 models and
the editions of the skin encoder hold only the name."""


@dataclass(frozen=True)
class Published:
    """Weights as `name@revision#digest`, where the last two may be absent."""

    name: str
    """A timm name, or `hf-hub:owner/model`."""
    revision: str = ""
    """On the hub. Once pinned it is a commit, not a branch."""
    digest: str = ""
    """The start of the weights file's SHA-256 and, for `hf-hub:`, of its config.json's."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Reads the text, and fills in what is `KNOWN`. Nothing is imported or downloaded."""
        rest, _, digest = text.partition("#")
        name, _, revision = rest.partition("@")
        name = SHORT_NAMES.get(name, name)
        if name in KNOWN and not revision and not digest:
            revision, digest = KNOWN[name]
        return cls(name, revision, digest)

    def __str__(self) -> str:
        revision, digest = self.revision and f"@{self.revision}", self.digest and f"#{self.digest}"
        return f"{self.name}{revision}{digest}"

    @property
    def has_own_config(self) -> bool:
        """Whether its architecture is described on the hub, and not by timm."""
        return self.name.startswith(HUB_PREFIXES)

    def pinned(self) -> Self:
        """Return a copy with its revision and digest, downloading the weights if need be."""
        if self.digest:
            return self
        check_torch(f'the encoder "{self}", which is no folder here and not dinov2-small or skin,')
        named = self if self.has_own_config else replace(self, name=_tagged_name(self.name))
        if (known := self.parse(str(named))).digest:
            return known
        with explaining_failure(str(named)):
            files = named._download(self.revision)
        # The hub's cache keeps a revision's files in a folder that is named for its commit.
        commit = files[0].parent.name if named._repository() else ""
        return replace(named, revision=commit, digest=_digest(files))

    def verified_file(self) -> Path:
        """Return the file of weights, downloaded if need be. One with another digest is refused."""
        if not self.digest:
            return self._unpinned_file()
        try:
            return self._matching_file(self.revision)
        except _Unavailable:
            # A copied download cache may hold the same files under another commit.
            return self._matching_file("")

    def _matching_file(self, revision: str) -> Path:
        with explaining_failure(str(self)):
            files = self._download(revision)
        if (found := _digest(files)) != self.digest:
            raise CutisError(
                f"the weights of {self.name} have changed: {files[0]} has the digest {found}, not "
                f"{self.digest}, so its scores would be wrong. Delete that model's folder from "
                "the download cache and run again with a network, or copy the folder from a "
                "machine where these weights work."
            )
        return files[0]

    def _unpinned_file(self) -> Path:
        """Find a format-1 model's weights, preferring this machine's copy as likeliest its own."""
        with suppress(_Unavailable), explaining_failure(self.name):
            return self._download(self.revision, local_only=True)[0]
        with explaining_failure(self.name):
            return self._download(self.revision)[0]

    def _repository(self) -> str | None:
        """Return its repository on the hub, or None for the few of timm's models that have none."""
        if self.has_own_config:
            return self.name.partition(":")[2]
        if self.name in KNOWN:
            return f"timm/{self.name}"
        import timm

        return timm.models.get_pretrained_cfg(_tagged_name(self.name)).hf_hub_id

    def _download(self, revision: str, local_only: bool = False) -> list[Path]:
        """Download the file of weights, and then config.json if it has its own."""
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import EntryNotFoundError

        if not (repository := self._repository()):
            return [self._download_from_url()]

        def file(name: str, at: str = revision) -> Path:
            return Path(
                hf_hub_download(repository, name, revision=at or None, local_files_only=local_only)
            )

        try:
            weights = file(SAFE_WEIGHTS)
        except EntryNotFoundError:
            weights = file(PICKLED_WEIGHTS)
        return [weights, file(CONFIG, weights.parent.name)] if self.has_own_config else [weights]

    def _download_from_url(self) -> Path:
        from timm.models import get_pretrained_cfg
        from timm.models._hub import download_cached_file

        if self.revision:
            raise CutisError(f"{self.name} is not on the hub, so it has no revisions. Drop the @.")
        return Path(download_cached_file(get_pretrained_cfg(self.name).url))


class _Unavailable(CutisError):
    """Weights that could not be fetched or read, as opposed to wrong ones."""


@contextmanager
def explaining_failure(weights: str) -> Iterator[None]:
    """Turns a failure to fetch or read weights into an error that says what to do."""
    try:
        yield
    except CutisError:
        raise
    except Exception as error:  # The hub, timm and PyTorch each raise their own kinds.
        cause = str(error).strip().partition("\n")[0]
        raise _Unavailable(
            f"cannot load the weights of {weights}: {cause} Without a network, copy "
            "~/.cache/huggingface from a machine that has used them, and set HF_HUB_OFFLINE=1. "
            "For a new model, you can instead copy config.json and model.safetensors into a "
            "folder, and give that as --encoder (for vgg-transfer, as --set backbone=FOLDER)."
        ) from error


def file_digest(path: Path) -> bytes:
    """A file's SHA-256."""
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").digest()


def _digest(files: list[Path]) -> str:
    return "-".join(file_digest(file).hex()[:16] for file in files)


def _tagged_name(name: str) -> str:
    """Add its weights' tag to a timm name, since timm's default tag changes between releases."""
    import timm

    if not timm.is_model(name):
        raise CutisError(
            f'"{name}" is neither a folder nor a timm model. Give dinov2-small, a name such as '
            "resnet50.a1_in1k or hf-hub:owner/model, or a folder with config.json and weights."
        )
    architecture = name.partition(".")[0]
    tagged = timm.list_pretrained(f"{architecture}.*")
    if not tagged:
        raise CutisError(f"timm has no pretrained weights for {architecture}. Name another.")
    if name == architecture:
        name = f"{name}.{timm.models.get_pretrained_cfg(name).tag}"
    if name not in tagged:
        raise CutisError(f'unknown weights "{name}". Choose from: {", ".join(tagged)}.')
    return name
