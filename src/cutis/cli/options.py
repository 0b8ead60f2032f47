"""Flags that several commands share, and that the Python functions do not take."""

from pathlib import Path
from typing import Annotated

from typer import Option

from cutis.cli.records import option
from cutis.model.training_request import MODEL_OR_STARTER, MOVED_WEIGHTS
from cutis.runs.request import OVERWRITE, REPLACE_RUN

Force = Annotated[bool, option(REPLACE_RUN, "--force")]
Overwrite = Annotated[bool, option(OVERWRITE, "--force")]
Csv = Annotated[Path | None, Option("--out", metavar="CSV", help="Write the results here.")]
ModelOrStarter = Annotated[Path | None, option(MODEL_OR_STARTER)]
Weights = Annotated[str | None, option(MOVED_WEIGHTS)]
