"""What the assets tell Dagster: their pool, and the text and pictures that it shows."""

from base64 import b64encode
from collections.abc import Iterable

import dagster as dg

CPU_POOL = "cpu"  # a slot for each cell at work. A pool of GPUs would hold up the models that need none.


def picture(png: bytes) -> dg.MetadataValue:
    return dg.MetadataValue.md(f"![figure](data:image/png;base64,{b64encode(png).decode()})")


def lines(texts: Iterable[str]) -> dg.MetadataValue:
    """Text that may hold a user's words, so never Markdown."""
    return dg.MetadataValue.text("\n".join(texts) or "none")
