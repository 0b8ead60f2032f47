"""What each part of a lesion's record achieves alone: its photos, a modality, its covariates."""

import numpy as np

from cutis.data.decisions import REFER
from cutis.evaluation.intervals import auc_estimate, plain_estimate
from cutis.evaluation.results import Contribution
from cutis.evaluation.scorer import LabelScores, Scorer


def contributions(scorer: Scorer) -> list[Contribution]:
    """Score each part, and compare the whole with it on the lesions that both have a score for."""
    own, found = scorer.predictions, []
    for k, label in enumerate(scorer.labels):
        for name, part in own.parts.items():
            p = part.probabilities[:, k]
            rows = np.flatnonzero(~np.isnan(p + own.probabilities[:, k]))
            frame = scorer.frames[label].assign(p=p, called=part.decisions == REFER, retake=False)
            alone, whole = (
                LabelScores(one, rows, scorer.bootstrap) for one in (frame, scorer.frames[label])
            )
            found.append(
                Contribution(
                    method=own.method,
                    trial=own.trial,
                    label=label,
                    part=name,
                    positives=len(alone.positives),
                    negatives=len(alone.negatives),
                    auc=auc_estimate(alone.pooled, alone.groups),
                    gain=plain_estimate(whole.pooled - alone.pooled, alone.groups, -1, 1),
                    threshold=float(part.thresholds[rows, k].mean()) if len(rows) else np.nan,
                    sensitivity=scorer.bootstrap.proportion(alone.called, alone.positives),
                    specificity=scorer.bootstrap.proportion(alone.cleared, alone.negatives),
                )
            )
    return found
