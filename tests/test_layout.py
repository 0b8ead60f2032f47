"""The folders stay small enough to take in at a glance."""

from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MOST_MODULES = 16


@pytest.mark.parametrize("tree", ["src", "tests"])
def test_no_folder_holds_too_many_modules(tree):
    modules = (path for path in (ROOT / tree).rglob("*.py") if not path.name.startswith("__"))
    sizes = Counter(path.parent.relative_to(ROOT) for path in modules)
    assert sizes
    assert not {folder: size for folder, size in sizes.items() if size > MOST_MODULES}
