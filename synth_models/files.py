"""Files that appear whole or not at all, and the one format in which arrays are stored."""

import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from synth_models.digests import digest
from synth_models.errors import SynthError

FORMAT = 1  # of a file of arrays; a release reads its own and every earlier one

Arrays = dict[str, np.ndarray]


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` if the block succeeds, and is removed otherwise."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.part{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray], **header: Any) -> None:
    """Write a safetensors file whose metadata holds the format version, a JSON header and a digest of both parts."""
    from safetensors.numpy import save  # deferred, so that models load on a host without it

    metadata = {"format": str(FORMAT), "header": json.dumps(header), "digest": digest(header, arrays)}
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with atomic(path) as scratch:
        scratch.write_bytes(save(contiguous, metadata))


def read_arrays(path: Path) -> tuple[Arrays, dict[str, Any]]:
    """The arrays and header of a file from `write_arrays`, checked against its digest."""
    from safetensors import SafetensorError, safe_open

    if not path.is_file():
        raise SynthError(f"{path} is not a file")
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        version = int(metadata["format"])
        header = json.loads(metadata["header"])
        expected_digest = metadata["digest"]
    except (SafetensorError, KeyError, ValueError) as error:
        raise SynthError(f"{path} is damaged, or was not written by synthmarket ({error})") from error
    if version > FORMAT:
        raise SynthError(f"{path} has format {version} and this release reads up to {FORMAT}: upgrade synthmarket")
    if digest(header, arrays) != expected_digest:
        raise SynthError(f"{path} is damaged: its content does not match its digest")
    return arrays, header


def nest(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """Put arrays under a prefix, so that several sets share one file."""
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def unnest(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """The set that `nest` put under a prefix."""
    start = f"{prefix}/"
    return {name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)}
