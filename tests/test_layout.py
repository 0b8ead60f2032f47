"""The folders stay small enough to take in at a glance, and imports form no loop."""

from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

ROOT = Path(__file__).parents[1]
MOST_MODULES = 16


@pytest.mark.parametrize("tree", ["src", "tests"])
def test_no_folder_holds_too_many_modules(tree):
    modules = (path for path in (ROOT / tree).rglob("*.py") if not path.name.startswith("__"))
    sizes = Counter(path.parent.relative_to(ROOT) for path in modules)
    assert sizes
    assert not {folder: size for folder, size in sizes.items() if size > MOST_MODULES}


def test_imports_form_no_loop():
    """Imports inside functions and for type checking count too. A CycleError names the loop."""
    graph = grimp.build_graph("cutis", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 100
