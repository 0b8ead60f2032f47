"""The JSON of the HTTP API. These docstrings are the OpenAPI schema's descriptions."""

from typing import Annotated, Literal

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

MOST_ROWS = 20_000
MOST_PHOTOS, MOST_COVARIATES = 16, 100
BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
UPLOAD = {"requestBody": {"required": True, "description": "One image file.", "content": BINARY}}

Decision = Literal["refer", "routine", "retake", "error"]
Modality = Literal["dermoscopic", "clinical"]
Text = Annotated[str, Field(max_length=4096)]
Term = Annotated[str, Field(pattern=r"^[^;]+$", max_length=200)]


class Message(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Refusal(Message):
    detail: str
    """What is wrong, and what to do."""


class CardResult(Message):
    trial: str
    """How the images were held out."""
    subset: str
    figures: list[tuple[str, str]]
    """Each figure's name and its value, as text."""


class CardSections(Message):
    refers_on: list[str]
    """The labels that lead to referral."""
    is_distribution: bool
    """Whether the labels are diagnoses, whose probabilities sum to 1."""
    shares: list[float | None]
    """Of each label, among the training images."""
    cautions: list[str]
    training: list[str]
    results: list[CardResult]
    credit: str


class Served(Message):
    name: str
    """The model's file name and the start of that file's SHA-256."""
    job: str
    """`screening` or `annotation`."""
    method: str
    thresholds: dict[str, float]
    """The probability from which each label is called."""
    mpp: float | None
    """The microns per pixel at which it works. If it has one, it needs each image's own."""
    covariates: list[str]
    """The facts that it can use beside the photos, such as age."""
    card: list[str]
    """The model card, as paragraphs of plain text."""
    sections: CardSections
    """The same card, in parts."""


class Service(Message):
    version: str
    models: list[Served]
    upload_mb: int
    megapixels: int
    queue: int


class Answer(Message):
    model: str
    probabilities: dict[str, float | None]
    """By label. Empty for an image that was too poor to score."""
    note: str
    thumbnail: str | None = None
    """A JPEG data URI, if asked for."""


class Photo(Message):
    model_config = ConfigDict(extra="forbid")

    data: Base64Bytes
    """The image file, in Base64."""
    modality: Modality | None = None


class Lesion(Message):
    model_config = ConfigDict(extra="forbid")

    photos: Annotated[list[Photo], Field(min_length=1, max_length=MOST_PHOTOS)]
    """Of one lesion, at one visit."""
    covariates: dict[Text, Text | float | bool | None] = {}
    """By the names that the model lists. Any may be left out."""


class Screened(Answer):
    decision: Decision
    """Never `error`: a file that cannot be read is refused with status 422."""
    thresholds: dict[str, float | None]
    """By label, those that this photo was judged by. Empty for a retake.

    Where the labels are one distribution, each holds the one threshold for the referable sum."""
    reasons: list[str]
    """The labels that lead to referral and have reached their thresholds."""
    urgency: float | None
    """Orders a worklist: the mean probability of the labels that lead to referral."""
    diagnoses: list[str] = []
    """Likeliest first, such as `nevus (0.81)`; empty unless the model gives a differential."""


class Annotation(Answer):
    terms: list[str]
    """Those that have reached their thresholds."""
    mpp: float | None
    """The image's microns per pixel, if known."""
    diagnoses: list[str]
    """Likeliest first, such as `psoriasis (0.81)`; empty unless the model knows their rates."""


class Explanation(Message):
    picture: str
    """The image, upright and without its tags, as a JPEG data URI."""
    overlays: dict[str, str]
    """By label: the picture with its heat map or its regions."""
    note: str
    """How to read the overlays, or why there are none."""


class Case(Message):
    image: Text
    decision: Decision
    probabilities: dict[Term, float | None] = {}
    note: Text = ""
    diagnoses: list[Text] = []
    model: Text = ""


class Review(Message):
    image: Text
    reviewed: bool
    """Rows that nobody has reviewed are left out of the table."""
    terms: list[Term]
    """The terms that are present."""
    offered: list[Term]
    """The terms that the reviewer chose among. Any other is unknown for this image."""
    diagnosis: Text = ""
    patient_id: Text = ""
    mpp: float | None = None


Cases = Annotated[list[Case], Field(min_length=1, max_length=MOST_ROWS)]
Reviews = Annotated[list[Review], Field(min_length=1, max_length=MOST_ROWS)]
