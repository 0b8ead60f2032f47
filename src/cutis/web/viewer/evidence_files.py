"""A biopsy image's evidence as a file, since a slide takes minutes to read again."""

import io
from pathlib import Path

import numpy as np

from cutis.report.explain.evidence import Evidence

FIELDS = ("labels", "probabilities", "called", "regions", "scores", "cuts")


def packed(evidence: Evidence, model: str) -> bytes:
    """Pack evidence as NumPy's .npz: the model's name, and an array for each field."""
    arrays = {name: value for name in FIELDS if (value := getattr(evidence, name)) is not None}
    arrays["scores"] = np.asarray(evidence.scores, dtype=np.float32)
    arrays["withheld"] = [evidence.withheld.get(k, "") for k in range(len(evidence.labels))]
    buffer = io.BytesIO()
    np.savez_compressed(buffer, model=model, **arrays)
    return buffer.getvalue()


def unpacked(path: Path, model: str) -> Evidence | None:
    """Read stored evidence. None if there is no such file, or if it is another model's."""
    if not path.exists():
        return None
    with np.load(path) as file:
        arrays = dict(file)
    if arrays.pop("model") != model:
        return None
    withheld = {k: str(why) for k, why in enumerate(arrays.pop("withheld", ())) if why}
    return Evidence(labels=arrays.pop("labels").tolist(), withheld=withheld, **arrays)
