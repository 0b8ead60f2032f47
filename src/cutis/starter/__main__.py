"""python -m cutis.starter FOLDER"""

import logging
import sys
from pathlib import Path

from cutis.errors import CutisError
from cutis.progress import log
from cutis.starter.building import build
from cutis.starter.sources import Sources

if len(sys.argv) != 2:
    sys.exit(f"Usage: {__doc__}")
logging.basicConfig(format="%(message)s")
log.setLevel(logging.INFO)
try:
    build(Sources.read(Path(sys.argv[1])))
except CutisError as error:
    sys.exit(str(error))
