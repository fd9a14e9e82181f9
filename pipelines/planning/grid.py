"""The grid of cells, and the recipe behind each model's name."""

from collections.abc import Iterable

from pipelines.project.config import CONFIG
from pipelines.project.folder import Project
from pipelines.project.provenance import code_digest
from pipelines.project.references import Recipe, Ref
from pipelines.project.tasks import Cell, parse_seed
from synth_models.digests import digest
from synth_models.errors import SynthError
from synth_models.models.registry import MODELS, model_class


def model_names(project: Project) -> list[str]:
    """Registered models and named variants, cheapest first."""
    names = dict.fromkeys([*MODELS, *project.config.models])
    return sorted(names, key=lambda name: list(MODELS).index(project.config.base_model(name)))


def recipe(project: Project, name: str, quick: bool = False) -> Recipe:
    """Resolve a name. The answer is kept for this code, because asking a network's class means importing torch."""
    base = project.config.base_model(name)
    given = {key: value for key, value in project.config.models.get(name, {}).items() if key != "model"}
    record = project.records.recipe(digest(code_digest(), base, repr(sorted(given.items())), quick))
    if known := record.read():
        return known
    kind = model_class(base)
    try:
        settings = vars(kind.resolve(base, given))
    except SynthError as error:
        raise SynthError(f"{CONFIG}: [models.{name}]: {error}") from None
    if quick:
        settings = settings | {key: min(ceiling, settings[key]) for key, ceiling in kind.quick.items()}
    resolved = Recipe(model=base, version=kind.version, settings=settings, quick=quick)
    record.write_if_possible(resolved)
    return resolved


def grid_models(project: Project) -> list[str]:
    """The models of `[grid]`, and every variant."""
    for name in project.config.grid.models:
        project.config.base_model(name)  # refuses an unknown one
    return [name for name in model_names(project) if name in project.config.grid.models or name not in MODELS]


def configured_cells(project: Project) -> set[Cell]:
    return {Cell(model, seed) for model in grid_models(project) for seed in project.config.grid.seeds}


def add_cells(project: Project, cells: Iterable[Cell]) -> None:
    """Put cells on the grid from outside synth.toml: from the command line, or as a seed in the UI."""
    for cell in set(cells) - configured_cells(project):
        project.records.addition(cell).write(Ref())


def drop_cells(project: Project, cells: Iterable[Cell]) -> None:
    """Take added cells off the grid. Their runs stay in MLflow."""
    for cell in cells:
        project.records.addition(cell).delete()


def grid(project: Project) -> list[Cell]:
    """Every cell that is kept up to date, cheapest first."""
    names = model_names(project)
    cells = [cell for cell in configured_cells(project) | project.records.added_cells() if cell.model in names]
    return sorted(cells, key=lambda cell: (names.index(cell.model), cell.seed))


def select(project: Project, models: list[str], seeds: list[int]) -> list[Cell]:
    """The cells that a command names, which join the grid. Unnamed models or seeds are those of the grid."""
    for name in [*models, *grid_models(project)]:
        recipe(project, name)  # refuses bad settings before any work
    seeds = [parse_seed(str(seed)) for seed in seeds]
    if models or seeds:
        named = models or grid_models(project)
        add_cells(project, (Cell(model, seed) for model in named for seed in seeds or project.config.grid.seeds))
    return [cell for cell in grid(project) if cell.is_among(models, seeds)]
