"""Wanted ids against recorded ids. The sensor, the command line and the leaderboard all ask here."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, Literal

from pipelines.local.database import read_alias, run_states
from pipelines.planning import grid
from pipelines.planning.grid import Cell
from pipelines.planning.ingest import data_fingerprint
from pipelines.project.folder import Project
from pipelines.project.references import (
    SECTIONS,
    ChampionRef,
    DataRef,
    Failure,
    FitRef,
    LeaderboardRef,
    ScoresRef,
    SequencesRef,
    Task,
)
from synth_models.digests import digest
from synth_models.evaluation.card import VERSION

State = Literal["current", "stale", "failed", "missing"]


@dataclass(frozen=True)
class Status:
    """Where a cell stands. Only a current cell has scores, so old ones never sit beside new ones."""

    cell: Cell
    state: State
    fit_id: str | None = None  # the wanted one
    quick: bool = False
    reason: str = ""
    fit: FitRef | None = None  # the recorded fit, if it is the wanted one
    evaluation_id: str | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    gates: dict[str, bool] = field(default_factory=dict)

    def satisfies(self, quick: bool) -> bool:
        """A full fit serves a quick request too."""
        return self.state == "current" and (quick or not self.quick)


def evaluation_id(project: Project, fit: FitRef, data: DataRef) -> str:
    """The cell's seed is also its sampling seed, so that the spread over seeds includes sampling noise."""
    settings = project.config.evaluation.model_dump() | {"quick": fit.quick}
    return digest(fit.weights_digest, data.train.digest, data.holdout.digest, VERSION, fit.fields["seed"], settings)


def changes(old: dict[str, Any], new: dict[str, Any]) -> str:
    """The fields that differ.

    >>> changes({"steps": 100, "seed": 1}, {"steps": 200, "seed": 1})
    'steps 100 -> 200'
    """
    keys = [key for key in old | new if old.get(key) != new.get(key)]
    return ", ".join(f"{key} {old.get(key)!s:.12} -> {new.get(key)!s:.12}" for key in keys)


class Plan:
    """A view of the project at one moment, against `data`: by default the recorded returns."""

    def __init__(self, project: Project, data: DataRef | None = None) -> None:
        self.project, self.store = project, project.store
        self.data = data or project.store.read(DataRef, "log_returns")
        self.recipe = cache(lambda name, quick=False: grid.recipe(project, name, quick))

    @cached_property
    def runs(self) -> dict[str, str]:
        return run_states(self.project)

    @cached_property
    def cells(self) -> dict[Cell, Status]:
        return {cell: self.status(cell) for cell in grid.grid(self.project)}

    @cached_property
    def digest(self) -> str:
        """Changes whenever the leaderboard would."""
        cells = [(s.cell, s.state, s.fit_id, s.fit and s.fit.run_id, s.evaluation_id) for s in self.cells.values()]
        return digest(cells, self.data and (self.data.train.digest, self.data.holdout.digest, bool(self.data.warning)))

    @property
    def ingested(self) -> bool:
        if not self.data or self.data.fingerprint != data_fingerprint(self.project):
            return False
        return self._stored(prices=self.data.prices) and self.store.holds_returns(self.data)

    def prepared(self, model: str) -> bool:
        ref, settings = self.store.read(SequencesRef, "sequences", model), self.recipe(model).settings
        if not ref or not self.data or not self._stored(scalers=ref.scaler.digest, sequences=ref.digest):
            return False
        recorded = (ref.scaler.data.train, ref.scaler.data.holdout, ref.scaler.name, ref.window)
        return recorded == (self.data.train, self.data.holdout, settings["scaler"], settings["window"])

    @property
    def published(self) -> bool:
        champion = self.store.read(ChampionRef, "champion")
        if not champion or champion.leaderboard != self.digest or not self.project.report.exists():
            return False
        return bool(champion.caveat or read_alias(self.project))  # a user may have deleted it from the registry

    @property
    def champion_caveat(self) -> str:
        """Why the latest leaderboard has not confirmed the champion, if it has not."""
        champion, board = self.store.read(ChampionRef, "champion"), self.store.read(LeaderboardRef, "leaderboard")
        if not champion or not board or champion.leaderboard == board.digest:
            return champion.caveat if champion else ""
        failure = self.store.read(Failure, "failed_publish")
        return f"the refit of its winner {f'failed ({failure.message})' if failure else 'has not finished'}"

    def is_done(self, task: Task, quick: bool = False) -> bool:
        match task.job:
            case "ingest":
                return self.ingested and not self.project.config.data.yahoo  # which may always have news
            case "prepare":
                return self.prepared(task.partition)
            case "cell":
                return self.status(Cell.parse(task.partition)).satisfies(quick)
        return self.published

    def inputs(self, task: Task) -> str:
        """A digest of what a task reads: one that failed is worth trying again when this changes."""
        if task.job == "ingest":
            return data_fingerprint(self.project)
        if task.job == "publish":
            return self.digest
        config = self.project.config
        data = self.data and (self.data.train.digest, self.data.holdout.digest)
        settings = self.recipe(task.partition.partition("|")[0]).model_dump()
        return digest(task, data, settings, config.evaluation.model_dump(), config.training.device, VERSION)

    def failure(self, task: Task) -> Failure | None:
        failure = self.store.read(Failure, f"failed_{task.job}", task.partition)
        return failure if failure and failure.inputs == self.inputs(task) else None

    def _stored(self, **objects: str) -> bool:
        return all(self.store.holds(kind, name) for kind, name in objects.items())

    def status(self, cell: Cell) -> Status:
        status = self._recorded(cell)
        if status.satisfies(quick=False):
            return status
        if failure := self.failure(Task("prepare", cell.model)) or self.failure(Task("cell", cell.key)):
            return Status(cell, "failed", status.fit_id, status.quick, failure.message, status.fit)
        return status

    def _recorded(self, cell: Cell) -> Status:
        fit = self.store.read(FitRef, "trained_model", cell.key)
        if deleted := bool(fit and fit.run_id not in self.runs):
            fit = None
        recipe = self.recipe(cell.model, bool(fit and fit.quick))
        if not self.data:
            return Status(cell, "missing")
        fields = recipe.fields(self.data.train.digest, cell.seed)
        fit_id = digest(fields)
        if not fit:
            return Status(cell, "missing", fit_id, reason="its run was deleted in MLflow" * deleted)
        if fit.fit_id != fit_id:
            return Status(cell, "stale", fit_id, fit.quick, changes(fit.fields, fields))
        wanted = evaluation_id(self.project, fit, self.data)
        sections = [self.store.read(ScoresRef, section, cell.key) for section in SECTIONS]
        scores = [s for s in sections if s and (s.evaluation_id, s.run_id) == (wanted, fit.run_id)]
        if len(scores) < len(SECTIONS):
            return Status(cell, "stale", fit_id, fit.quick, "trained, and due to be scored", fit)
        metrics = {name: value for section in scores for name, value in section.metrics.items()}
        gates = {name: value for section in scores for name, value in section.gates.items()}
        return Status(cell, "current", fit_id, fit.quick, "", fit, wanted, metrics, gates)
