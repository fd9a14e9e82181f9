"""All that differs between one machine and a cluster. Dagster and MLflow are imported only by what needs them."""

import glob
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pipelines.deployment.dagster_damage import damage_explained
from pipelines.deployment.env_file import write_dagster_home
from pipelines.deployment.mlflow_terms import Alias
from pipelines.project.folder import ROOT_VARIABLE, Project, check_path

if TYPE_CHECKING:
    import dagster as dg
    from mlflow import MlflowClient
    from mlflow.entities import Experiment

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OMP_WAIT_POLICY": "passive"}


class Deployment(ABC):
    def __init__(self, project: Project) -> None:
        self.project = project

    def activate(self) -> None:
        """Point this process, and those it starts, at the project. Their numerical libraries start on one thread."""
        self.project.scaffold()
        self.configure_dagster()
        os.environ.update(ONE_THREAD | {ROOT_VARIABLE: str(self.project.root)})

    # Dagster

    @property
    @abstractmethod
    def dagster_home(self) -> Path: ...

    @property
    @abstractmethod
    def slots(self) -> int:
        """How many cells may be at work at once."""

    @abstractmethod
    def executor(self) -> "dg.ExecutorDefinition":
        """What runs the steps of `cell` and `publish`."""

    @abstractmethod
    def unserved_queues(self) -> list[str]:
        """The queues on which steps would wait, since no worker answers for them."""

    @abstractmethod
    def work(self, queues: list[str], slots: int | None, preload: list[str]) -> int:
        """Take steps from the queues until told to stop, with the modules `preload` imported. Gives the exit code."""

    def configure_dagster(self) -> None:
        """Write what Dagster's own commands need to find the instance."""
        write_dagster_home(self.project.root, self.dagster_home)

    def configure_dagster_if_possible(self) -> None:
        """For those who only read, and may be in a project that is read-only or has never run."""
        if (self.project.root / "dagster_home").is_dir():
            with suppress(OSError):
                self.configure_dagster()

    @contextmanager
    def instance(self) -> Iterator["dg.DagsterInstance"]:
        """Dagster's instance. A damaged database is named, whether it fails at the opening or later in the block."""
        check_path(self.project.root)
        self.project.store.require_room()
        with damage_explained(self.dagster_home), ExitStack() as stack:
            with self.project.store.lock("dagster"):  # two first opens would race to create the tables
                instance = stack.enter_context(self._open_instance())
            yield instance

    def _open_instance(self) -> "dg.DagsterInstance":
        import dagster as dg

        pattern = glob.escape(str(self.dagster_home / "dagster.yaml"))  # Dagster takes the name for a glob pattern
        return dg.DagsterInstance.from_config(str(self.dagster_home), pattern)

    # MLflow

    @property
    @abstractmethod
    def mlflow_url(self) -> str:
        """Where a browser finds MLflow."""

    @abstractmethod
    def mlflow_server(self) -> list[str] | None:
        """The command that serves `mlflow_url`, unless someone else runs that server."""

    @abstractmethod
    def connect_mlflow(self) -> "MlflowClient": ...

    @abstractmethod
    def artifact_location(self, experiment: str) -> str | None:
        """Where a new experiment keeps its artifacts, unless a server decides."""

    @abstractmethod
    def check_experiment(self, client: "MlflowClient", experiment: "Experiment") -> None:
        """Refuse an experiment that this project may not write to."""

    @abstractmethod
    def run_states(self) -> dict[str, str]:
        """The status by run id of at least the cells' recorded fits and all running runs. Deleted ones are absent."""

    @abstractmethod
    def champion_alias(self) -> Alias | None:
        """Where the registry's alias `champion` points, if it has one."""
