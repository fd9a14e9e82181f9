"""Content digests: the identity of data, fits and scores."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

DIGITS = 32  # hexadecimal, so 128 bits; MLflow allows a data set's digest 36


def digest(*parts: Any) -> str:
    """The start of the SHA-256 of any nesting of JSON values and arrays, whatever their key or memory order.

    Digests are stored, so what goes into one is a format.
    """
    text = json.dumps(parts, sort_keys=True, default=_describe_array)
    return hashlib.sha256(text.encode()).hexdigest()[:DIGITS]


def sha256(path: Path) -> str:
    """The SHA-256 of a file, in hex."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _describe_array(array: np.ndarray) -> list[Any]:
    return [array.dtype.str, array.shape, hashlib.sha256(array.tobytes()).hexdigest()]
