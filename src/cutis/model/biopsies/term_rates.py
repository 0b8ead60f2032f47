"""How a model of terms ranks diagnoses: the rates that it learns, and their use."""

import numpy as np

from cutis.data.dataset import Dataset
from cutis.data.tables.free_text import names_a_class
from cutis.learn.diagnosis_ranking import DiagnosisRates
from cutis.progress import counted, log


def stored_rates(dataset: Dataset) -> DiagnosisRates | None:
    """Learn the rates that go into a model file, if its terms come with diagnoses."""
    diagnoses = set(dataset.cases["diagnosis"]) - {""}
    if dataset.job.labels_from_diagnosis or dataset.exclusive or len(diagnoses) < 2:
        return None
    kept = rankable(dataset)
    if others := len(diagnoses) - len(kept):
        log.warning(
            "Not in the model, as free text about a patient could look the same: %s in few "
            "patients or unfamiliar words. To rank them, give annotate a table of rates with "
            "--diagnoses.",
            counted(others, "diagnosis", "diagnoses"),
        )
    return learn_rates(dataset, kept) if len(kept) >= 2 else None


def rankable(dataset: Dataset) -> list[str]:
    """List the diagnoses that are plainly classes, and no remarks about a patient."""
    rows = dataset.cases.groupby("diagnosis").indices
    return [name for name in sorted(rows) if name and names_a_class(name, dataset, rows[name])]


def learn_rates(dataset: Dataset, classes: list[str]) -> DiagnosisRates | None:
    """Learn these diagnoses' term rates, counting a group once, as its images repeat a report."""
    diagnoses = dataset.cases["diagnosis"]
    learnt = diagnoses.where(diagnoses.isin(classes), "").to_numpy()
    if not any(learnt):
        return None
    cases = dataset.truth.groupby([dataset.groups, learnt]).max()
    return DiagnosisRates.learn(cases.to_numpy(), list(cases.index.get_level_values(1)))


def through_terms(
    rates: DiagnosisRates, prevalence: np.ndarray, probabilities: np.ndarray, called: np.ndarray
) -> np.ndarray:
    """Turn (images, terms) answers into (images, diagnoses) probabilities.

    A row is NaN unless a term with rates is called: a ranking on absent terms alone would give
    normal skin, or glass, whichever disease has the fewest findings.
    """
    rated = ~np.isnan(rates.rates[:, : len(prevalence)]).all(axis=0)
    unlearnt = (0, rates.rates.shape[1] - len(prevalence))
    padded = np.pad(probabilities, ((0, 0), unlearnt), constant_values=np.nan)
    posteriors = rates.posterior(padded, np.pad(prevalence, unlearnt))
    return np.where(((called == 1) & rated).any(axis=1, keepdims=True), posteriors, np.nan)
