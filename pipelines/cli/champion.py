"""The command that lists the champion's versions, and rolls back to one."""

import json
from typing import Annotated

import typer

from pipelines.cli.printing import show_table
from pipelines.cli.scenarios import Json
from synth_models.errors import SynthError


def champion(
    pin: Annotated[int | None, typer.Option(metavar="VERSION", help="Serve this version until --unpin.")] = None,
    unpin: Annotated[bool, typer.Option("--unpin", help="Serve the latest winner again.")] = False,
    as_json: Json = False,
) -> None:
    """List the registered versions, and which one serves."""
    from pipelines.project.folder import Project
    from pipelines.tracking import registry
    from pipelines.tracking.champion import served_champion
    from pipelines.tracking.tracker import Tracker

    if pin is not None and unpin:
        raise SynthError("give --pin or --unpin, not both")
    project = Project.find()
    tracker = Tracker(project)
    if pin is not None:
        registry.pin(tracker, pin)
        served_champion(project)  # keeps its manifest at hand, for a project that is later read-only
    if unpin:
        registry.unpin(tracker)

    alias = tracker.deployment.champion_alias()
    winner = project.records.latest_winner()
    serves = int(alias.version) if alias else None
    pinned = bool(alias and alias.is_pinned(winner))
    versions = registry.versions(tracker)
    if as_json:
        listed = [version._asdict() | {"serves": version.version == serves} for version in versions]
        typer.echo(json.dumps({"serves": serves, "pinned": pinned, "versions": listed}, indent=2))
        return
    if not versions:
        typer.echo("No version is registered: `synth run` registers the leaderboard's winner.")
        return

    rows = []
    for version in versions:
        roles = ["serves"] if version.version == serves else []
        if winner and version.run_id == winner.fit.run_id:
            roles.append("latest winner")
        rows.append((str(version.version), version.model, version.last_day, version.registered, ", ".join(roles)))
    show_table(("version", "model", "trained to", "registered", ""), rows)
    if not alias:
        typer.echo("\nNo version serves, since the alias is gone from MLflow: `synth champion --unpin` sets it again.")
    elif pinned:
        typer.echo(f"\nVersion {serves} is pinned, and serves until `synth champion --unpin`.")
    else:
        typer.echo(f"\nVersion {serves} serves until the next winner. `synth champion --pin VERSION` rolls back.")
