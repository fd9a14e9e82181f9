"""The schema of synth.toml."""

import re
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError

from synth_models.data.periods import LastDay
from synth_models.data.settings import DataSettings, comma_separated
from synth_models.errors import SynthError, unknown
from synth_models.models.base import MAX_SEED
from synth_models.models.registry import MODELS

CONFIG = "synth.toml"
DEFAULT_MODELS = ("gaussian", "bootstrap", "garch", "volnet", "tforcing", "timegci", "timegan")
MAX_SEEDS = 1_000
MAX_FINDINGS = 3  # in one message

# What a setting must be, by the type of pydantic's finding. The fields in braces come from the finding's context.
REQUIREMENTS = {
    **dict.fromkeys(["int_type", "int_parsing", "int_from_float"], "be a whole number"),
    **dict.fromkeys(["float_type", "float_parsing"], "be a number"),
    **dict.fromkeys(["bool_type", "bool_parsing"], "be true or false"),
    **dict.fromkeys(["string_type", "path_type"], "be text in quotes"),
    **dict.fromkeys(["model_type", "dict_type"], "be a table of settings, under a heading in square brackets"),
    "tuple_type": "be one value, or a list in square brackets",
    "literal_error": "be {expected}",
    "greater_than": "be above {gt:,g}",
    "greater_than_equal": "be at least {ge:,.0f}",
    "less_than": "be below {lt:,g}",
    "less_than_equal": "be at most {le:,.0f}",
    "string_pattern_mismatch": "be a name that starts with a letter and holds only letters, digits, _ and -",
    "string_too_long": "have at most {max_length} characters",
}


def _zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, OSError):
        raise ValueError(f'unknown time zone {name!r}; write one such as "Europe/London"') from None


def _cron(text: str) -> str:
    import dagster as dg

    try:
        dg.ScheduleDefinition(name="trial", job_name="trial", cron_schedule=text)
    except dg.DagsterInvalidDefinitionError:
        raise ValueError(f'{text!r} is not a cron schedule such as "30 18 * * 1-5"') from None
    return text


def _device(text: str) -> str:
    name = text.strip().lower().replace("gpu", "cuda")
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9][0-9]?))?", name):
        raise ValueError(f'write "auto", "cpu", "cuda", or one GPU such as "cuda:0", not {text!r}')
    return name


def _seeds(value: Any) -> Any:
    """One seed, a list, or a text of them.

    >>> _seeds(42), _seeds("1, 2")
    ([42], [1, 2])
    """
    seeds = comma_separated(value)
    if not isinstance(seeds, list):
        return seeds
    return [int(seed) if isinstance(seed, str) and seed.isdecimal() else seed for seed in seeds]


def _share(value: Any) -> Any:
    """A percentage as a share of 1.

    >>> _share("20%"), _share(0.2)
    (0.2, 0.2)
    """
    if isinstance(value, str) and re.fullmatch(r"\d+(\.\d+)? ?%", value):
        return float(value.removesuffix("%")) / 100
    return value


def _not_empty(items: tuple[Any, ...]) -> tuple[Any, ...]:
    if not items:
        raise ValueError("must name at least one; leave the line out for the default")
    return items


# Names become partition keys and file names.
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$", max_length=64)]
Seed = Annotated[int, Field(ge=0, le=MAX_SEED, strict=True)]
Port = Annotated[int, Field(ge=1, le=65_535)]


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Split(Table):
    holdout: Annotated[float, Field(gt=0, lt=1), BeforeValidator(_share)] = 0.2
    train_end: LastDay | None = None


class Grid(Table):
    models: Annotated[tuple[Name, ...], BeforeValidator(comma_separated), AfterValidator(_not_empty)] = DEFAULT_MODELS
    seeds: Annotated[
        tuple[Seed, ...], Field(max_length=MAX_SEEDS), BeforeValidator(_seeds), AfterValidator(_not_empty)
    ] = (42,)


