"""From a biopsy image's probabilities to terms, diagnoses and evidence."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from cutis.data.dataset import Dataset
from cutis.data.groups import group_columns, read_links, rows_by_key
from cutis.data.images.reading import Source, read_image, read_with_size
from cutis.data.images.staining import SIDE, UNSTAINED, why_not_a_section
from cutis.data.inputs import Input, gather, joined, table_of
from cutis.data.labels.term_rates import read_rates
from cutis.data.labels.terms import SEPARATOR
from cutis.data.language.vocabulary_file import shipped_terms
from cutis.data.slides.feature_files import is_feature_file
from cutis.data.slides.slide import is_slide
from cutis.data.specimens import Specimen, specimen_names, specimen_numbers
from cutis.errors import CutisError, UnreadableImage, UnusableImage
from cutis.features.extractor import Features
from cutis.jobs import ANNOTATION
from cutis.learn.diagnosis_ranking import DiagnosisRates
from cutis.model.biopsies.term_rates import through_terms
from cutis.model.fitted import FittedModel
from cutis.model.prediction import Score, likeliest, results_frame, score_each
from cutis.model.scoring_request import AnnotateRequest
from cutis.progress import log
from cutis.report.explain.evidence import Evidence

DIAGNOSES_SHOWN = 5
STAIN_SAMPLE = 24
FEW_GROUPS = 5
Members = tuple[str, list[int]]
"""A specimen's name, and its inputs' positions."""


def annotate(model: FittedModel, request: AnnotateRequest) -> pd.DataFrame:
    """Score each image, or each specimen if there is a bag column, and write any evidence pages."""
    model.check_job(ANNOTATION)
    inputs = gather(request.inputs, request.reading)
    if request.scheduler and model.extractor:
        model.prefetch(inputs, request.mpp, request.scheduler)
    rates = _lab_rates(model, Path(request.diagnoses)) if request.diagnoses else model.diagnoses
    column = request.bag_column
    specimens = specimens_of(inputs, column, request.group_column) if column else None
    folder = None
    if request.explain:
        from cutis.report.explain.evidence_pages import EvidenceFolder

        if not model.extractor:
            raise CutisError("ready-made bags have no picture to show evidence on. Drop --explain.")
        folder = EvidenceFolder(Path(request.explain), model.name, [item.name for item in inputs])

    def features(row: int) -> Features:
        mpp = model.scale_of(inputs[row], request.mpp)
        return model.features(inputs[row].source, mpp=mpp)  # type: ignore[arg-type]

    def score(row: int, source: Source) -> Score:
        mpp = model.scale_of(inputs[row], request.mpp)
        result = score_section(model, source, mpp, with_evidence=bool(folder))
        if folder and result.evidence:
            (ranked,) = ranked_diagnoses(model, [result], rates)
            picture, size = read_with_size(source, side_needed=600)
            folder.write_page(row, picture, size, result.evidence, ranked, result.doubt)
        return replace(result, evidence=None)  # A slide's is too large to keep for every row.

    scores = score_each(model, inputs, score)
    if folder:
        folder.write_index(_results(model, inputs, scores, None))
    if specimens:
        inputs, scores = pool_specimens(model, inputs, scores, specimens, features)
    return _results(model, inputs, scores, rates)


def score_section(
    model: FittedModel, source: Source, mpp: float | None, with_evidence: bool = False
) -> Score:
    """Score one image of tissue, at the scale that `model.scale_of` gives for it."""
    _check_section(model, source)
    bag = model.features(source, mpp=mpp)
    evidence = Evidence.of(model.learner, bag, model.labels) if with_evidence else None
    return replace(_score_of(model, bag, _doubt(model, mpp)), evidence=evidence)


def _score_of(model: FittedModel, bag: Features | Specimen, doubt: str) -> Score:
    probabilities = model.learner.predict_proba([bag])
    return Score(probabilities[0], model.learner.decide(probabilities)[0], doubt=doubt)


def _check_section(model: FittedModel, source: Source) -> None:
    """Refuse a picture that is not stained tissue.

    Slides are not judged here: a scan can only be blank, which its extractor finds.
    """
    reads_pictures = model.extractor and not model.extractor.reads_feature_files
    judged = reads_pictures and not (is_slide(source) or is_feature_file(source))
    if judged and (why := why_not_a_section(read_image(source, SIDE), model.h_and_e)):
        raise UnusableImage(why)


def is_h_and_e(dataset: Dataset) -> bool:
    """Whether the training images pass for H&E. If not, a model cannot demand it of others."""
    sample = dataset.cases["content"].sample(min(len(dataset), STAIN_SAMPLE), random_state=0)
    fields = (read_image(source, SIDE) for source in sample if not is_slide(source))
    return sum(why_not_a_section(field) == UNSTAINED for field in fields) <= len(sample) / 5


def warn_of_rare_terms(dataset: Dataset) -> None:
    groups = (dataset.truth == 1).groupby(dataset.groups).any().sum()
    if rare := ", ".join(groups.index[groups < FEW_GROUPS]):
        log.warning("In under %d patients, so their calls are unreliable: %s", FEW_GROUPS, rare)


def _lab_rates(model: FittedModel, path: Path) -> DiagnosisRates:
    """Read a lab's table of term rates, refusing a misspelt term.

    The table may rate terms that the lab's archive could not teach the model.
    """
    if model.learner.diagnoses:
        raise CutisError(f"{model.name} gives diagnoses itself, and no terms. Drop --diagnoses.")
    terms = list(dict.fromkeys([*model.labels, *model.unlearnt, *shipped_terms()]))
    rates = DiagnosisRates(*read_rates(path, terms))
    rated = list(compress(terms, ~np.isnan(rates.rates).all(axis=0)))
    unused = [term for term in rated if term not in model.labels]
    if unused == rated:
        raise CutisError(f"{path.name} rates none of the model's terms: {', '.join(model.labels)}.")
    if unused:
        log.warning("Not in the model, so no evidence for a diagnosis: %s", ", ".join(unused))
    return rates


def _doubt(model: FittedModel, mpp: float | None) -> str:
    """A caution for an image of known scale, if the model does not know its own."""
    if not mpp or (model.extractor and model.extractor.working_mpp):
        return ""
    return (
        f"read unchanged at {mpp:g} microns per pixel, as the scale of the model's training "
        "images was not given. If theirs differs, train again with --mpp"
    )


def _results(
    model: FittedModel, inputs: Sequence[Input], scores: list[Score], rates: DiagnosisRates | None
) -> pd.DataFrame:
    terms = [SEPARATOR.join(np.array(model.labels)[score.called]) for score in scores]
    after = {"note": [score.note or score.doubt for score in scores]}
    if rates or model.learner.diagnoses:
        after["diagnoses"] = ranked_diagnoses(model, scores, rates)
    return results_frame(model, inputs, scores, {"terms": terms}, after)


def ranked_diagnoses(
    model: FittedModel, scores: list[Score], rates: DiagnosisRates | None
) -> list[str]:
    """Each image's likeliest diagnoses, as in `psoriasis (0.81);lichen planus (0.12)`."""
    names: Sequence[str] = model.learner.diagnoses
    p, called = np.array([s.probabilities for s in scores]), np.array([s.called for s in scores])
    if rates:
        names, p = rates.diagnoses, through_terms(rates, model.card.prevalence, p, called)
    return [likeliest(names, row, DIAGNOSES_SHOWN) if names else "" for row in p]


