"""Which fit answers a request, from which day, and what its user should be told."""

from dataclasses import dataclass, replace
from datetime import date

from pipelines.deployment.mlflow_terms import alias_uri
from pipelines.planning import grid
from pipelines.planning.caveats import champion_caveats, price_caveats
from pipelines.planning.plan import Plan, Status
from pipelines.project.folder import Project
from pipelines.project.references import DataRef, FitRef, Span
from pipelines.project.tasks import SECTIONS, Cell, parse_seed
from pipelines.tracking.champion import served_champion
from synth_models.errors import SynthError
from synth_models.evaluation.card import GATES
from synth_models.wording import some


@dataclass(frozen=True)
class Choice:
    """The fit that answers a request."""

    name: str
    role: str
    fit: FitRef
    validated_by: list[FitRef]  # fits that never saw the holdout, by seed, unless purged; a cell's fit is its own
    caveats: list[str]
    leaderboard_run_id: str | None = None

    @property
    def spans(self) -> list[Span]:
        """The rows that the fit learned from."""
        data = self.fit.data
        return [data.train] if self.fit in self.validated_by else [data.train, data.holdout]

    @property
    def trained_to(self) -> date:
        return self.spans[-1].end

    def starting(self, day: date) -> "Choice":
        """The fit to continue from `day`: one that saw no later day, if there is one."""
        if self.trained_to <= day:
            return self
        cut = self.fit.data.train.end
        if self.validated_by and cut <= day:
            caveat = "The weights saw no day after the start, but later days made this model the champion."
            role = "the champion's validating fit"
            return replace(self, role=role, fit=self.validated_by[0], caveats=[*self.caveats, caveat])
        caveat = (
            f"IN SAMPLE: {self.name} was trained on days up to {self.trained_to}, so it has seen what followed {day}."
        )
        if self.validated_by:
            caveat += f" Out-of-sample starts begin on {cut}; `train_end` in synth.toml moves that day."
        return replace(self, caveats=[*self.caveats, caveat])


def choose(project: Project, model: str | None) -> Choice:
    """The champion, or the fit of the cell that `model` names, as in "garch" or "garch:7"."""
    if model is not None:
        return _choose_cell(project, model)
    served = served_champion(project)
    if not served:
        raise SynthError(_why_no_champion(project))
    champion = served.champion
    return Choice(
        name=champion.model,
        role=f"the champion, version {champion.version}",
        fit=champion.fit,
        validated_by=champion.validated_by,
        caveats=champion_caveats(Plan(project), served),
        leaderboard_run_id=champion.leaderboard_run_id,
    )


def fits(project: Project, model: str | None = None) -> dict[Cell, FitRef]:
    """The recorded fits of the grid's cells, current or not."""
    recorded = {cell: project.records.fit(cell).read() for cell in grid.grid(project) if model in (None, cell.model)}
    return {cell: fit for cell, fit in recorded.items() if fit}


def latest_data(project: Project, fit: FitRef, symbols: tuple[str, ...]) -> tuple[DataRef, list[str]]:
    """The newest returns that hold all of the fit's `symbols`, and caveats on them."""
    data = project.records.data.read()
    if not data:
        raise SynthError(f"{project.records.data.path} is damaged or missing; `synth run` makes it anew")
    latest = project.store.returns(data.holdout).symbols
    if gone := [name for name in symbols if name not in latest]:
        if not project.store.holds("prices", fit.data.prices):
            raise SynthError(
                f"the latest prices lack {some(gone)}, which this model draws, and its own prices are not kept: "
                "put the symbols back, or use another model"
            )
        return fit.data, [f"The latest prices lack {some(gone)}, so the model's own, to {fit.data.holdout.end}, stand."]
    caveats = []
    if new := [name for name in latest if name not in symbols]:
        caveats.append(f"The model was fitted without {some(new)}.")
    if data.warning:
        caveats.append(data.warning)
    return data, caveats + price_caveats(project, data)


def _why_no_champion(project: Project) -> str:
    if project.records.latest_winner():
        return f"there is no champion, since MLflow has lost {alias_uri(project)}: `synth run` registers one again"
    trained = dict.fromkeys(cell.model for cell in fits(project))
    if not trained:
        return "there is no champion, since no model has been trained: `synth run` trains and ranks them"
    board = project.records.leaderboard.read()
    why = "`synth run` has not chosen one yet"
    if board and board.standings and not board.winner:
        why = ". ".join(f"{model}: {standing}" for model, standing in board.standings.items())
    return f"there is no champion ({why}). To use a model all the same, name it with --model: {some(trained)}"


def _choose_cell(project: Project, name: str) -> Choice:
    model, _, seed = name.strip().partition(":")
    project.config.base_model(model)  # refuses an unknown one
    found = {cell: fit for cell, fit in fits(project, model).items() if not seed or cell.seed == parse_seed(seed)}
    if not found:
        options = f"--model {model} --seed {seed}" if seed else f"--model {model}"
        raise SynthError(f"{name} has no fit yet: `synth run {options}` trains it")
    plan = Plan(project)
    # The lowest seed among the most usable ones: a seed is never picked by its scores.
    cell = min(found, key=lambda cell: (plan.status(cell).state != "current", found[cell].quick))
    fit = found[cell]
    return Choice(model, f"the fit of seed {cell.seed}", fit, [fit], _cell_caveats(project, plan.status(cell), fit))


def _cell_caveats(project: Project, status: Status, fit: FitRef) -> list[str]:
    cell, caveats = status.cell, []
    if fit.quick:
        caveats.append(f"{cell} is a quick run: its budget only shows that the pipeline works.")
    if status.state != "current":
        why = status.reason or "its MLflow run is gone"
        caveats.append(f"{cell} is {status.state} ({why}); this is its last fit, and `synth run` renews it.")
    sections = (project.records.scores(section, cell).read() for section in SECTIONS)
    gates = {gate: ok for ref in sections if ref and ref.run_id == fit.run_id for gate, ok in ref.gates.items()}
    if failed := [GATES[gate] for gate, passed in gates.items() if not passed]:
        caveats.append(f"{cell} failed gates: {', '.join(failed)}.")
    return caveats
