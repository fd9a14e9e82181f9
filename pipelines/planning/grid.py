"""The grid of cells, each a model at a seed, and the recipe behind each model's name."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from pipelines.project.folder import CONFIG, Project
from pipelines.project.provenance import CODE_DIGEST
from pipelines.project.references import Ref
from synth_models.digests import digest
from synth_models.errors import SynthError, unknown
from synth_models.models.base import MAX_SEED, Generator
from synth_models.models.registry import MODELS, create, model_class
from synth_models.models.settings import number

IDENTITY = ("train_digest", "model", "version", "seed", "budget")  # a fit's fields, beside its settings


class Cell(NamedTuple):
    model: str
    seed: int

    @classmethod
    def parse(cls, key: str) -> Self:
        """The cell of a partition key. Seeds typed into the Dagster UI arrive here as text."""
        model, _, seed = key.partition("|")
        return cls(model, parse_seed(seed))

    @property
    def key(self) -> str:
        return f"{self.model}|{self.seed}"

    def is_among(self, models: list[str], seeds: list[int]) -> bool:
        """An empty list stands for all."""
        return (not models or self.model in models) and (not seeds or self.seed in seeds)

    def __str__(self) -> str:
        return f"{self.model} seed {self.seed}"


def parse_seed(text: str) -> int:
    plain = text.isdecimal() and len(text) < 20 and str(int(text)) == text
    return number("a seed", int(text) if plain else text, int, 0, MAX_SEED)


class Recipe(Ref):
    """A model with every setting resolved."""

    model: str
    version: int
    settings: dict[str, Any]
    quick: bool

    @classmethod
    def of(cls, fields: dict[str, Any]) -> Self:
        """The recipe behind a fit's fields."""
        settings = {key: value for key, value in fields.items() if key not in IDENTITY}
        quick = fields["budget"] == "quick"
        return cls(model=fields["model"], version=fields["version"], settings=settings, quick=quick)

    def create(self, seed: int = 0) -> Generator:
        return create(self.model, seed=seed, **self.settings)

    def fields(self, train_digest: str, seed: int) -> dict[str, Any]:
        """All that moves the weights; the fit id is its digest."""
        identity = (train_digest, self.model, self.version, seed, "quick" if self.quick else "full")
        return dict(zip(IDENTITY, identity, strict=True)) | self.settings


def model_names(project: Project) -> list[str]:
    """Registered models and named variants, cheapest first."""
    names = dict.fromkeys([*MODELS, *project.config.models])
    return sorted(names, key=lambda name: list(MODELS).index(base_model(project, name)))


def base_model(project: Project, name: str) -> str:
    if name not in MODELS and name not in project.config.models:
        raise unknown("model", name, dict.fromkeys([*MODELS, *project.config.models]))
    base = str(project.config.models.get(name, {}).get("model", name))
    if base not in MODELS:
        raise SynthError(f"{CONFIG}: [models.{name}]: {unknown('model', base, MODELS)}, or name one with `model =`")
    if name in MODELS and base != name:
        raise SynthError(f"{CONFIG}: [models.{name}]: a variant of {base} needs a name of its own")
    return base


def recipe(project: Project, name: str, quick: bool = False) -> Recipe:
    """Resolve a name. The answer is kept for this code, because asking a network's class means importing torch."""
    base = base_model(project, name)
    given = {key: value for key, value in project.config.models.get(name, {}).items() if key != "model"}
    key = digest(CODE_DIGEST, base, repr(sorted(given.items())), quick)
    if known := project.store.read(Recipe, "recipes", key):
        return known
    kind = model_class(base)
    try:
        settings = vars(kind.resolve(base, given))
    except SynthError as error:
        raise SynthError(f"{CONFIG}: [models.{name}]: {error}") from None
    if quick:
        settings = settings | {key: min(value, settings[key]) for key, value in kind.quick.items()}
    resolved = Recipe(model=base, version=kind.version, settings=settings, quick=quick)
    project.store.cache(resolved, "recipes", key)
    return resolved


def grid_models(project: Project) -> list[str]:
    """The models of `[grid]`, and every variant."""
    for name in project.config.grid.models:
        base_model(project, name)
    return [name for name in model_names(project) if name in project.config.grid.models or name not in MODELS]


def configured_cells(project: Project) -> set[Cell]:
    return {Cell(model, seed) for model in grid_models(project) for seed in project.config.grid.seeds}


def added_cells(project: Project) -> set[Cell]:
    """Cells from outside synth.toml that were asked for on the command line or in the UI."""
    keys = (path.stem.replace(".", "|") for path in project.store.ref_path("added").parent.glob("[!.]*.json"))
    return {Cell.parse(key) for key in keys}


def add_cells(project: Project, cells: Iterable[Cell]) -> None:
    for cell in set(cells) - configured_cells(project):
        project.store.write(Ref(), "added", cell.key)


def drop_cells(project: Project, cells: Iterable[Cell]) -> None:
    """Take added cells off the grid. Their runs stay in MLflow."""
    for cell in cells:
        project.store.forget("added", cell.key)


def grid(project: Project) -> list[Cell]:
    """Every cell that is kept up to date, cheapest first."""
    names = model_names(project)
    cells = [cell for cell in configured_cells(project) | added_cells(project) if cell.model in names]
    return sorted(cells, key=lambda cell: (names.index(cell.model), cell.seed))


def select(project: Project, models: list[str], seeds: list[int]) -> list[Cell]:
    """The cells that a command names, which join the grid. Unnamed models or seeds are those of the grid."""
    for name in [*models, *grid_models(project)]:
        recipe(project, name)
    seeds = [parse_seed(str(seed)) for seed in seeds]
    if models or seeds:
        named = models or grid_models(project)
        add_cells(project, (Cell(model, seed) for model in named for seed in seeds or project.config.grid.seeds))
    return [cell for cell in grid(project) if cell.is_among(models, seeds)]
