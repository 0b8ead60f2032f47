"""Sealing a dataset as a test set."""

import os
from pathlib import Path

from cutis.data.loading import as_dataset
from cutis.evaluation.seals import Seal, keep, registry
from cutis.model.preparation import checked
from cutis.options import with_keywords
from cutis.progress import counted, log
from cutis.runs.request import SealRequest


@with_keywords(SealRequest)
def seal(request: SealRequest) -> Path:
    """Fix a dataset as a test set, and return the seal's file.

    From then on training on its images is refused, and every evaluation on them is counted.

    Parameters:
        data: The path of a table or a dataset folder.

    Example:
        >>> cutis.seal("held-out").parent.name
        'held-out'
    """
    path = Path(request.data).expanduser().resolve()
    folder = path if path.is_dir() else path.parent
    made = Seal.of(checked(as_dataset(path, request.reading), request.skip_unreadable), folder)
    folders = [folder, registry()] if os.access(folder, os.W_OK) else [registry()]
    if any((place / made.file_name).exists() for place in folders):
        log.info("These images were sealed before. That seal and its ledger stand.")
    keep(made, folders)
    log.info("%s of %s are sealed.", counted(len(made.digests), "image"), made.name)
    return folders[0] / made.file_name
