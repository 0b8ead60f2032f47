"""The public sets that the starter learns from, and what is known of each photo."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from cutis.data.dataset import Dataset
from cutis.data.labels.modalities import CLINICAL, DERMOSCOPIC, stated_modality
from cutis.data.labels.taxonomy import TAXONOMY
from cutis.data.loading import load_dataset
from cutis.errors import CutisError
from cutis.model.preparation import checked

CLINICS = {
    "ham10000": "HAM10000",
    "milk10k": "MILK10k",
    "isic_uda1": "ISIC UDA-1 and 2017",
    "isic_acral": "ISIC acral",
    "pad_ufes_20": "PAD-UFES-20",
    "isic2017": "ISIC UDA-1 and 2017",
}
"""By folder. UDA-1 is a part of the 2017 challenge's data, so the two count as one source."""
HISTOLOGY = "skin_he"
MASKS = {"ham10000": "masks/{}_segmentation.png", "pad_ufes_20": "masks/{}_mask.png"}

CLASSES = [
    "melanoma", "basal cell carcinoma", "squamous cell carcinoma", "other malignant",
    "actinic keratosis", "nevus", "benign keratosis", "dermatofibroma", "vascular lesion",
    "other benign",
]  # fmt: skip
LABELS = ["melanoma", "malignant"]
MEANINGS = np.array([[getattr(TAXONOMY[c], label) for label in LABELS] for c in CLASSES], float)
POOLED = "actinic keratosis or carcinoma in situ"
COARSE = {
    POOLED: ["actinic keratosis", "squamous cell carcinoma"],
    "benign": [name for name in CLASSES if not TAXONOMY[name].referable],
}
SITES = {
    "palms, soles, hands or feet": "acral|hand|foot",
    "head and neck": "head|face|scalp|ear$|neck|nose|lip",
    "limbs": "extremity|arm|thigh",
    "trunk": "trunk|torso|back|chest|abdomen",
}
SITE_COLUMNS = ("anatom_site_special", "anatom_site_general", "localization", "site", "region")
FITZPATRICK = {"I or II": "1|2|I|II", "III or IV": "3|4|III|IV", "V or VI": "5|6|V|VI"}


@dataclass(frozen=True, eq=False)
class Sources:
    dataset: Dataset
    """Copies of one photo share a group, also across sets."""
    photos: pd.DataFrame
    """Each one's `clinic`, `modality`, `diagnosis`, `site`, `skin` and `mask` file, or blanks."""
    histology: list[Path]
    """Examples of what is not a photo of skin."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        if missing := [name for name in (*CLINICS, HISTOLOGY) if not (folder / name).is_dir()]:
            raise CutisError(f"{folder} lacks the folders {', '.join(missing)}.")
        dataset = checked(load_dataset([folder / name for name in CLINICS]))
        cases, table = dataset.cases, dataset.table.fillna("")
        stated = [stated_modality(row) or DERMOSCOPIC for row in table.to_dict("records")]
        photos = pd.DataFrame(
            {
                "clinic": cases["source"].map(CLINICS),
                "modality": np.where(cases["source"] == "pad_ufes_20", CLINICAL, stated),
                "diagnosis": _finest_diagnoses(cases, folder / "milk10k"),
                "site": _sites(table),
                "skin": _skin_types(table),
                "mask": list(map(_mask, [folder] * len(cases), cases["source"], cases["content"])),
            }
        )
        return cls(dataset, photos, sorted((folder / HISTOLOGY).glob("*.jpg")))

    @property
    def allowed(self) -> np.ndarray:
        """(photos, CLASSES): the diagnoses that each photo's truth leaves open."""
        options = [COARSE.get(name, [name]) for name in self.photos["diagnosis"]]
        return np.array([[name in own for name in CLASSES] for own in options])


def _finest_diagnoses(cases: pd.DataFrame, milk: Path) -> pd.Series:
    """MILK10k's supplement tells the actinic keratoses from the carcinomas in situ."""
    supplement = pd.read_csv(milk / "MILK10k_Training_Supplement.csv", index_col="isic_id")
    written = cases["image"].map(supplement["diagnosis_full"]).fillna("")
    parted = np.where(written.str.contains("carcinoma"), *reversed(COARSE[POOLED]))
    return cases["diagnosis"].mask((cases["diagnosis"] == POOLED) & (written != ""), parted)


def _sites(table: pd.DataFrame) -> np.ndarray:
    written = table[list(SITE_COLUMNS)].agg(" ".join, axis=1).str.strip().str.lower()
    return np.select([written.str.contains(words) for words in SITES.values()], list(SITES), "")


def _skin_types(table: pd.DataFrame) -> np.ndarray:
    """MILK10k grades tone from 0 (very dark) to 5, which is not Fitzpatrick's scale."""
    types = table["fitzpatrick_skin_type"] + table["fitspatrick"].str.removesuffix(".0")
    named = np.select([types.str.fullmatch(c) for c in FITZPATRICK.values()], list(FITZPATRICK), "")
    tones = table["skin_tone_class"].replace({"0": "0 or 1", "1": "0 or 1"})
    return np.select(
        [tones != "", named != ""],
        ["MILK10k tone " + tones, "Fitzpatrick " + named.astype(object)],
        "",
    )


def _mask(folder: Path, source: str, photo: Path) -> Path | None:
    file = folder / source / MASKS[source].format(photo.stem) if source in MASKS else None
    return file if file and file.exists() else None
