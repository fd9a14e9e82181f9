"""Which code and libraries made a number."""

import platform
import subprocess
from functools import cache
from importlib.metadata import version
from pathlib import Path

from synth_models.digests import digest

SOURCE = Path(__file__).parents[2]
LIBRARIES = ("torch", "numpy", "scipy", "scikit-learn", "numba", "arch", "polars", "dagster", "mlflow")


def installed_digest() -> str:
    """A digest of the source on disk, which also tells apart edits that were never committed."""
    paths = [path for package in ("synth_models", "pipelines") for path in (SOURCE / package).rglob("*.py")]
    return digest({path.relative_to(SOURCE).as_posix(): path.read_text("utf-8") for path in paths})


CODE_DIGEST = installed_digest()  # of the source that this process runs


@cache
def versions() -> dict[str, str]:
    tags = {"code.version": version("synthmarket"), "code.digest": CODE_DIGEST}
    if (SOURCE / ".git").exists():
        command = ["git", "-C", str(SOURCE), "describe", "--always", "--dirty", "--abbrev=40"]
        tags["code.commit"] = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    return tags | {"library.python": platform.python_version()} | {f"library.{n}": version(n) for n in LIBRARIES}
