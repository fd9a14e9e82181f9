"""How kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from llvmlite.binding import get_host_cpu_features
from numba import config, njit


def _target_features() -> list[str]:
    named = config.CPU_FEATURES  # type: ignore[attr-defined]
    if named is not None:
        return named.split(",")
    try:
        features = get_host_cpu_features().flatten().split(",")
    except RuntimeError:  # LLVM cannot read this CPU, and Numba compiles for a plain one
        return []
    if config.ENABLE_AVX:  # type: ignore[attr-defined]
        return features
    return [feature for feature in features if not feature.startswith("+avx")]


def _sources_digest() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


FEATURES = _target_features()
"""Of the CPU that Numba compiles for, such as "+avx2": the host's, unless NUMBA_CPU_FEATURES names others."""

SOURCES_DIGEST = _sources_digest()
"""Numba notices a change only in the file of the cached function itself, so the cache is named after all sources."""

# Numba does not document `no_cfunc_wrapper` and `no_cpython_wrapper`. They stay because the wrappers that they leave
# out are never called, and would make the first compilation much longer.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}

inner: Any = njit(**OPTIONS, no_cpython_wrapper=True)  # type: ignore[call-overload]
"""Compile a function that only kernels call."""


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, on first use.

    It is cached beside the source, or in the user's cache folder when the package is read-only.
    """
    function.__qualname__ += f"_{SOURCES_DIGEST}"
    try:
        return njit(function, cache=True, **OPTIONS)
    except RuntimeError:  # neither folder can be written: every process compiles
        return njit(function, **OPTIONS)
