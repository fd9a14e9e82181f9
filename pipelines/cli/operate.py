"""Commands that run a project and show where it stands."""

import json
import math
from typing import Annotated

import typer

from synth_models.errors import SynthError

Models = Annotated[list[str] | None, typer.Option("--model", help="A model or variant; may be repeated.")]
Seeds = Annotated[list[int] | None, typer.Option("--seed", help="A seed; may be repeated.")]


def run(
    models: Models = None,
    seeds: Seeds = None,
    quick: Annotated[bool, typer.Option("--quick", help="A smoke budget, whose fits never win.")] = False,
    retrain: Annotated[bool, typer.Option("--retrain", help="Train even the fits that are on record.")] = False,
    accept_prices: Annotated[
        bool, typer.Option("--accept-prices", help="Take prices that have lost history or symbols.")
    ] = False,
) -> None:
    """Bring cells up to date, then the leaderboard and champion.

    Cells that are named here join the grid.
    """
    from pipelines.project.folder import Project

    (project := Project.find()).activate()
    from pipelines.cli import display
    from pipelines.execution.runner import Runner
    from pipelines.planning import grid
    from pipelines.planning.plan import Plan

    cells = grid.select(project, models or [], seeds or [])
    with display.bars() as bars:
        failures = Runner(project, bars, quick, retrain).run(cells, accept_prices)
    plan = Plan(project)
    if any(status.state == "current" for status in plan.cells.values()):
        display.show_leaderboard(plan)
        display.say(f"Report: {project.report}\n" * plan.published + "Open Dagster and MLflow with `synth ui`.")
    if failures:
        causes = {display.label(task): cause for task, cause in failures.items() if task.job != "prepare"}
        raise SynthError("\nerror: ".join(display.grouped(causes)))


def status(as_json: Annotated[bool, typer.Option("--json", help="List the cells as JSON.")] = False) -> None:
    """Show the leaderboard, and which cells are current, stale, failed or missing."""
    from pipelines.cli import display
    from pipelines.market.serving import latest_prices
    from pipelines.planning.plan import Plan
    from pipelines.project.folder import Project
    from pipelines.project.references import Task

    project = Project.find()
    data, refusal = latest_prices(project)
    plan = Plan(project, data)
    if refusal:
        typer.echo(refusal, err=True)
    if not as_json:
        display.show_leaderboard(plan)
        causes = {f"{s.cell} ({s.state})": s.reason for s in plan.cells.values() if s.reason}
        causes |= {"publish (failed)": failure.message} if (failure := plan.failure(Task("publish"))) else {}
        for line in display.grouped(causes):
            display.say(line)
        return
    cells = [
        {
            **status.cell._asdict(),
            "state": status.state,
            "fit_id": status.fit_id,
            "run_id": status.fit and status.fit.run_id,
            "metrics": {name: value if math.isfinite(value) else None for name, value in status.metrics.items()},
            "gates": status.gates,
            "quick": status.quick,
            "reason": status.reason or None,
        }
        for status in plan.cells.values()
    ]
    typer.echo(json.dumps(cells, indent=2))


def ui() -> None:
    """Serve Dagster, with its schedule and sensor, and MLflow on loopback."""
    from pipelines.project.folder import Project

    (project := Project.find()).activate()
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
    added = grid.added_cells(project) - grid.configured_cells(project)
    if not (cells := sorted(cell for cell in added if cell.is_among(models or [], seeds or []))):
        raise SynthError("no added cell matches; cells of synth.toml are removed by editing it")
    grid.drop_cells(project, cells)
    typer.echo(f"Forgot {', '.join(map(str, cells))}.")


def worker(
    queues: Annotated[
        list[str] | None,
        typer.Option("--queue", help="gpu (the TimeGANs' fits and the winner's refit) or cpu; by default both."),
    ] = None,
    slots: Annotated[int | None, typer.Option(min=1, help="Steps at once; by default one a core, or a GPU.")] = None,
) -> None:
    """Take steps from a cluster's queues."""
    from pipelines.project.folder import CONFIG, Project

    if not (project := Project.find()).clustered:
        raise SynthError(f"set enabled = true under [cluster] in {CONFIG} first")
    project.activate()
    from pipelines.cluster.worker import work

    raise typer.Exit(work(project, queues or [], slots))
