"""Wanted ids against recorded ids. The scheduler, the commands and the leaderboard all ask here."""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any, Literal

from pipelines.deployment import deployment_of
from pipelines.planning import grid
from pipelines.planning.ingest import data_fingerprint
from pipelines.project.folder import Project
from pipelines.project.references import DataRef, Failure, FitRef
from pipelines.project.tasks import INGEST, PUBLISH, SECTIONS, Cell, Task
from synth_models.digests import digest
from synth_models.evaluation.card import VERSION

State = Literal["current", "stale", "failed", "missing"]


@dataclass(frozen=True)
class Status:
    """Where a cell stands. Only a current cell has scores, so old ones never sit beside new ones."""

    cell: Cell
    state: State
    fit_id: str | None = None  # the wanted one
    quick: bool = False  # whether the recorded fit is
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
    return digest(fit.weights_digest, data.train.digest, data.holdout.digest, VERSION, fit.seed, settings)


def changes(old: dict[str, Any], new: dict[str, Any]) -> str:
    """The fields that differ.

    >>> changes({"steps": 100, "seed": 1}, {"steps": 200, "seed": 1})
    'steps 100 -> 200'
    """
    keys = [key for key in old | new if old.get(key) != new.get(key)]
    return ", ".join(f"{key} {old.get(key)!s:.12} -> {new.get(key)!s:.12}" for key in keys)


class Plan:
    """A view of the project at one moment, against `data`: by default the recorded returns.

    Each part is read when it is first asked for, and then kept.
    """

    def __init__(self, project: Project, data: DataRef | None = None) -> None:
        self.project, self.store, self.records = project, project.store, project.records
        self.data = data or self.records.data.read()
        self.recipe = cache(partial(grid.recipe, project))
        self._statuses: dict[Cell, Status] = {}

    @cached_property
    def runs(self) -> dict[str, str]:
        return deployment_of(self.project).run_states()

    @cached_property
    def cells(self) -> dict[Cell, Status]:
        return {cell: self.status(cell) for cell in grid.grid(self.project)}

    @cached_property
    def digest(self) -> str:
        """Changes whenever the leaderboard would."""
        cells = [(s.cell, s.state, s.fit_id, s.fit and s.fit.run_id, s.evaluation_id) for s in self.cells.values()]
        return digest(cells, self.data and (self.data.train.digest, self.data.holdout.digest, bool(self.data.warning)))

    @property
    def source_is_remote(self) -> bool:
        """Such a source may have news at any time, and only asking it tells."""
        return bool(self.project.config.data.yahoo)

    @cached_property
    def ingested(self) -> bool:
        if not self.data or self.data.fingerprint != data_fingerprint(self.project) or self.failure(INGEST):
            return False
        return self.store.holds("prices", self.data.prices) and self.store.holds_returns(self.data)

    def prepared(self, model: str) -> bool:
        ref = self.records.sequences(model).read()
        if not ref or not self.data or not ref.scaler.data.has_rows_of(self.data):
            return False
        settings = self.recipe(model).settings
        if (ref.scaler.name, ref.window) != (settings["scaler"], settings["window"]):
            return False
        return self.store.holds("scalers", ref.scaler.digest) and self.store.holds("sequences", ref.digest)

    @cached_property
    def published(self) -> bool:
        champion = self.records.champion.read()
        if not champion or champion.leaderboard != self.digest or not self.project.report.exists():
            return False
        return not champion.champion or bool(deployment_of(self.project).champion_alias())  # a user may delete that

    @cached_property
    def champion_caveat(self) -> str:
        """Why the latest leaderboard has not confirmed the latest winner, if it has not."""
        champion, board = self.records.champion.read(), self.records.leaderboard.read()
        if not champion:
            return ""
        if not board or champion.leaderboard == board.digest:
            return champion.caveat
        if failure := self.records.failure(PUBLISH).read():
            return f"the refit of its winner failed ({failure.message})"
        return "the refit of its winner has not finished"

    def inputs(self, task: Task) -> str:
        """A digest of what a task reads: one that failed is worth trying again when this changes."""
        if task == INGEST:
            return data_fingerprint(self.project)
        if task == PUBLISH:
            return self.digest
        config = self.project.config
        data = self.data and (self.data.train.digest, self.data.holdout.digest)
        recipe = self.recipe(task.model).model_dump()
        return digest(task, data, recipe, config.evaluation.model_dump(), config.training.device, VERSION)

    def failure(self, task: Task) -> Failure | None:
        """The task's last failure, if that was on its present inputs."""
        failure = self.records.failure(task).read()
        return failure if failure and failure.inputs == self.inputs(task) else None

    def status(self, cell: Cell) -> Status:
        if cell not in self._statuses:
            self._statuses[cell] = self._with_failure(self._recorded(cell))
        return self._statuses[cell]

    def _with_failure(self, status: Status) -> Status:
        cell = status.cell
        failure = self.failure(Task("cell", *cell))
        if failure and failure.lost:
            return Status(cell, "stale", status.fit_id, status.quick, failure.message, status.fit)
        if status.satisfies(quick=False):
            return status
        if failure := self.failure(Task("prepare", cell.model)) or failure:
            return Status(cell, "failed", status.fit_id, status.quick, failure.message, status.fit)
        return status

    def _recorded(self, cell: Cell) -> Status:
        fit = self.records.fit(cell).read()
        deleted = bool(fit and fit.run_id not in self.runs)
        quick = bool(fit and fit.quick and not deleted)
        recipe = self.recipe(cell.model, quick)
        if not self.data:
            return Status(cell, "missing")
        fields = recipe.fields(self.data.train.digest, cell.seed)
        missing = Status(cell, "missing", digest(fields), quick)
        if not fit:
            return missing
        if deleted:
            return replace(missing, reason="its run was deleted in MLflow")
        if fit.fit_id != missing.fit_id:
            return replace(missing, state="stale", reason=changes(fit.fields, fields))

        wanted = evaluation_id(self.project, fit, self.data)
        sections = (self.records.scores(section, cell).read() for section in SECTIONS)
        scores = [ref for ref in sections if ref and (ref.evaluation_id, ref.run_id) == (wanted, fit.run_id)]
        if len(scores) < len(SECTIONS):
            return replace(missing, state="stale", reason="trained, and due to be scored", fit=fit)
        metrics = {name: value for section in scores for name, value in section.metrics.items()}
        gates = {name: passed for section in scores for name, passed in section.gates.items()}
        return replace(missing, state="current", fit=fit, evaluation_id=wanted, metrics=metrics, gates=gates)
