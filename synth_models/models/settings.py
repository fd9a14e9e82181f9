"""Settings: frozen dataclasses that check their own types and limits, without a library that a GPU host may lack."""

from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin

from synth_models.data.scalers import ScalerName
from synth_models.errors import SynthError


def bounded(default: float, low: float, high: float) -> Any:
    """A numeric setting that lies between `low` and `high`, both included."""
    return field(default=default, metadata={"bounds": (low, high)})


def number(name: str, value: Any, kind: type, low: float, high: float) -> Any:
    """`value` as a plain int or float, so that 1 and 1.0 give one fit id; an error if neither, or out of bounds."""
    accepted = Integral if kind is int else Real
    is_number = isinstance(value, accepted) and not isinstance(value, bool)
    if not (is_number and low <= value <= high):
        noun = "a whole number" if kind is int else "a number"
        raise SynthError(f"{name} must be {noun} from {low:,} to {high:,}, not {value!r}")
    return kind(value)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What every generator has. Fields of subclasses are `bounded` numbers, bools or Literals."""

    window: int = bounded(24, 2, 2520)
    """Days in a training sequence, and the default horizon."""
    scaler: ScalerName = "standard"
    """The units in which the model trains."""

    def __post_init__(self) -> None:
        for spec in fields(self):
            value = getattr(self, spec.name)
            if spec.type is int or spec.type is float:
                low, high = spec.metadata["bounds"]
                object.__setattr__(self, spec.name, number(spec.name, value, spec.type, low, high))
            elif get_origin(spec.type) is Literal:
                _check_choice(spec.name, value, get_args(spec.type))
            else:
                _check_choice(spec.name, value, (True, False))


def _check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    same_type = type(value) is type(choices[0])  # or 1 would pass for True, under another fit id
    if not (same_type and value in choices):
        raise SynthError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
