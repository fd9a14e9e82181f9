"""The champion in MLflow's model registry."""

from pathlib import Path

from pipelines.refs import FitRef, LeaderboardRef
from pipelines.serving import open_project
from pipelines.tracking.database import ALIAS
from pipelines.tracking.packaging import package
from pipelines.tracking.tracker import Tracker, explained
from synth_models.models.base import Generator

FOLDER = "model"


def tracking_uri(project: str | Path | None = None) -> str:
    """The address for `mlflow.set_tracking_uri`. A moved or copied project is first pointed at its own artifacts."""
    return Tracker(open_project(project)).client.tracking_uri


@explained()
def crown(tracker: Tracker, model: Generator, fit: FitRef, board: LeaderboardRef) -> tuple[str, str]:
    """Register the fit, unless it is, and move the alias to it. Gives the alias's URI and the version."""
    client, name = tracker.client, tracker.name
    if not client.search_registered_models(f"name = '{name}'"):
        client.create_registered_model(name, description="Scenario generators, refitted on every row once validated.")
    registered = next(iter(client.search_model_versions(f"name = '{name}' AND run_id = '{fit.run_id}'")), None)
    if not registered:
        with tracker.uploading(fit.run_id, FOLDER) as folder:
            package(model, folder)
        source = f"{tracker.run(fit.run_id).info.artifact_uri}/{FOLDER}"
        registered = client.create_model_version(name, source, fit.run_id)
    tags = {
        "model": board.winner,
        "fit_id": fit.fit_id,
        "last_day": str(fit.data.holdout.end),
        "validated_by": " ".join(validated.run_id for validated in board.validated_by),
        "leaderboard_run": board.run_id,
    }
    for key, value in tags.items():  # a version that wins again has other runs behind it
        client.set_model_version_tag(name, registered.version, key, value)
    client.update_model_version(name, registered.version, board.verdict)
    client.set_registered_model_alias(name, ALIAS, registered.version)
    return f"models:/{name}@{ALIAS}", str(registered.version)
