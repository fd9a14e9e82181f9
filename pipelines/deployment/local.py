"""One machine: Dagster and MLflow on SQLite in the project's folder, and each run's steps in its own process."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from pipelines.deployment.base import Deployment
from pipelines.deployment.mlflow_database import MlflowDatabase
from pipelines.deployment.mlflow_terms import Alias, deleted_experiment
from pipelines.project.config import CONFIG
from pipelines.project.folder import Project
from synth_models.errors import SynthError

if TYPE_CHECKING:
    import dagster as dg
    from mlflow import MlflowClient
    from mlflow.entities import Experiment


class Local(Deployment):
    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self.database = MlflowDatabase(project.mlruns)

    @property
    def dagster_home(self) -> Path:
        return self.project.root / "dagster_home"

    @property
    def slots(self) -> int:
        from joblib import cpu_count

        return cpu_count()

    def executor(self) -> "dg.ExecutorDefinition":
        import dagster as dg

        return dg.in_process_executor

    def unserved_queues(self) -> list[str]:
        return []

    def work(self, queues: list[str], slots: int | None, preload: list[str]) -> int:
        raise SynthError(f"set enabled = true under [cluster] in {CONFIG} first")

    @property
    def mlflow_url(self) -> str:
        return f"http://127.0.0.1:{self.project.config.ui.mlflow_port}"

    def mlflow_server(self) -> list[str]:
        return [
            *("mlflow", "server", "--port", str(self.project.config.ui.mlflow_port)),
            *("--workers", "1", "--uvicorn-opts=--no-access-log"),
            *("--backend-store-uri", self.database.uri),
            *("--default-artifact-root", self.database.artifact_root, "--no-serve-artifacts"),
        ]

    def connect_mlflow(self) -> "MlflowClient":
        from mlflow import MlflowClient

        if not self.database.path.exists():  # asked before the lock, which a read-only project cannot take
            with self.project.store.lock("mlflow"):
                if not self.database.path.exists():
                    self.database.create()
        if os.access(self.database.path, os.W_OK):  # or else it reads its artifacts where they were
            self.database.repair_paths()
        return MlflowClient(self.database.uri, self.database.uri)

    def artifact_location(self, experiment: str) -> str:
        return f"{self.database.artifact_root}/{experiment}"

    def check_experiment(self, client: "MlflowClient", experiment: "Experiment") -> None:
        if experiment.lifecycle_stage == "deleted":
            raise deleted_experiment(experiment.name, experiment.experiment_id, self.database.uri, can_purge=True)

    def run_states(self) -> dict[str, str]:
        return self.database.run_states()

    def champion_alias(self) -> Alias | None:
        return self.database.champion_alias(self.project.name)
