"""Commands that run a project and show where it stands."""

import json
import math
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from synth_models.errors import SynthError

if TYPE_CHECKING:
    from pipelines.planning.plan import Status
    from pipelines.project.folder import Project

Models = Annotated[list[str] | None, Option("--model", help="A model or variant; may be repeated.")]
Seeds = Annotated[list[int] | None, Option("--seed", help="A seed; may be repeated.")]


def run(
    models: Models = None,
    seeds: Seeds = None,
    quick: Annotated[bool, Option("--quick", help="A smoke budget, whose fits never win.")] = False,
    retrain: Annotated[bool, Option("--retrain", help="Train even the fits that are on record.")] = False,
    accept_prices: Annotated[
        bool, Option("--accept-prices", help="Take prices that have lost history or symbols.")
    ] = False,
) -> None:
    """Bring cells up to date, then the leaderboard and champion.

    Cells that are named here join the grid.
    """
    project = _activated_project()
    from pipelines.cli import display
    from pipelines.execution.runner import Runner
    from pipelines.planning import grid
    from pipelines.planning.plan import Plan
    from pipelines.planning.schedule import Request

    cells = frozenset(grid.select(project, models or [], seeds or []))
    request = Request(cells, quick=quick, retrain=retrain, fetch=True, accept_prices=accept_prices)
    with display.bars() as bars:
        failures = Runner(project, request, bars).run()
    plan = Plan(project)
    if any(status.state == "current" for status in plan.cells.values()):
        display.show_leaderboard(plan)
        if plan.published:
            display.say(f"Report: {project.report}")
        display.say("Open Dagster and MLflow with `synth ui`.")
    if failures:
        causes = {str(task): cause for task, cause in failures.items()}
        raise SynthError("\nerror: ".join(display.grouped(causes)))


def status(as_json: Annotated[bool, Option("--json", help="List the cells as JSON.")] = False) -> None:
    """Show the leaderboard, and which cells are current, stale, failed or missing."""
    from pipelines.cli import display
    from pipelines.deployment import deployment_of
    from pipelines.planning.caveats import latest_prices
    from pipelines.planning.plan import Plan
    from pipelines.project.folder import Project
    from pipelines.project.tasks import PUBLISH

    project = Project.find()
    deployment_of(project).configure_dagster_if_possible()
    latest = latest_prices(project)
    if latest.refusal:
        typer.echo(latest.refusal, err=True)
    plan = Plan(project, latest.data)
    if as_json:
        typer.echo(json.dumps([_cell_json(status) for status in plan.cells.values()], indent=2))
        return
    display.show_leaderboard(plan)
    causes = {f"{status.cell} ({status.state})": status.reason for status in plan.cells.values() if status.reason}
    if failure := plan.failure(PUBLISH):
        causes["publish (failed)"] = failure.message
    for line in display.grouped(causes):
        display.say(line)


def ui() -> None:
    """Serve Dagster, with its schedule and sensor, and MLflow on loopback."""
    project = _activated_project()
    from pipelines.execution.servers import serve

    serve(project, typer.echo)


def forget(models: Models = None, seeds: Seeds = None) -> None:
    """Take cells that were added outside synth.toml off the grid.

    Their runs stay in MLflow.
    """
    from pipelines.planning import grid
    from pipelines.project.folder import Project

    if not models and not seeds:
        raise SynthError("name a --model or a --seed to forget")
    project = Project.find()
    added = project.records.added_cells() - grid.configured_cells(project)
    cells = sorted(cell for cell in added if cell.is_among(models or [], seeds or []))
    if not cells:
        raise SynthError("no added cell matches; cells of synth.toml are removed by editing it")
    grid.drop_cells(project, cells)
    typer.echo(f"Forgot {', '.join(map(str, cells))}.")


def worker(
    queues: Annotated[
        list[str] | None,
        Option("--queue", help="gpu (the TimeGANs' fits and the winner's refit) or cpu; by default both."),
    ] = None,
    slots: Annotated[int | None, Option(min=1, help="Steps at once; by default one a core, or a GPU.")] = None,
) -> None:
    """Take steps from a cluster's queues."""
    project = _activated_project()
    from pipelines.deployment import deployment_of
    from pipelines.execution.processes import PRELOAD

    raise typer.Exit(deployment_of(project).work(queues or [], slots, PRELOAD))


def _activated_project() -> "Project":
    """Call it before importing the rest, whose libraries read the environment that it sets."""
    from pipelines.deployment import deployment_of
    from pipelines.project.folder import Project

    project = Project.find()
    deployment_of(project).activate()
    return project


def _cell_json(status: "Status") -> dict[str, Any]:
    return {
        "model": status.cell.model,
        "seed": status.cell.seed,
        "state": status.state,
        "fit_id": status.fit_id,
        "run_id": status.fit.run_id if status.fit else None,
        "metrics": {name: value if math.isfinite(value) else None for name, value in status.metrics.items()},
        "gates": status.gates,
        "quick": status.quick,
        "reason": status.reason or None,
    }
