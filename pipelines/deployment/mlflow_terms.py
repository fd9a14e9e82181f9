"""The names under which a project keeps its records in MLflow, and how MLflow's errors read."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from typing import NamedTuple

from pipelines.project.errors import describe
from pipelines.project.folder import Project
from pipelines.project.references import Champion
from synth_models.errors import SynthError, Unavailable

ALIAS = "champion"
PINNED_TAG = "pinned"  # of the registered model: "true" while the alias is to stay where it is
WINNER_TAG = "latest_winner"  # of the registered model: the version that the pipeline last chose


class Experiment(Enum):
    """A project's experiments, by what follows its name in theirs."""

    FITS = ""
    LEADERBOARDS = "-leaderboards"
    SERVING = "-serving"

    def of(self, project: Project) -> str:
        return project.name + self.value


class Alias(NamedTuple):
    version: str
    run_id: str
    tags: dict[str, str]  # of the registered model

    def is_pinned(self, winner: Champion | None) -> bool:
        """Whether a user put it there: by `synth champion --pin`, or by moving it off the latest winner in MLflow."""
        if self.tags.get(PINNED_TAG) == "true":
            return True
        # The two differ only after a crash between the registry's steps and the record of them.
        winners = {self.tags.get(WINNER_TAG), winner.version if winner else None} - {None}
        return bool(winners) and self.version not in winners


def alias_uri(project: Project) -> str:
    return f"models:/{project.name}@{ALIAS}"


def deleted_experiment(name: str, experiment_id: str, tracking_uri: str, can_purge: bool) -> SynthError:
    mlflow = f"MLFLOW_TRACKING_URI={shlex.quote(tracking_uri)} mlflow"
    remedy = f"restore it with `{mlflow} experiments restore -x {experiment_id}`"
    if can_purge:
        remedy += f", or purge it with `{mlflow} gc --experiment-ids {experiment_id}`"
    return SynthError(f"the MLflow experiment {name} was deleted: {remedy}")


@contextmanager
def mlflow_errors() -> Iterator[None]:
    """Turn the errors of MLflow, its database and its server into one that users can read."""
    from mlflow.exceptions import MlflowException
    from requests import RequestException
    from sqlalchemy.exc import SQLAlchemyError

    try:
        yield
    except (MlflowException, RequestException, SQLAlchemyError) as error:
        if getattr(error, "error_code", None) == "RESOURCE_DOES_NOT_EXIST":
            raise Unavailable(f"not in this project's MLflow: {error}") from None
        raise Unavailable(f"MLflow could not be read or written: {describe(error)}") from None
