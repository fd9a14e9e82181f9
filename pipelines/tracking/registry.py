"""The champion in MLflow's model registry. Its alias is the one truth about which version serves."""

from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from mlflow.entities.model_registry import ModelVersion

from pipelines.deployment.mlflow_terms import ALIAS, PINNED_TAG, WINNER_TAG, alias_uri, mlflow_errors
from pipelines.project.folder import Project
from pipelines.project.references import Champion, FitRef
from pipelines.tracking import manifests
from pipelines.tracking.packaging import package
from pipelines.tracking.tracker import Tracker
from pipelines.tracking.weights import MODEL, load_model
from synth_models.errors import SynthError, Unavailable
from synth_models.files import read_arrays
from synth_models.wording import some

FOLDER = "model"


class Version(NamedTuple):
    version: int
    model: str
    last_day: str  # of the rows that it learned from
    registered: str
    run_id: str


def tracking_uri(project: str | Path | None = None) -> str:
    """The address for `mlflow.set_tracking_uri`. A moved or copied project is first pointed at its own artifacts."""
    return Tracker(Project.open(project)).client.tracking_uri


@mlflow_errors()
def register(
    tracker: Tracker, model: str, fit: FitRef, validated_by: list[FitRef], leaderboard_run_id: str
) -> Champion:
    """A winner's refit as a version of the registered model. A fit that has won before keeps its version."""
    client, name = tracker.client, tracker.project.name
    if not client.search_registered_models(f"name = '{name}'"):
        client.create_registered_model(name, description="Scenario generators, refitted on every row once validated.")
    registered = next(iter(client.search_model_versions(f"name = '{name}' AND run_id = '{fit.run_id}'")), None)
    if not registered or not _is_packaged(tracker, fit.run_id):
        tracker.remove(fit.run_id, FOLDER)
        with tracker.uploading(fit.run_id, FOLDER) as folder:
            package(load_model(tracker.project, fit), folder)
    if not registered:
        source = f"{tracker.run(fit.run_id).info.artifact_uri}/{FOLDER}"
        registered = client.create_model_version(name, source, fit.run_id)
    tags = {
        "model": model,
        "fit_id": fit.fit_id,
        "last_day": str(fit.data.holdout.end),
        "validated_by": " ".join(validated.run_id for validated in validated_by),
        "leaderboard_run": leaderboard_run_id,
    }
    for key, value in tags.items():  # a version that wins again has other runs behind it
        client.set_model_version_tag(name, registered.version, key, value)
    if tracker.has_run(leaderboard_run_id):
        client.update_model_version(name, registered.version, tracker.run(leaderboard_run_id).data.tags["verdict"])
    return Champion(
        model=model,
        uri=alias_uri(tracker.project),
        version=str(registered.version),
        fit=fit,
        validated_by=validated_by,
        leaderboard_run_id=leaderboard_run_id,
    )


def _is_packaged(tracker: Tracker, run_id: str) -> bool:
    """Whether the run holds a package whose weights are whole."""
    try:
        with tracker.download(run_id, f"{FOLDER}/artifacts/{MODEL}") as path:
            read_arrays(path)
    except Unavailable:
        raise
    except SynthError:
        return False
    return tracker.has_artifact(run_id, f"{FOLDER}/MLmodel")


@mlflow_errors()
def promote(tracker: Tracker, winner: Champion, last: Champion | None) -> None:
    """Move the alias from the last winner to this one, unless a version is pinned."""
    client, name = tracker.client, tracker.project.name
    alias = tracker.deployment.champion_alias()
    pinned = bool(alias and alias.is_pinned(last))
    # The tags come first, so that a crash between the steps neither drops a pin nor looks like one.
    client.set_registered_model_tag(name, PINNED_TAG, "true" if pinned else "false")
    client.set_registered_model_tag(name, WINNER_TAG, winner.version)
    if not pinned:
        client.set_registered_model_alias(name, ALIAS, winner.version)


def restore(tracker: Tracker, last: Champion) -> Champion | None:
    """Put the alias back on the last winner after a user has deleted it, unless that winner's run is gone too."""
    if not tracker.has_run(last.fit.run_id):
        return None
    winner = register(tracker, last.model, last.fit, last.validated_by, last.leaderboard_run_id)
    promote(tracker, winner, last)
    return winner


@mlflow_errors()
def pin(tracker: Tracker, version: int) -> None:
    """Serve this version, whichever wins, until `unpin`."""
    known = [listed.version for listed in versions(tracker)]
    if version not in known:
        raise SynthError(f"there is no version {version}; the registry has {some(known) or 'none'}")
    with tracker.project.store.lock("champion"):
        champion(tracker, str(version))  # refuses a version that could not serve
        tracker.client.set_registered_model_tag(tracker.project.name, PINNED_TAG, "true")
        tracker.client.set_registered_model_alias(tracker.project.name, ALIAS, str(version))


@mlflow_errors()
def unpin(tracker: Tracker) -> None:
    """Serve the latest winner, and each one after it."""
    with tracker.project.store.lock("champion"):
        winner = tracker.project.records.latest_winner()
        if not winner or winner.fit.run_id not in [listed.run_id for listed in versions(tracker)]:
            raise SynthError("the registry holds no latest winner to go back to: `synth run` registers one")
        tracker.client.set_registered_model_alias(tracker.project.name, ALIAS, winner.version)
        tracker.client.set_registered_model_tag(tracker.project.name, PINNED_TAG, "false")


@mlflow_errors()
def versions(tracker: Tracker) -> list[Version]:
    """Every registered version, newest first."""
    found = tracker.client.search_model_versions(f"name = '{tracker.project.name}'")
    return sorted(map(_listed, found), reverse=True)


@mlflow_errors()
def champion(tracker: Tracker, version: str) -> Champion:
    """A version with the fits behind it, from MLflow's records alone. Validating runs that were purged are left out."""
    registered = tracker.client.get_model_version(tracker.project.name, version)
    tags = registered.tags
    if not registered.run_id or "leaderboard_run" not in tags:
        raise SynthError(f"version {version} was not registered by synthmarket: `synth champion` lists those that were")
    if not (tracker.has_run(registered.run_id) and tracker.has_run(tags["leaderboard_run"])):
        raise SynthError(
            f"version {version} cannot serve, since its runs were purged from MLflow: pin another with "
            "`synth champion --pin`, or go back to the latest winner with `synth champion --unpin`"
        )
    data = manifests.leaderboard_data(tracker, tags["leaderboard_run"])
    validating = filter(tracker.has_run, tags["validated_by"].split())
    return Champion(
        model=tags["model"],
        uri=alias_uri(tracker.project),
        version=version,
        fit=manifests.fit_manifest(tracker, tracker.run(registered.run_id), data),
        validated_by=[manifests.fit_manifest(tracker, tracker.run(run_id), data) for run_id in validating],
        leaderboard_run_id=tags["leaderboard_run"],
    )


def _listed(version: ModelVersion) -> Version:
    registered = datetime.fromtimestamp(version.creation_timestamp / 1000, UTC).strftime("%Y-%m-%d %H:%M UTC")
    model, last_day = version.tags.get("model", ""), version.tags.get("last_day", "")
    return Version(int(version.version), model, last_day, registered, version.run_id or "")
