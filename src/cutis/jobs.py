"""The two jobs, screening and annotation, and what differs between them.

Other code asks a job for the trait that it needs, and never compares names.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Job:
    """The traits of one kind of work."""

    name: str
    """As run folders and the web API write it."""
    command: str
    """The one that scores new images."""
    default_method: str
    labels_from_diagnosis: bool
    """Whether a label policy derives the labels from each lesion's diagnosis. If not, they are
    terms, which the data states."""
    unlabelled: str
    """Why a row with no known label is left out."""
    fewest_positives: int
    fewest_negatives: int
    """The groups of each kind from which a label can be learnt."""
    decides: bool
    """Whether a case is referred, routine or a retake, by thresholds set for a sensitivity."""
    averages_labels: bool
    """Whether methods are compared on the average over labels, and not on each label."""
    reads_tissue: bool
    """Whether the images are stained sections, with evidence for each term in some region."""

    def __str__(self) -> str:
        return self.name


SCREENING = Job(
    name="screening",
    command="screen",
    default_method="encoder",
    labels_from_diagnosis=True,
    unlabelled="the diagnosis settles no label",
    fewest_positives=3,
    fewest_negatives=3,
    decides=True,
    averages_labels=False,
    reads_tissue=False,
)
ANNOTATION = Job(
    name="annotation",
    command="annotate",
    default_method="deep-miml",
    labels_from_diagnosis=False,
    unlabelled="no report or terms",
    fewest_positives=1,
    fewest_negatives=0,
    decides=False,
    averages_labels=True,
    reads_tissue=True,
)
JOBS = {job.name: job for job in (SCREENING, ANNOTATION)}
