"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from cutis.errors import CutisError


def _option(name: str, metavar: str, text: str) -> Any:
    return Option(name, metavar=metavar, help=text, show_default=False)


Data = Annotated[list[Path], Argument(metavar="DATA...", help="Tables or dataset folders.")]
Inputs = Annotated[list[str], Argument(metavar="INPUT...", help="Images, folders or tables.")]
Force = Annotated[bool, Option("--force", help="Replace an earlier model or run.")]
Overwrite = Annotated[
    bool, Option("--force", help="Replace --out even if it was edited, or is not from cutis.")
]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, help="Seeds the splits and the learners.")]
Skip = Annotated[bool, Option("--skip-unreadable", help="Leave out missing and damaged images.")]
Csv = Annotated[Path | None, _option("--out", "CSV", "Write the results here.")]

ModelOrStarter = Annotated[
    Path | None, _option("--model", "FILE", "By default, the starter model.")
]

Images = Annotated[Path | None, _option("--images", "DIR", "Where the table's images are.")]
ImageColumn = Annotated[str | None, _option("--image-column", "NAME", "The column of images.")]
LabelColumn = Annotated[str | None, _option("--label-column", "NAME", "The column of diagnoses.")]
ReportColumn = Annotated[str | None, _option("--report-column", "NAME", "The column of reports.")]
GroupColumn = Annotated[
    str | None, _option("--group-column", "NAME", "The column of patient ids, or none.")
]
BagColumn = Annotated[
    str | None, _option("--bag-column", "NAME", "The column of specimens with several images.")
]
Mpp = Annotated[
    float | None, _option("--mpp", "MICRONS", "Per pixel, for biopsy images that state no scale.")
]
MaskValue = Annotated[
    list[str] | None, _option("--mask-value", "N=TERM", "What a mask's value marks; repeatable.")
]
Map = Annotated[
    list[str] | None, _option("--map", "TEXT=CLASS", "What a diagnosis means; repeatable.")
]
Where = Annotated[
    list[str] | None, _option("--where", "COLUMN=A,B", "Keep these rows; != drops them.")
]
Vocabulary = Annotated[
    Path | None, _option("--vocabulary", "TOML", "The lab's own terms and phrases.")
]
Target = Annotated[
    str | None,
    _option(
        "--target",
        "POLICY",
        "melanoma, malignant, referable, diagnosis, or your own positive values.",
    ),
]

Encoder = Annotated[
    str | None, _option("--encoder", "NAME", "dinov2-small (default), a timm name or a folder.")
]
Weights = Annotated[
    str | None, _option("--encoder", "PATH", "Where the model's local weights now are.")
]
Precision = Annotated[
    str | None,
    _option("--precision", "KIND", "int8 (default on a CPU), float16 (on a GPU) or float32."),
]
Scheduler = Annotated[
    str | None, _option("--scheduler", "ADDRESS", "Work on this Dask scheduler's cluster.")
]
Sensitivity = Annotated[
    float | None, _option("--sensitivity", "FRACTION", "What thresholds aim at (0.95).")
]
Set = Annotated[list[str] | None, _option("--set", "NAME=VALUE", "A method's setting; repeatable.")]


def pairs(option: str, values: list[str] | None) -> dict[str, str]:
    split = str.rpartition if option == "--map" else str.partition
    parsed = {}
    for text in values or ():
        key, sign, value = split(text, "=")
        if not sign:
            raise CutisError(f'{option} "{text}" has no "=". Write it as NAME=VALUE.')
        parsed[key.strip()] = value.strip()
    return parsed


def api_arguments(options: dict[str, Any]) -> dict[str, Any]:
    """A command's options are the Python verb's arguments; those not set keep its defaults."""
    parsed = {
        "settings": pairs("--set", options.get("settings")),
        "mapping": pairs("--map", options.get("mapping")),
        "mask_values": pairs("--mask-value", options.get("mask_values")),
    }
    return {
        name: value for name, value in (options | parsed).items() if value not in (None, [], {})
    }
