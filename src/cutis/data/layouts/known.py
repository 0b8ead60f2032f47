"""The table layouts that cutis recognises, as data."""

from dataclasses import dataclass, field

from cutis.data.tables.table import Table

IMAGE = (
    "image", "image_path", "file_path", "img_path", "image_file", "image_filename", "file_name",
    "image_name", "image_id", "file", "photo", "photo_id", "picture", "img", "img_name", "img_id",
    "path", "isic_id", "ddi_file", "bcn_filename", "midas_file_name", "md5hash",
)  # fmt: skip
SLIDE = ("slide", "wsi", "slide_id")
"""These name the image where no other column does, as in TRIDENT's and CLAM's tables."""
DIAGNOSIS = (
    "diagnosis", "dx", "diagnostic", "final_diagnosis", "histological_diagnosis",
    "pathology_diagnosis", "diagnose", "label", "class", "disease", "diagnostico", "diagnóstico",
    "diagnosi",
)  # fmt: skip
TERMS = ("terms",)
REPORT = ("report", "report_text", "pathology_report", "microscopy", "microscopic_description")
PATIENT = ("patient_id", "patient", "patient_number", "patient_no", "subject_id", "subject")
LESION = ("lesion_id", "lesion_number", "lesion_no")
OTHER_GROUPS = ("slide_id", "specimen_id", "case_id", "case_num", "case_number", "group_id")

FLAGS = {
    "melanoma": ("melanoma", "non-melanoma"),
    "is_melanoma": ("melanoma", "non-melanoma"),
    "malignant": ("malignant", "benign"),
    "is_malignant": ("malignant", "benign"),
    "target": ("malignant", "benign"),
}
"""Yes-or-no truth columns, with what yes and no mean."""
COARSE = ("benign_malignant", *FLAGS)
"""Truth columns that name no particular diagnosis."""
PROVENANCE = ("dxtype", "diagnosisconfirmtype", "confirmedby")
"""The keys of columns that say how a diagnosis was reached."""


@dataclass(frozen=True)
class Layout:
    name: str
    signature: tuple[str, ...]
    """Columns that together identify the truth table."""
    truth: tuple[tuple[str, ...], ...] = (DIAGNOSIS, *zip(COARSE))
    """Truth columns, finest first, each with its synonyms. The first that says something counts."""
    complete: bool = False
    """Whether the coarser columns are reliable enough to stand in for an unfamiliar fine name."""
    one_hot: tuple[str, ...] = ()
    """Columns that each mark one diagnosis."""
    unmarked: str = ""
    """The diagnosis of a row with no mark."""
    meanings: dict[str, str] = field(default_factory=dict)
    """Diagnoses with a particular meaning in this dataset; empty where they say nothing."""
    join: str = ""
    """The key on which metadata tables beside the truth table are joined."""
    twins: tuple[str, ...] = ()
    """Columns of a table beside it that pairs repeated images."""
    views: dict[str, str] = field(default_factory=dict)
    """Where a row has several images: each column, and its modality."""
    aliases: dict[str, str] = field(default_factory=dict)
    """Plainer names for some columns."""
    split_lists: dict[str, str] = field(default_factory=dict)
    """For each part of its official split, the file that lists those rows, counted from 0."""


DERM12345 = {
    "melanoma": "anm",
    "squamous cell carcinoma": "bd",
    "other malignant": "ch ks mpd",
    "nevus": "acb acd ajb ajd bdb cb ccb ccd cd cjb db jb jd mcb rd srjd",
    "benign keratosis": "isl lk ls sl",
    "vascular lesion": "angk ha la pg sa",
}
"""The codes that only that dataset uses. It counts a cutaneous horn, `ch`, as malignant."""

