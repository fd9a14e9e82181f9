"""Which fit answers a request, from which day, and what its user should be told."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from pipelines.local.database import alias_uri, read_alias
from pipelines.planning import grid, ingest
from pipelines.planning.grid import Cell
from pipelines.planning.plan import Plan
from pipelines.project.errors import is_final
from pipelines.project.folder import Project
from pipelines.project.references import (
    SECTIONS,
    Champion,
    ChampionRef,
    DataRef,
    Failure,
    FitRef,
    LeaderboardRef,
    ScoresRef,
    Span,
    Task,
)
from synth_models.data.returns import Returns
from synth_models.errors import SynthError
from synth_models.evaluation.card import GATES
from synth_models.wording import count, some


@dataclass(frozen=True)
class Choice:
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
        return _cell(project, model)
    champion, pinned = serving_champion(project)
    if not champion:
        raise SynthError(_no_champion(project))
    caveats = [caveat] if (caveat := champion_caveat(project, champion, pinned)) else []
    role = f"the champion, version {champion.version}"
    return Choice(champion.model, role, champion.fit, champion.validated_by, caveats, champion.leaderboard_run_id)


def latest_winner(project: Project) -> Champion | None:
    """The version that the pipeline last registered."""
    ref = project.store.read(ChampionRef, "champion")
    return ref.champion if ref else None


def serving_champion(project: Project) -> tuple[Champion | None, bool]:
    """The version under MLflow's alias, and whether it is pinned."""
    if not (alias := read_alias(project)):
        return None, False
    winner = latest_winner(project)
    for champion in (winner, project.store.read(Champion, "pinned")):
        if champion and (champion.version, champion.fit.run_id) == (alias.version, alias.run_id):
            return champion, alias.is_pinned(winner)

    from pipelines.tracking import registry
    from pipelines.tracking.tracker import Tracker

    champion = registry.champion(Tracker(project), alias.version)
    project.store.cache(champion, "pinned")  # which spares the next command from importing MLflow
    return champion, alias.is_pinned(winner)


def champion_caveat(project: Project, champion: Champion, pinned: bool) -> str:
    """What sets the version that serves apart from a winner of the latest leaderboard, if anything."""
    winner = latest_winner(project)
    if pinned and winner and winner.version != champion.version:
        return (
            f"Version {champion.version} is pinned, and the latest winner is version {winner.version} "
            f"({winner.model}): `synth champion --unpin` serves that."
        )
    why = Plan(project).champion_caveat
    return f"The latest leaderboard did not confirm this champion: {why}" if why else ""


def fits(project: Project, model: str | None = None) -> dict[Cell, FitRef]:
    """The recorded fits of the grid's cells, current or not."""
    cells = [cell for cell in grid.grid(project) if model in (None, cell.model)]
    return {cell: fit for cell in cells if (fit := project.store.read(FitRef, "trained_model", cell.key))}


def _no_champion(project: Project) -> str:
    if latest_winner(project):
        return f"there is no champion, since MLflow has lost {alias_uri(project)}: `synth run` registers one again"
    if not (trained := list(dict.fromkeys(cell.model for cell in fits(project)))):
        return "there is no champion, since no model has been trained: `synth run` trains and ranks them"
    board = project.store.read(LeaderboardRef, "leaderboard")
    standings = board.standings.items() if board and not board.winner else ()
    why = ". ".join(f"{model}: {standing}" for model, standing in standings) or "`synth run` has not crowned one yet"
    return f"there is no champion ({why}). To use a model all the same, name it with --model: {some(trained)}"


