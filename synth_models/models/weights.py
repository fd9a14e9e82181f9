"""Typed views of a model's weights, which are stored as one flat mapping of names to arrays."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

Record = TypeVar("Record", bound=NamedTuple)


def read_record(kind: type[Record], weights: Mapping[str, Any]) -> Record:
    """The weights that a NamedTuple names, uncopied. Its field names are thus part of the model's file format."""
    return kind._make(weights[name] for name in kind._fields)
