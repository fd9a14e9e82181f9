"""Which code and libraries made a number."""

import platform
import subprocess
from collections.abc import Mapping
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


@cache
def code_digest() -> str:
    """That of the source when this process first asked. One that lives long must ask as it starts."""
    return installed_digest()


@cache
def versions() -> dict[str, str]:
    """The tags `code.*` and `library.*` of a run."""
    tags = {"code.version": version("synthmarket"), "code.digest": code_digest()}
    if (SOURCE / ".git").exists():
        command = ["git", "-C", str(SOURCE), "describe", "--always", "--dirty", "--abbrev=40"]
        tags["code.commit"] = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    tags["library.python"] = platform.python_version()
    return tags | {f"library.{name}": version(name) for name in LIBRARIES}


def code_label(tags: Mapping[str, str]) -> str:
    """The release and the commit, or else the digest, that such tags name."""
    return f"{tags['code.version']} {tags.get('code.commit') or tags['code.digest']}"
