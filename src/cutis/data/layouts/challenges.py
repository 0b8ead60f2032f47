"""The files that ISIC's challenges take as a submission.

Their scorer wants exactly these columns, every image or lesion once, and a number in every cell.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from cutis.data.images.reading import SUFFIXES
from cutis.data.inputs import Input, table_of
from cutis.data.labels.classes import COMMONEST, NARROW
from cutis.data.layouts.known import LESION
from cutis.data.tables.cells import is_blank
from cutis.errors import CutisError
from cutis.progress import log

MILK_LESION = re.compile(r"IL_\d+")
"""MILK10k's download has a folder of this name for each lesion's photos."""


@dataclass(frozen=True)
class Challenge:
    """One challenge's columns, and what it is scored on."""

    columns: dict[str, tuple[str, ...]]
    """In order, each with the diagnoses that it takes."""
    per_lesion: bool = False
    at_equal_priors: bool = True
    """Whether it ranks by balanced accuracy, for which a rare class counts as a common one."""

    def ids(self, inputs: Sequence[Input]) -> list[str]:
        """Name each input's row in the file, or refuse."""
        if self.per_lesion:
            return _lesion_ids(inputs)
        seen: dict[str, str] = {}
        for item in inputs:
            path = _path(item)
            name = path.stem if path.suffix.lower() in SUFFIXES else path.name
            if name in seen:
                raise CutisError(
                    f'"{seen[name]}" and "{item.name}" would both be the row {name}. A submission '
                    "takes each image once."
                )
            seen[name] = item.name
        return list(seen)

    def summing(self, diagnoses: Sequence[str]) -> np.ndarray:
        """Make the (diagnoses, columns) matrix that sums a model's classes into the columns."""
        narrow = [name if name in NARROW else COMMONEST[name] for name in diagnoses]
        return np.array([[name in own for own in self.columns.values()] for name in narrow], float)

    def table(
        self, ids: Sequence[str], diagnoses: Sequence[str], p: np.ndarray, shares: np.ndarray
    ) -> pd.DataFrame:
        """Lay out (inputs, diagnoses) probabilities `p`, which hold at these class `shares`."""
        summing = self.summing(diagnoses)
        known, values = summing.sum(axis=0) > 0, p @ summing
        if lacking := [name for name, has in zip(self.columns, known, strict=True) if not has]:
            log.warning("The model has no class for %s, which are 0.", ", ".join(lacking))
        if self.at_equal_priors and not np.isnan(shares).any():
            values[:, known] /= (shares @ summing)[known]
            log.info("The probabilities are at equal priors, as balanced accuracy is scored.")
        values[:, known] += np.finfo(float).tiny  # All of a row may have had no column.
        values /= values.sum(axis=1, keepdims=True)
        rows = pd.Index(ids, name="lesion_id" if self.per_lesion else "image")
        table = pd.DataFrame(values, rows, list(self.columns))
        return table.groupby(level=0, sort=False).mean().reset_index()


MEL, NV, BCC = ("melanoma",), ("nevus",), ("basal cell carcinoma",)
AK, SCC = ("actinic keratosis",), ("squamous cell carcinoma",)
BKL, DF, VASC = ("benign keratosis",), ("dermatofibroma",), ("vascular lesion",)
BEN_OTH, MAL_OTH = ("other benign",), ("other malignant",)
CHALLENGES = {
    "isic2018": Challenge(
        {"MEL": MEL, "NV": NV, "BCC": BCC, "AKIEC": AK + SCC, "BKL": BKL, "DF": DF, "VASC": VASC}
    ),
    "isic2019": Challenge(
        {"MEL": MEL, "NV": NV, "BCC": BCC, "AK": AK, "BKL": BKL, "DF": DF, "VASC": VASC}
        | {"SCC": SCC, "UNK": BEN_OTH + MAL_OTH}
    ),
    "milk10k": Challenge(
        {"AKIEC": AK, "BCC": BCC, "BEN_OTH": BEN_OTH, "BKL": BKL, "DF": DF, "INF": ()}
        | {"MAL_OTH": MAL_OTH, "MEL": MEL, "NV": NV, "SCCKA": SCC, "VASC": VASC},
        per_lesion=True,
        at_equal_priors=False,
    ),
}


def _path(item: Input) -> PurePosixPath:
    return PurePosixPath(item.name.replace("\\", "/"))


def _lesion_ids(inputs: Sequence[Input]) -> list[str]:
    table = table_of(inputs)
    column = table.find(LESION)

    def lesion_of(item: Input) -> str:
        if column and not is_blank(stated := item.columns.get(column, "")):
            return stated
        if MILK_LESION.fullmatch(folder := _path(item).parent.name):
            return folder
        raise CutisError(
            f'"{item.name}" has no lesion id, and this challenge takes a row per lesion. Give its '
            "table of metadata, which has a lesion_id column."
        )

    return list(map(lesion_of, inputs))
