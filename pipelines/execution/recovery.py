"""Opening the Dagster instance, and clearing the runs whose processes died, there and in MLflow."""

import glob
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import dagster as dg

from pipelines.cluster.services import POSTGRES, address, claim_database
from pipelines.local.damage import damage_explained
from pipelines.local.database import run_states
from pipelines.project.errors import describe
from pipelines.project.folder import Project, check_path
from pipelines.project.liveness import OWNER_TAG, bury, is_dead
from synth_models.errors import SynthError, Unavailable

Status = dg.DagsterRunStatus
UNFINISHED = [Status.QUEUED, Status.NOT_STARTED, Status.STARTING, Status.STARTED, Status.CANCELING]
LAUNCH_SECONDS = 180  # a launched run names its process well within this


@contextmanager
def open_instance(project: Project) -> Iterator[dg.DagsterInstance]:
    """The project's instance. A damaged database is named, whether it fails at the opening or later in the block."""
    check_path(project.root)
    project.store.require_room()
    with damage_explained(project), ExitStack() as stack:
        with project.store.lock("dagster"):  # two first opens would race to create the tables
            if project.clustered:
                _check_postgres()
            pattern = glob.escape(str(project.dagster_home / "dagster.yaml"))  # Dagster takes it for a glob pattern
            instance = stack.enter_context(dg.DagsterInstance.from_config(str(project.dagster_home), pattern))
            if project.clustered:
                claim_database(instance.daemon_cursor_storage, project.root)
        yield instance


def _check_postgres() -> None:
    import psycopg2

    try:
        psycopg2.connect(address(POSTGRES), connect_timeout=10).close()
    except psycopg2.OperationalError as error:
        raise Unavailable(f"PostgreSQL, at {POSTGRES}, cannot be reached: {describe(error)}") from None
    except psycopg2.ProgrammingError:  # its message would quote the password
        raise SynthError(f"{POSTGRES} is not a valid PostgreSQL address") from None


def clear_dead_runs(instance: dg.DagsterInstance, project: Project) -> list[dg.DagsterRun]:
    """Gives the runs that are really unfinished. A dead one would hold its place in the pools for ever."""
    alive = []
    for record in instance.get_run_records(dg.RunsFilter(statuses=UNFINISHED)):
        run = record.dagster_run
        if owner := run.tags.get(OWNER_TAG):
            dead = is_dead(project.store, owner)
        else:
            dead = run.status != Status.QUEUED and time.time() > record.update_timestamp.timestamp() + LAUNCH_SECONDS
        if not dead:
            alive.append(run)
        elif (latest := instance.get_run_by_id(run.run_id)) and not latest.is_finished:
            instance.report_run_failed(latest, "Its process is gone. The next run goes on from the last checkpoint.")
    if running := [run_id for run_id, status in run_states(project).items() if status == "RUNNING"]:
        from pipelines.tracking.tracker import Tracker

        Tracker(project).end_dead_runs(running)
    bury(project.store)
    return alive
