"""A small layer over MlflowClient, with no global run.

Its artifact repositories are no public API, so pyproject.toml bounds MLflow's version.
"""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from pipelines.deployment import deployment_of
from pipelines.deployment.mlflow_terms import Experiment, mlflow_errors
from pipelines.project.folder import Project
from pipelines.project.liveness import OWNER_TAG, is_dead, owner
from pipelines.project.provenance import versions
from pipelines.project.references import Span
from synth_models.errors import SynthError


class Curve(NamedTuple):
    """A metric's history."""

    steps: list[int]
    values: list[float]


class Tracker:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.deployment = deployment_of(project)
        self._repositories: dict[str, ArtifactRepository] = {}

    @cached_property
    def client(self) -> MlflowClient:
        return self.deployment.connect_mlflow()

    @mlflow_errors()
    def experiment(self, kind: Experiment) -> str:
        """The experiment's id. It is created at its first use."""
        name = kind.of(self.project)
        with self.project.store.lock("experiments"):
            found = self.client.get_experiment_by_name(name)
            if not found:
                tags = {"mlflow.experimentKind": "custom_model_development"}
                created = self.client.create_experiment(name, self.deployment.artifact_location(name), tags)
                found = self.client.get_experiment(created)
        self.deployment.check_experiment(self.client, found)
        return found.experiment_id

    def url(self, run: Run | None = None) -> str:
        """The page of a run, or else the list of fits. MLflow's default view is the one for language models."""
        experiment = run.info.experiment_id if run else self.experiment(Experiment.FITS)
        page = f"runs/{run.info.run_id}" if run else "runs"
        return f"{self.deployment.mlflow_url}/#/experiments/{experiment}/{page}?workflowType=machine_learning"

    # Runs

    @mlflow_errors()
    def run(self, run_id: str) -> Run:
        return self.client.get_run(run_id)

    @mlflow_errors()
    def has_run(self, run_id: str) -> bool:
        """Whether the run can be read: one in MLflow's bin can, until it is purged."""
        try:
            return bool(self.client.get_run(run_id))
        except MlflowException as error:
            if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                return False
            raise

    @mlflow_errors()
    def find(self, experiment: Experiment, tag: str, value: str) -> list[Run]:
        """The runs with this tag, newest first."""
        return list(self.client.search_runs([self.experiment(experiment)], f"tags.`{tag}` = '{value}'"))

    @mlflow_errors()
    def start(self, experiment: Experiment, name: str, tags: Mapping[str, str], unfinished: Run | None = None) -> Run:
        """Begin a run, or take up one that was cut off."""
        tags = {**tags, **versions(), OWNER_TAG: owner(self.project.store)}
        if not unfinished:
            return self.client.create_run(self.experiment(experiment), tags=dict(tags), run_name=name)
        self.log(unfinished.info.run_id, tags=tags)
        self.client.update_run(unfinished.info.run_id, "RUNNING")
        return unfinished

    @mlflow_errors()
    def end(self, run_id: str, status: Literal["FINISHED", "FAILED", "KILLED"] = "FINISHED") -> None:
        self.client.set_terminated(run_id, status)

    @mlflow_errors()
    def delete(self, run_id: str) -> None:
        """Move a run to MLflow's bin, where it can still be read."""
        self.client.delete_run(run_id)

    def end_dead_runs(self, running: list[str]) -> None:
        for run_id in running:
            name = self.run(run_id).data.tags.get(OWNER_TAG)
            # The status is read last, since the run may have ended just before its process did.
            if name and is_dead(self.project.store, name) and self.run(run_id).info.status == "RUNNING":
                self.end(run_id, "KILLED")

    # Metrics, parameters, tags and data sets

    @mlflow_errors()
    def log(
        self,
        run_id: str,
        metrics: Mapping[str, float] = {},
        params: Mapping[str, Any] = {},
        tags: Mapping[str, str] = {},
    ) -> None:
        now = _milliseconds()
        self.client.log_batch(
            run_id,
            [Metric(key, value, now, 0) for key, value in metrics.items()],
            [Param(key, str(value)) for key, value in params.items()],
            [RunTag(key, value) for key, value in tags.items()],
        )

    @mlflow_errors()
    def log_points(self, run_id: str, points: list[tuple[str, float, int]]) -> None:
        """Log each (metric, value, step)."""
        now = _milliseconds()
        self.client.log_batch(run_id, [Metric(key, value, now, step) for key, value, step in points])

    @mlflow_errors()
    def curves(self, run_id: str, prefix: str) -> dict[str, Curve]:
        """The metrics under a prefix, in order of appearance. A step done twice counts once."""
        curves = {}
        for key in self.run(run_id).data.metrics:
            if key.startswith(prefix):
                by_step = {point.step: point.value for point in self.client.get_metric_history(run_id, key)}
                steps = sorted(by_step)
                curves[key.removeprefix(prefix)] = Curve(steps, [by_step[step] for step in steps])
        return dict(sorted(curves.items(), key=lambda item: item[1].steps[0]))

    @mlflow_errors()
    def log_dataset(self, run_id: str, name: Literal["train", "holdout"], span: Span, prices: str) -> None:
        """Record rows of returns under our digest, since MLflow's own reads only a sample of them."""
        store = self.project.store
        description = span.model_dump(mode="json") | store.origin(prices)
        self.upload(run_id, f"data/{name}.json", json.dumps(description, indent=2).encode())
        uri = store.path("returns", span.digest).relative_to(self.project.root).as_posix()
        dataset = Dataset(name, span.digest, "local", json.dumps({"uri": uri}), profile=span.model_dump_json())
        context = InputTag("mlflow.data.context", "evaluation" if name == "holdout" else "training")
        with store.lock("datasets"):  # two first logs of one data set collide
            self.client.log_inputs(run_id, [DatasetInput(dataset, [context])])

    # Artifacts

    def upload(self, run_id: str, name: str, content: bytes) -> None:
        with self.uploading(run_id, name) as path:
            path.write_bytes(content)

    @contextmanager
    def uploading(self, run_id: str, name: str) -> Iterator[Path]:
        """Yield a path; the file or folder that the block writes there becomes the artifact."""
        artifact = PurePosixPath(name)
        with TemporaryDirectory() as folder:
            yield Path(folder, artifact.name)
            with mlflow_errors():  # file by file, because only those appear whole or not at all
                for path in filter(Path.is_file, Path(folder).rglob("*")):
                    target = artifact.parent / path.relative_to(folder)
                    self._files(run_id).log_artifact(str(path), _folder_of(str(target)) or None)

    @contextmanager
    def download(self, run_id: str, name: str) -> Iterator[Path]:
        """Yield a local copy of an artifact."""
        if not self.has_artifact(run_id, name):
            raise self.unusable(run_id, name, "missing from")
        with TemporaryDirectory() as folder:
            with mlflow_errors():
                path = self._files(run_id).download_artifacts(name, folder)
            yield Path(path)

    def read_json(self, run_id: str, name: str) -> Any:
        with self.download(run_id, name) as path:
            try:
                return json.loads(path.read_bytes())
            except ValueError:
                raise self.unusable(run_id, name, "damaged in") from None

    def unusable(self, run_id: str, name: str, state: Literal["missing from", "damaged in"]) -> SynthError:
        return SynthError(
            f"{name} of MLflow run {run_id} is {state} {self._files(run_id).artifact_uri}: "
            "put it back from a backup, or train anew with `synth run --retrain`"
        )

    def has_artifact(self, run_id: str, name: str) -> bool:
        return name in self.artifacts(run_id, _folder_of(name))

    @mlflow_errors()
    def artifacts(self, run_id: str, folder: str) -> list[str]:
        return sorted(item.path for item in self._files(run_id).list_artifacts(folder))

    @mlflow_errors()
    def remove(self, run_id: str, name: str) -> None:
        self._files(run_id).delete_artifacts(name)

    def _files(self, run_id: str) -> ArtifactRepository:
        """MlflowClient remembers a run's folder by run id alone, and so would write a copy's files to its original."""
        if run_id not in self._repositories:
            uri = self.run(run_id).info.artifact_uri
            self._repositories[run_id] = get_artifact_repository(uri, tracking_uri=self.client.tracking_uri)
        return self._repositories[run_id]


def _folder_of(artifact: str) -> str:
    return artifact.rpartition("/")[0]


def _milliseconds() -> int:
    return int(time.time() * 1000)
