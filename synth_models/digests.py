"""Content digests: the identity of data, fits and scores."""

import hashlib
import json
from typing import Any

import numpy as np


def digest(*parts: Any) -> str:
    """32 hex digits (MLflow allows 36) of any nesting of JSON values and arrays, whatever their key or memory order."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=_describe).encode()).hexdigest()[:32]


def _describe(array: np.ndarray) -> list[Any]:
    return [array.dtype.str, array.shape, hashlib.sha256(array.tobytes()).hexdigest()]