PLAIN = Layout("plain table", ())
LAYOUTS = (
    Layout("HAM10000", ("lesion_id", "image_id", "dx", "dx_type")),
    Layout(
        "ISIC Archive",
        ("isic_id", "diagnosis_1"),
        truth=(("diagnosis_3",), ("diagnosis_2",), ("diagnosis_1",)),
        complete=True,
        join="isic_id",
    ),
    Layout(
        "ISIC Archive, earlier columns",
        ("isic_id", "diagnosis", "benign_malignant"),
        complete=True,
        meanings={"other": ""},
        join="isic_id",
    ),
    Layout(
        "ISIC 2024",
        ("isic_id", "iddx_1"),
        truth=(("iddx_3",), ("iddx_2",), ("iddx_1",)),
        complete=True,
        join="isic_id",
    ),
    Layout("ISIC 2024 ground truth", ("isic_id", "malignant"), join="isic_id"),
    Layout(
        "ISIC 2020",
        ("image_name", "patient_id", "diagnosis", "benign_malignant", "target"),
        truth=(("diagnosis",), ("target",)),
        meanings={"atypical melanocytic proliferation": "benign"},
        twins=("image_name_1", "image_name_2"),
    ),
    Layout(
        "MILK10k",
        ("lesion_id", "MEL", "NV", "SCCKA"),
        one_hot=(
            "AKIEC", "BCC", "BEN_OTH", "BKL", "DF", "INF", "MAL_OTH", "MEL", "NV", "SCCKA", "VASC",
        ),
        meanings={"inf": "other benign"},
        join="lesion_id",
    ),
    Layout(
        "ISIC 2019",
        ("image", "MEL", "NV", "BCC"),
        one_hot=("MEL", "NV", "BCC", "AK", "AKIEC", "BKL", "DF", "VASC", "SCC", "UNK"),
        join="image",
    ),
    Layout(
        "ISIC 2017",
        ("image_id", "melanoma", "seborrheic_keratosis"),
        one_hot=("melanoma", "seborrheic_keratosis"),
        unmarked="nevus",
        join="image_id",
    ),
    Layout("PAD-UFES-20", ("patient_id", "lesion_id", "img_id", "diagnostic")),
    Layout(
        "derm7pt",
        ("case_num", "diagnosis", "clinic", "derm"),
        meanings={"miscellaneous": "non-melanoma"},
        views={"derm": "dermoscopic", "clinic": "clinical"},
        aliases={"level_of_diagnostic_difficulty": "difficulty", "case_num": "lesion_id"},
        split_lists={part: f"{part}_indexes.csv" for part in ("train", "valid", "test")},
    ),
    Layout("PH2", ("image_name", "common_nevus", "atypical_nevus", "melanoma")),
    Layout("BCN20000", ("bcn_filename", "diagnosis")),
    Layout("DDI", ("ddi_file", "disease", "malignant")),
    # Its coarser columns are not checked, as they count actinic keratosis as malignant.
    Layout("Fitzpatrick17k", ("md5hash", "label", "three_partition_label")),
    Layout(
        "Derm12345",
        ("image_id", "label", "malignancy", "main_class_1", "sub_class"),
        truth=(("label",), ("malignancy",)),
        meanings={code: name for name, codes in DERM12345.items() for code in codes.split()},
    ),
    Layout(
        "MIDAS",
        ("midas_file_name", "midas_path"),
        truth=(("midas_path",),),
        aliases={"midas_record_id": "patient_id"},
        meanings={
            "malignant- ak": "actinic keratosis",
            "other- non-neoplastic, inflammatory, infectious": "other benign",
            "other- melanocytic lesion, possible re-excision (severe, spitz, aimp)":
                "indeterminate",
            "melanocytic tumor, possible re-excision (severe, spitz, aimp)": "indeterminate",
        },
    ),
)  # fmt: skip

TRUTH = (*TERMS, *REPORT, *(name for synonyms in PLAIN.truth for name in synonyms))
KNOWN_COLUMNS = (
    *IMAGE, *TRUTH, *PATIENT, *LESION, *OTHER_GROUPS,
    *(column for layout in LAYOUTS for column in (*layout.signature, *layout.twins)),
)  # fmt: skip


def layout_of(table: Table) -> Layout:
    matching = (known for known in LAYOUTS if all(table.find([name]) for name in known.signature))
    return next(matching, PLAIN)
