"""The trained model and its file."""

import hashlib
from os import PathLike
from pathlib import Path

import pandas as pd

from cutis.errors import CutisError
from cutis.features.networks.published import Published
from cutis.features.networks.skin import STARTER
from cutis.features.networks.weights import pin_weights
from cutis.learn.lesion_network import heads  # noqa: F401  Makes the starter's learner known.
from cutis.methods import METHODS
from cutis.model.fitted import FittedModel
from cutis.model.migration import FORMAT, migrate, unverifiable_weights
from cutis.model.scoring_request import AnnotateRequest, ScreenRequest
from cutis.options import method_with_keywords
from cutis.progress import log
from cutis.storage.archive import DAMAGE, read_archive, unpack, write_archive
from cutis.storage.atomic import check_size, check_writable, replacing

LARGEST_MODEL = 4 << 30


class Model(FittedModel, kind="Model"):
    """A trained model. `train` makes one, and `load_model` opens one."""

    @method_with_keywords(ScreenRequest)
    def screen(self, request: ScreenRequest) -> pd.DataFrame:
        """Score lesion photos, and decide on each: refer, routine, retake or error.

        The result has a row per input: `image`, `decision`, a `p_<label>` per label, `note` and
        `model`. An input that fails gets the decision `error`, and raises nothing. A model that
        gives a differential adds `diagnoses`, the likeliest few. With `submission`, the result is
        that challenge's table instead.

        Parameters:
            inputs: The path of an image, folder or table; a data frame; a file's bytes; a PIL
                image; an array; or a list of those.

        Example:
            >>> results = cutis.load_model("lesions.cutis").screen("lesions")
            >>> referred = results[results["decision"] == "refer"]
        """
        from cutis.model.screening import screen

        return screen(self, request)

    @method_with_keywords(AnnotateRequest)
    def annotate(self, request: AnnotateRequest) -> pd.DataFrame:
        """Give biopsy images their pathology terms.

        The result has a row per input: `image`, `terms`, a `p_<term>` per term, `note` and `model`.
        With `bag_column`, it has a row per specimen.

        Parameters:
            inputs: As for `screen`. They may also be whole slides.

        Example:
            >>> results = cutis.train("biopsies").annotate("biopsies")
            >>> called = results["terms"].str.split(";")
        """
        from cutis.model.annotation import annotate

        return annotate(self, request)

    def save(self, path: str | PathLike[str], force: bool = False) -> None:
        """Write the model to a .cutis file. `force` replaces an earlier one."""
        check_model_destination(Path(path), force)
        with replacing(Path(path)) as scratch:
            write_archive(scratch, self, {"format": FORMAT, "method": self.method})
        self._name = _name_of(Path(path))


def load_model(
    path: str | PathLike[str] | None = None, encoder: str | PathLike[str] | None = None
) -> Model:
    """Open a model file.

    Parameters:
        path: A .cutis file. By default, the starter model.
        encoder: Where the model's local weights now lie, if they have moved.

    Example:
        >>> cutis.load_model("lesions.cutis").labels
        ['melanoma']
    """
    path = (
        STARTER
        if path is None or (str(path) == "starter" and not Path(path).exists())
        else Path(path)
    )
    check_size(path, LARGEST_MODEL)
    try:
        model = _unpacked(path)
    except CutisError:
        raise
    except DAMAGE as error:
        raise CutisError(f"{path} is not a cutis model, or is damaged ({error}).") from error
    if encoder:
        _check_weights(model, str(encoder), path)
    model._name = _name_of(path)
    return model


def check_model_destination(path: Path, force: bool) -> None:
    if path.is_dir():
        raise CutisError(f"{path} is a folder. Give the model a file name, such as lesions.cutis.")
    if path.exists() and not force:
        raise CutisError(f"{path} exists. Add --force to replace it.")
    if path.exists() and path.suffix != ".cutis":
        raise CutisError(f"{path} exists and is not a .cutis file, so it is not replaced.")
    check_writable(path)


def _check_weights(model: Model, encoder: str, path: Path) -> None:
    """Refuse weights that are not the model's. Pinning a folder also records where it lies."""
    own = set(model.extractor.pretrained.values() if model.extractor else ())
    # A published name with no revision leaves the choice of that to the model.
    names = {Published.parse(weights).name for weights in own}
    if encoder not in own | names and pin_weights(encoder) not in own:
        raise CutisError(f"{encoder} does not hold the weights that {path.name} was trained on.")


def _unpacked(path: Path) -> Model:
    document, arrays = read_archive(path)
    if document["format"] > FORMAT or document["method"] not in METHODS:
        raise CutisError(f"{path} was written by a newer release. Upgrade cutis to open it.")
    METHODS[document["method"]].parts()  # Importing them makes their classes known.
    model = unpack(document["content"], arrays)
    if not isinstance(model, Model) or not model.card.text() or not model.learner.get_params():
        raise TypeError("it holds no model")
    migrate(model, document["format"])
    for weights in unverifiable_weights(model):
        log.warning(
            "%s records no digest of %s, so a change to those weights would go unnoticed. "
            "Train it again to record one.", path.name, weights,
        )  # fmt: skip
    return model


def _name_of(path: Path) -> str:
    with path.open("rb") as file:
        return f"{path.name}@{hashlib.file_digest(file, 'sha256').hexdigest()[:8]}"
