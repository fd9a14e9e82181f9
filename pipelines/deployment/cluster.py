"""A cluster: Dagster on PostgreSQL, steps on Celery workers, and an MLflow server."""

from pathlib import Path
from typing import TYPE_CHECKING

from pipelines.cluster import services
from pipelines.deployment.base import Deployment
from pipelines.deployment.mlflow_terms import ALIAS, Alias, Experiment, deleted_experiment, mlflow_errors
from synth_models.files import atomic

if TYPE_CHECKING:
    import dagster as dg
    from mlflow import MlflowClient, entities

RUN_STATES_QUERY = """
query RunStates($search: MlflowSearchRunsInput) {
  mlflowSearchRuns(input: $search) { runs { info { runId status } } }
}
"""
SEARCH_BATCH = 500  # runs in one request


class Cluster(Deployment):
    def activate(self) -> None:
        super().activate()
        services.check_environment()

    @property
    def dagster_home(self) -> Path:
        return self.project.root / "dagster_home" / "cluster"

    @property
    def slots(self) -> int:
        return self.project.config.cluster.cells

    def executor(self) -> "dg.ExecutorDefinition":
        from pipelines.cluster.executor import celery_executor

        return celery_executor

    def unserved_queues(self) -> list[str]:
        from pipelines.cluster.worker import unserved_queues

        return unserved_queues()

    def work(self, queues: list[str], slots: int | None, preload: list[str]) -> int:
        from pipelines.cluster.worker import work

        with self.instance():
            pass  # a database that is down, or is another project's, stops the worker here
        return work(self.project, queues, slots, preload)

    def configure_dagster(self) -> None:
        """The instance has the settings of dagster_home/dagster.yaml, and its storage on PostgreSQL."""
        path = self.dagster_home / "dagster.yaml"
        settings = (self.dagster_home.parent / "dagster.yaml").read_bytes() + services.STORAGE.encode()
        if not path.exists() or path.read_bytes() != settings:
            with atomic(path) as scratch:
                scratch.write_bytes(settings)
        super().configure_dagster()

    def _open_instance(self) -> "dg.DagsterInstance":
        services.check_postgres()
        instance = super()._open_instance()
        services.claim_database(instance.daemon_cursor_storage, self.project.root)
        return instance

    @property
    def mlflow_url(self) -> str:
        return services.address(services.MLFLOW).rstrip("/")

    def mlflow_server(self) -> None:
        return None

    def connect_mlflow(self) -> "MlflowClient":
        from mlflow import MlflowClient

        return MlflowClient(self.mlflow_url, self.mlflow_url)

    def artifact_location(self, experiment: str) -> None:
        return None

    def check_experiment(self, client: "MlflowClient", experiment: "entities.Experiment") -> None:
        if experiment.lifecycle_stage == "deleted":  # only the server's own host can purge it
            raise deleted_experiment(experiment.name, experiment.experiment_id, self.mlflow_url, can_purge=False)
        claimant, root = experiment.tags.get(services.CLAIM), self.project.root
        if claimant != str(root):
            services.check_claim(claimant, root, f"the experiment {experiment.name}", "set a name under [cluster]")
            client.set_experiment_tag(experiment.experiment_id, services.CLAIM, str(root))

    def run_states(self) -> dict[str, str]:
        records = self.project.records
        fits = (records.fit(cell).read() for cell in records.trained_cells())
        run_ids = [repr(fit.run_id) for fit in fits if fit]
        conditions = ["attributes.status = 'RUNNING'"]
        for first in range(0, len(run_ids), SEARCH_BATCH):
            conditions.append(f"attributes.run_id IN ({', '.join(run_ids[first : first + SEARCH_BATCH])})")
        states = {}
        with mlflow_errors():
            experiments = self._experiment_ids()
            for condition in conditions:
                states.update(self._search_states(experiments, condition))
        return states

    def _experiment_ids(self) -> list[str]:
        client = self.connect_mlflow()
        found = (client.get_experiment_by_name(kind.of(self.project)) for kind in Experiment)
        experiments = [experiment for experiment in found if experiment]
        for experiment in experiments:
            self.check_experiment(client, experiment)
        return [experiment.experiment_id for experiment in experiments]

    def _search_states(self, experiments: list[str], condition: str) -> dict[str, str]:
        """Asked in GraphQL, as MLflow's own UI does, since `search_runs` sends every metric of every run.

        The two functions that send it, which add the user's credentials, are no public API: pyproject.toml
        bounds MLflow's version.
        """
        from mlflow.exceptions import MlflowException
        from mlflow.utils.credentials import get_default_host_creds
        from mlflow.utils.rest_utils import http_request

        search = {"experimentIds": experiments, "filter": condition, "maxResults": SEARCH_BATCH}
        request = {"query": RUN_STATES_QUERY, "variables": {"search": search}}
        response = http_request(get_default_host_creds(self.mlflow_url), "/graphql", "POST", json=request)
        response.raise_for_status()
        reply = response.json()
        if reply["errors"]:
            raise MlflowException(reply["errors"][0])
        return {run["info"]["runId"]: run["info"]["status"] for run in reply["data"]["mlflowSearchRuns"]["runs"]}

    def champion_alias(self) -> Alias | None:
        client, name = self.connect_mlflow(), self.project.name
        with mlflow_errors():
            for model in client.search_registered_models(f"name = '{name}'"):
                if ALIAS in model.aliases:
                    version = client.get_model_version_by_alias(name, ALIAS)
                    return Alias(str(version.version), version.run_id or "", model.tags)
        return None