def _cell(project: Project, name: str) -> Choice:
    model, _, seed = name.strip().partition(":")
    grid.base_model(project, model)
    found = {cell: fit for cell, fit in fits(project, model).items() if not seed or cell.seed == grid.parse_seed(seed)}
    if not found:
        raise SynthError(
            f"{name} has no fit yet: `synth run --model {model}{f' --seed {seed}' * bool(seed)}` trains it"
        )
    statuses = [Plan(project).status(cell) for cell in found]
    # The lowest seed among the most usable ones: a seed is never picked by its scores.
    status = min(statuses, key=lambda status: (status.state != "current", found[status.cell].quick))
    cell, fit = status.cell, found[status.cell]
    caveats = [f"{cell} is a quick run: its budget only shows that the pipeline works."] * fit.quick
    if status.state != "current":
        why = status.reason or "its MLflow run is gone"
        caveats.append(f"{cell} is {status.state} ({why}); this is its last fit, and `synth run` renews it.")
    sections = (project.store.read(ScoresRef, section, cell.key) for section in SECTIONS)
    gates = {gate: ok for ref in sections if ref and ref.run_id == fit.run_id for gate, ok in ref.gates.items()}
    if failed := [GATES[gate] for gate, passed in gates.items() if not passed]:
        caveats.append(f"{cell} failed gates: {', '.join(failed)}.")
    return Choice(model, f"the fit of seed {cell.seed}", fit, [fit], caveats)


def latest_data(project: Project, fit: FitRef, symbols: tuple[str, ...]) -> tuple[DataRef, list[str]]:
    """The newest returns that hold all of the fit's `symbols`, and caveats on them."""
    store = project.store
    if not (data := store.read(DataRef, "log_returns")):
        raise SynthError(f"{store.ref_path('log_returns')} is damaged or missing; `synth run` makes it anew")
    latest = store.returns(data.holdout).symbols
    if gone := [name for name in symbols if name not in latest]:
        if not store.holds("prices", fit.data.prices):
            raise SynthError(
                f"the latest prices lack {some(gone)}, which this model draws, and its own prices are not kept: "
                "put the symbols back, or use another model"
            )
        return fit.data, [f"The latest prices lack {some(gone)}, so the model's own, to {fit.data.holdout.end}, stand."]
    caveats = [data.warning] if data.warning else []
    if new := [name for name in latest if name not in symbols]:
        caveats.insert(0, f"The model was fitted without {some(new)}.")
    return data, caveats + unread_prices(project, data)


def unread_prices(project: Project, data: DataRef) -> list[str]:
    """A caveat if the source no longer gives these returns."""
    now, refusal = latest_prices(project)
    if refusal:
        return [refusal]
    if now and (now.train, now.holdout) == (data.train, data.holdout):
        return []
    return [f"The prices or their settings have changed since those to {data.holdout.end} were read: `synth run`."]


def latest_prices(project: Project) -> tuple[DataRef | None, str]:
    """What ingestion would record now. If it fails: what is on record, and a sentence on why that still stands."""
    plan = Plan(project)
    failure = plan.failure(Task("ingest"))
    if not failure:
        try:
            return ingest.preview(project), ""
        except SynthError as error:
            failure = Failure(inputs="", message=str(error), final=is_final(error))
    words = "The latest prices were refused" if failure.final else "The latest prices could not be read"
    if plan.data:
        close = plan.data.holdout.end
        age = count((date.today() - close).days, "day")
        words += f", so the last good ones stand, whose close of {close} is {age} old"
    return plan.data, f"{words}: {failure.message}"


def history(returns: Returns, as_of: date | str | None) -> Returns:
    """The returns up to the last close on or before `as_of`."""
    if as_of is None:
        return returns
    from synth_models.data.price_files.dates import readings

    if len(days := set(readings(str(as_of), counts=False).values())) != 1:
        raise SynthError(f"--as-of {as_of} {'can mean more than one day' if days else 'is no date'}: write YYYY-MM-DD")
    day, (first, last) = np.datetime64(days.pop(), "D"), returns.dates[[0, -1]]
    if day < first or np.busday_count(last + 1, day + 1) > 0:
        side = "before" if day < first else "after"
        raise SynthError(f"--as-of {day} is {side} the data: the returns run from {first} to {last}")
    return returns[returns.dates <= day]


def columns(returns: Returns, symbols: tuple[str, ...]) -> Returns:
    return Returns(returns.dates, symbols, returns.values[:, [returns.symbols.index(name) for name in symbols]])
