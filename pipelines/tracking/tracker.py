"""A small layer over MlflowClient, with no global run."""

import json
import shlex
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request
from requests import RequestException
from sqlalchemy.exc import SQLAlchemyError

from pipelines.cluster.services import CLAIM, check_claim
from pipelines.local import database
from pipelines.project.errors import describe
from pipelines.project.folder import Project
from pipelines.project.liveness import OWNER_TAG, is_dead, owner
from pipelines.project.provenance import versions
from pipelines.project.references import FitRef, Span
from synth_models.errors import SynthError, Unavailable
from synth_models.files import atomic

Experiment = Literal["", "-leaderboards", "-serving"]  # after the project's name
FITS: Experiment = ""
LEADERBOARDS: Experiment = "-leaderboards"
SERVING: Experiment = "-serving"

RUN_STATES_QUERY = """
query RunStates($search: MlflowSearchRunsInput) {
  mlflowSearchRuns(input: $search) { runs { info { runId status } } }
}
"""
SEARCH_BATCH = 500  # runs in one request


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except (MlflowException, RequestException, SQLAlchemyError) as error:
        if getattr(error, "error_code", None) == "RESOURCE_DOES_NOT_EXIST":
            raise Unavailable(f"not in this project's MLflow: {error}") from None
        raise Unavailable(f"MLflow could not be read or written: {describe(error)}") from None


def create_database(project: Project) -> None:
    """Migrate a scratch file and rename it, so that neither a race nor a kill leaves half a schema."""
    with project.store.lock("mlflow"):
        if not database.database(project).exists():
            with atomic(database.database(project)) as scratch:
                uri = database.tracking_uri(project).removesuffix("mlflow.db") + scratch.name
                SqlAlchemyStore(uri, database.artifact_root(project)).engine.dispose()