def specimens_of(inputs: Sequence[Input], column: str, patient_column: str | None) -> list[Members]:
    """Each specimen's name and its inputs' positions, from the ids in `column`."""
    table = table_of(inputs)
    if table.cells.empty:
        raise CutisError(f'--bag-column needs a table with the columns image and "{column}".')
    columns = group_columns(table, patient_column, specimen=column, pooling=True)
    links = read_links(table, columns, "")
    names = specimen_names(table, columns, links)
    members = rows_by_key(specimen_numbers(links, [item.origin for item in inputs]))
    return [(names[rows[0]], rows) for rows in members]


def pool_specimens(
    model: FittedModel,
    inputs: Sequence[Input],
    scores: Sequence[Score],
    specimens: list[Members],
    features: Callable[[int], Features],
) -> tuple[list[Input], list[Score]]:
    """Score each specimen on all of its images together.

    A blank image is passed over. An unreadable one might hold a term, so the row is an error.
    """

    def pooled(rows: list[int]) -> Score:
        failed = [row for row in rows if scores[row].problem]
        usable = [row for row in rows if row not in failed]
        notes = "; ".join(f"{inputs[row].name}: {scores[row].problem}" for row in failed)
        worst = [r for r in failed if isinstance(scores[r].problem, UnreadableImage)]
        if worst or not usable:
            problem = UnreadableImage(notes) if worst else UnusableImage(notes)
            return Score.failed(problem, len(model.labels))
        doubts = [notes and f"passed over {notes}", *(scores[row].doubt for row in usable)]
        doubt = "; ".join(dict.fromkeys(filter(None, doubts)))
        return _score_of(model, Specimen([*map(features, usable)]), doubt)

    named = [_named(name, joined([inputs[row] for row in rows])) for name, rows in specimens]
    return named, [pooled(rows) for _, rows in specimens]


def _named(name: str, images: Input) -> Input:
    """A specimen's input under its id, or under its image's name if it has none."""
    return Input(name or images.name, images.source, {"images": images.name} | images.columns)
