"""python -m cutis.starter HAM10000 MILK10K UDA1"""

import logging
import sys

from cutis.data.loading import load_dataset
from cutis.features.skin import ASSETS
from cutis.model.preparation import checked
from cutis.progress import log
from cutis.starter.building import build

if len(sys.argv) < 3:
    sys.exit(f"Usage: {__doc__}")
logging.basicConfig(format="%(message)s")
log.setLevel(logging.INFO)
build(checked(load_dataset(sys.argv[1:])), ASSETS)
