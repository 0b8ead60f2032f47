"""The table layouts that cutis recognises, as data."""

from dataclasses import dataclass, field

from cutis.data.tables import Table

IMAGE = (
    "image", "image_path", "file_path", "img_path", "image_file", "image_filename", "file_name",
    "image_name", "image_id", "file", "photo", "photo_id", "picture", "img", "img_name", "img_id",
    "path", "isic_id",
)  # fmt: skip
DIAGNOSIS = (
    "diagnosis", "dx", "diagnostic", "final_diagnosis", "histological_diagnosis",
    "pathology_diagnosis", "diagnose", "label", "class",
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


@dataclass(frozen=True)
class Layout:
    name: str
    signature: tuple[str, ...]
    """Columns that together identify the truth table."""
    truth: tuple[tuple[str, ...], ...] = (DIAGNOSIS, ("benign_malignant",), *zip(FLAGS))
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
