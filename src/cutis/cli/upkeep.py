"""The commands that need no data: demo and cache."""

from pathlib import Path
from typing import Annotated

from typer import Option

from cutis.cli import options as o


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")] = Path("cutis-demo"),
    force: o.Overwrite = False,
) -> None:
    """Try both jobs on generated pictures; needs no data."""
    from cutis.demo import run_demo

    for title, path in run_demo(out, force).items():
        print(f"{title} (synthetic): {path}")


def cache(clear: Annotated[bool, Option("--clear", help="Empty it.")] = False) -> None:
    """Show where the cache is and how large, or empty it."""
    from cutis.storage.cache import cache_folder, cache_limit, cache_sizes, clear_cache

    if clear:
        clear_cache()
    print(f"{cache_folder()} (limit {cache_limit() / 1e9:g} GB)")
    for section, size in cache_sizes().items():
        print(f"  {section}: {size / 1e6:,.1f} MB")