class Evaluation(Table):
    paths: int = Field(default=4096, ge=256, le=100_000)
    horizon: int = Field(default=24, ge=10, le=252)


class Training(Table):
    checkpoint_seconds: float = Field(default=20, ge=0)
    device: Annotated[str, AfterValidator(_device)] = "auto"


class Refresh(Table):
    cron: Annotated[str, AfterValidator(_cron)] = "30 18 * * 1-5"
    timezone: Annotated[str, AfterValidator(_zone)] = "America/New_York"


class Ui(Table):
    dagster_port: Port = 3000
    mlflow_port: Port = 5050  # macOS keeps 5000, MLflow's own default, for AirPlay


class Cluster(Table):
    enabled: bool = False
    name: Name = "synthmarket"
    cells: int = Field(default=8, ge=1, le=256)


class Config(Table):
    data: DataSettings = DataSettings()
    split: Split = Split()
    grid: Grid = Grid()
    models: dict[Name, dict[str, Any]] = {}
    evaluation: Evaluation = Evaluation()
    training: Training = Training()
    refresh: Refresh = Refresh()
    ui: Ui = Ui()
    cluster: Cluster = Cluster()

    def base_model(self, name: str) -> str:
        """The registered model that `name` is, or is a variant of."""
        if name not in MODELS and name not in self.models:
            raise unknown("model", name, dict.fromkeys([*MODELS, *self.models]))
        base = str(self.models.get(name, {}).get("model", name))
        if base not in MODELS:
            raise SynthError(f"{CONFIG}: [models.{name}]: {unknown('model', base, MODELS)}, or name one with `model =`")
        if name in MODELS and base != name:
            raise SynthError(f"{CONFIG}: [models.{name}]: a variant of {base} needs a name of its own")
        return base


TABLES = {name: type(field.default) for name, field in Config.model_fields.items() if name != "models"}
HEADINGS = {key: name for name, table in TABLES.items() for key in table.model_fields}  # where each setting belongs


def read_config(path: Path) -> Config:
    try:
        return Config(**tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        raise SynthError(f"{path.name}: {complaint(error)}") from None
    except ValueError as error:
        raise SynthError(
            f'{path.name} is not valid TOML: {error}. Text needs quotes and a list needs brackets: ["garch", "volnet"]'
        ) from None


def complaint(error: ValidationError) -> str:
    """Pydantic's findings on one line, in the terms of synth.toml."""
    findings = []
    for finding in error.errors():
        keys = [part for part in finding["loc"] if isinstance(part, str) and part != "[key]"]
        fault = _fault(finding, keys)
        findings.append(f"{'.'.join(keys)}: {fault}" if keys else fault)
    return "; ".join(findings[:MAX_FINDINGS])


def _fault(finding: Mapping[str, Any], keys: list[str]) -> str:
    kind, given, context = finding["type"], finding["input"], finding.get("ctx", {})
    if kind == "value_error":
        return finding["msg"].removeprefix("Value error, ")
    if kind == "extra_forbidden":
        return f"no such setting{_hint(keys)}"
    if kind == "dict_type" and keys == ["models"]:
        return "the list of models belongs under [grid]"
    if kind == "too_long":
        return f"must name at most {context['max_length']:,}"
    if kind in REQUIREMENTS:
        return f"must {REQUIREMENTS[kind].format(**context)}, not {given!r}"
    return f"{finding['msg']}, not {given!r}"


def _hint(keys: list[str]) -> str:
    """Where a stray key belongs, or the likeliest typo.

    >>> _hint(["seeds"]), _hint(["grid", "seed"])
    ('; it belongs under [grid]', " (did you mean 'seeds'?)")
    """
    *heading, key = keys
    if key in HEADINGS:
        return f"; it belongs under [{HEADINGS[key]}]"
    table = TABLES[heading[0]] if heading else Config
    matches = get_close_matches(key, table.model_fields, n=1)
    return f" (did you mean {matches[0]!r}?)" if matches else f"; choose from {', '.join(table.model_fields)}"
