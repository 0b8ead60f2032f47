"""The software on which results depend."""

import hashlib
import json
import platform
import shutil
import subprocess
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution, version
from pathlib import Path

from cutis._version import __version__

LIBRARIES = (
    "numpy", "scipy", "scikit-learn", "scikit-image", "numba", "pandas", "pillow", "torch", "timm",
    "onnxruntime",
)  # fmt: skip


def library_versions() -> dict[str, str]:
    """Return the versions of those that are installed: PyTorch and timm are an extra."""
    installed = {"cutis": __version__}  # An editable install keeps the number that it had then.
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            installed[name] = version(name)
    return installed


@cache
def versions() -> dict[str, str]:
    """Name the software in use. `code` hashes cutis's source, to show uncommitted changes."""
    package = Path(__file__).parent
    code = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(package.rglob("*.py"))))
    return library_versions() | {
        "commit": _commit(package.parents[1]) or "unknown",
        "code": code.hexdigest()[:12],
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
    }


def _commit(checkout: Path) -> str:
    """Find the running checkout's commit, or that of the git URL which pip installed (PEP 610)."""
    if (checkout / ".git").exists() and (git := shutil.which("git")):
        command = [git, "-C", str(checkout), "rev-parse", "HEAD"]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()
    origin = json.loads(distribution("cutis").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id", "")