class Tracker:
    def __init__(self, project: Project) -> None:
        self.project, self.name = project, project.config.cluster.name
        self._repositories: dict[str, ArtifactRepository] = {}

    @cached_property
    def client(self) -> MlflowClient:
        if self.project.clustered:
            return MlflowClient(self.project.mlflow_url, self.project.mlflow_url)
        if not database.database(self.project).exists():  # asked first, since a read-only project can take no lock
            create_database(self.project)
        database.repair_paths(self.project)
        uri = database.tracking_uri(self.project)
        return MlflowClient(uri, uri)

    @explained()
    def experiment(self, kind: Experiment) -> str:
        project, name = self.project, self.name + kind
        with project.store.lock("experiments"):
            if not (found := self.client.get_experiment_by_name(name)):
                location = None if project.clustered else f"{database.artifact_root(project)}/{name}"
                tags = {"mlflow.experimentKind": "custom_model_development"}
                found = self.client.get_experiment(self.client.create_experiment(name, location, tags))
        if found.lifecycle_stage == "deleted":
            mlflow = f"MLFLOW_TRACKING_URI={shlex.quote(self.client.tracking_uri)} mlflow"
            remedy = f"restore it with `{mlflow} experiments restore -x {found.experiment_id}`"
            if not project.clustered:  # only a server's own host can purge
                remedy += f", or purge it with `{mlflow} gc --experiment-ids {found.experiment_id}`"
            raise SynthError(f"the MLflow experiment {name} was deleted: {remedy}")
        if project.clustered and found.tags.get(CLAIM) != str(project.root):
            check_claim(found.tags.get(CLAIM), project.root, f"the experiment {name}", "set a name under [cluster]")
            self.client.set_experiment_tag(found.experiment_id, CLAIM, str(project.root))
        return found.experiment_id

    @explained()
    def run_states(self) -> dict[str, str]:
        """The status, on a cluster's server, of the cells' recorded fits and of every run that is marked as running."""
        experiments = [self.experiment(kind) for kind in (FITS, LEADERBOARDS, SERVING)]
        states = self._states(experiments, "attributes.status = 'RUNNING'")
        recorded = [repr(fit.run_id) for fit in self.project.store.read_all(FitRef, "trained_model")]
        for first in range(0, len(recorded), SEARCH_BATCH):
            batch = ", ".join(recorded[first : first + SEARCH_BATCH])
            states |= self._states(experiments, f"attributes.run_id IN ({batch})")
        return states

    def _states(self, experiments: list[str], condition: str) -> dict[str, str]:
        """Asked in GraphQL, as MLflow's own UI does: `search_runs` always sends every metric of a run."""
        search = {"experimentIds": experiments, "filter": condition, "maxResults": SEARCH_BATCH}
        request = {"query": RUN_STATES_QUERY, "variables": {"search": search}}
        reply = http_request(get_default_host_creds(self.client.tracking_uri), "/graphql", "POST", json=request)
        reply.raise_for_status()
        if errors := reply.json()["errors"]:
            raise MlflowException(errors[0])
        runs = reply.json()["data"]["mlflowSearchRuns"]["runs"]
        return {run["info"]["runId"]: run["info"]["status"] for run in runs}

    @explained()
    def alias(self) -> database.Alias | None:
        for model in self.client.search_registered_models(f"name = '{self.name}'"):
            if database.ALIAS in model.aliases:
                version = self.client.get_model_version_by_alias(self.name, database.ALIAS)
                return database.Alias(str(version.version), version.run_id or "", model.tags)
        return None

    def url(self, run: Run | None = None) -> str:
        """The page of a run, or else the list of fits. MLflow's default view is the one for language models."""
        page = f"{run.info.experiment_id}/runs/{run.info.run_id}" if run else f"{self.experiment(FITS)}/runs"
        return f"{self.project.mlflow_url}/#/experiments/{page}?workflowType=machine_learning"

    @explained()
    def run(self, run_id: str) -> Run:
        return self.client.get_run(run_id)

    @explained()
    def has_run(self, run_id: str) -> bool:
        """Whether the run can be read: one in MLflow's bin can, until it is purged."""
        try:
            return bool(self.client.get_run(run_id))
        except MlflowException as error:
            if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                return False
            raise

    @explained()
    def find(self, experiment: Experiment, tag: str, value: str) -> list[Run]:
        """The runs with this tag, newest first."""
        return list(self.client.search_runs([self.experiment(experiment)], f"tags.`{tag}` = '{value}'"))

    @explained()
    def start(self, experiment: Experiment, name: str, tags: Mapping[str, str], unfinished: Run | None = None) -> Run:
        """Begin a run, or take up one that was cut off."""
        tags = {**tags, **versions(), OWNER_TAG: owner(self.project.store)}
        if not unfinished:
            return self.client.create_run(self.experiment(experiment), tags=dict(tags), run_name=name)
        self.log(unfinished.info.run_id, tags=tags)
        self.client.update_run(unfinished.info.run_id, "RUNNING")
        return unfinished

    @explained()
    def end(self, run_id: str, status: Literal["FINISHED", "FAILED", "KILLED"] = "FINISHED") -> None:
        self.client.set_terminated(run_id, status)

    @explained()
    def delete(self, run_id: str) -> None:
        """Move a run to MLflow's bin, where it can still be read."""
        self.client.delete_run(run_id)

    @explained()
    def end_dead_runs(self, running: list[str]) -> None:
        for run_id in running:
            name = self.run(run_id).data.tags.get(OWNER_TAG)
            # The status is read last, since the run may have ended just before its process did.
            if name and is_dead(self.project.store, name) and self.run(run_id).info.status == "RUNNING":
                self.end(run_id, "KILLED")

    @explained()
    def log(
        self,
        run_id: str,
        metrics: Mapping[str, float] = {},
        params: Mapping[str, Any] = {},
        tags: Mapping[str, str] = {},
    ) -> None:
        now = int(time.time() * 1000)
        self.client.log_batch(
            run_id,
            [Metric(key, value, now, 0) for key, value in metrics.items()],
            [Param(key, str(value)) for key, value in params.items()],
            [RunTag(key, value) for key, value in tags.items()],
        )

    @explained()
    def log_series(self, run_id: str, points: list[tuple[str, float, int]]) -> None:
        now = int(time.time() * 1000)
        self.client.log_batch(run_id, [Metric(key, value, now, step) for key, value, step in points])

    @explained()
    def series(self, run_id: str, prefix: str) -> dict[str, tuple[list[int], list[float]]]:
        """Steps and values of the metrics under a prefix, in order of appearance. A step done twice counts once."""
        keys = [key for key in self.run(run_id).data.metrics if key.startswith(prefix)]
        points = {key: {m.step: m.value for m in self.client.get_metric_history(run_id, key)} for key in keys}
        return {
            key.removeprefix(prefix): (sorted(points[key]), [points[key][step] for step in sorted(points[key])])
            for key in sorted(keys, key=lambda key: min(points[key]))
        }

    @explained()
    def log_dataset(self, run_id: str, name: str, span: Span, prices: str) -> None:
        """Record rows of returns under our digest, since MLflow's own reads only a sample of them."""
        origin = self.project.store.origin(prices)
        self.upload(run_id, f"data/{name}.json", json.dumps(span.model_dump(mode="json") | origin, indent=2).encode())
        source = json.dumps({"uri": f"store/objects/returns/{span.digest}.safetensors"})
        dataset = Dataset(name, span.digest, "local", source, profile=span.model_dump_json())
        context = InputTag("mlflow.data.context", "evaluation" if name == "holdout" else "training")
        with self.project.store.lock("datasets"):  # two first logs of one data set collide
            self.client.log_inputs(run_id, [DatasetInput(dataset, [context])])

    def upload(self, run_id: str, name: str, content: bytes) -> None:
        with self.uploading(run_id, name) as path:
            path.write_bytes(content)

    @contextmanager
    def uploading(self, run_id: str, name: str) -> Iterator[Path]:
        """Yield a path; the file or folder that the block writes there becomes the artifact."""
        with TemporaryDirectory() as folder:
            yield Path(folder, Path(name).name)
            with explained():  # file by file, because only those appear whole or not at all
                for path in filter(Path.is_file, Path(folder).rglob("*")):
                    target = Path(name).parent / path.relative_to(folder)
                    self._files(run_id).log_artifact(str(path), target.as_posix().rpartition("/")[0] or None)

    @contextmanager
    def download(self, run_id: str, name: str) -> Iterator[Path]:
        """Yield a local copy of an artifact."""
        if name not in self.artifacts(run_id, name.rpartition("/")[0]):
            raise SynthError(
                f"{name} of MLflow run {run_id} is missing from {self._files(run_id).artifact_uri}: "
                "put it back from a backup, or train anew with `synth run --retrain`"
            )
        with TemporaryDirectory() as folder:
            with explained():
                path = self._files(run_id).download_artifacts(name, folder)
            yield Path(path)

    def read_json(self, run_id: str, name: str) -> Any:
        with self.download(run_id, name) as path:
            try:
                return json.loads(path.read_bytes())
            except ValueError:
                raise SynthError(
                    f"{name} of MLflow run {run_id} is damaged, in {self._files(run_id).artifact_uri}: "
                    "put it back from a backup, or train anew with `synth run --retrain`"
                ) from None

    @explained()
    def artifacts(self, run_id: str, folder: str) -> list[str]:
        return sorted(item.path for item in self._files(run_id).list_artifacts(folder))

    @explained()
    def remove(self, run_id: str, name: str) -> None:
        self._files(run_id).delete_artifacts(name)

    def _files(self, run_id: str) -> ArtifactRepository:
        """MlflowClient remembers a run's folder by run id alone, and so would write a copy's files to its original."""
        if run_id not in self._repositories:
            uri = self.run(run_id).info.artifact_uri
            self._repositories[run_id] = get_artifact_repository(uri, tracking_uri=self.client.tracking_uri)
        return self._repositories[run_id]
