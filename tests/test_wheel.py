import os
import subprocess
import sys
from pathlib import Path

import pytest

import cutis

PACKAGE = Path(cutis.__file__).parent
pytestmark = pytest.mark.skipif(
    not (PACKAGE.parents[1] / "pyproject.toml").exists(), reason="needs the source tree"
)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder into which pip has built and installed the wheel, without its dependencies."""
    target = tmp_path_factory.mktemp("site")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--no-compile", "--target", target, PACKAGE.parents[1]], check=True)
    return target


def test_the_wheel_holds_every_file_of_the_package(installed):
    def files(folder):
        found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
        return {path for path in found if "__pycache__" not in path.parts}

    assert files(installed / "cutis") == files(PACKAGE)


def test_it_runs_outside_the_checkout(installed, lesions, biopsies, tmp_path):
    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(installed)}
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    script = installed / "bin" / "cutis"
    assert run("-c", "import cutis; print(cutis.__file__)").startswith(str(installed))
    assert "p_malignant" in run(script, "screen", min((lesions.parent / "images").iterdir()))
    assert "acanthosis" in run(script, "terms", biopsies, "--page", "terms.html")
    assert "<mark" in (tmp_path / "terms.html").read_text()
