"""Celery workers, on real Redis, PostgreSQL and MLflow servers on loopback."""

import logging
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import dagster as dg
import psutil
import pytest
from dagster._cli.utils import get_instance_for_cli

from pipelines.cluster import executor
from pipelines.cluster.services import MLFLOW, POSTGRES, REDIS
from pipelines.cluster.worker import unserved_queues
from pipelines.deployment.mlflow_terms import Experiment
from pipelines.execution.jobs import resolve_job
from pipelines.execution.recovery import clear_dead_runs
from pipelines.execution.servers import listening
from pipelines.project.activity import at_work
from pipelines.project.folder import ROOT_VARIABLE
from synth_models.errors import SynthError
from tests.pipelines.desk import NETWORK, Desk, answers, free_port, need, running, until

pytestmark = pytest.mark.xdist_group("cluster")
PASSWORD = "correct-horse-battery"
DEBIANS_POSTGRES = [str(folder) for folder in Path("/usr/lib/postgresql").glob("*/bin")]


@contextmanager
def postgres(port):
    """PostgreSQL refuses to run as root."""
    with TemporaryDirectory() as folder:
        options = {"cwd": folder, "user": "nobody" if os.geteuid() == 0 else None}
        Path(folder, "password").write_text(PASSWORD)
        if options["user"]:
            shutil.chown(folder, "nobody")
        initdb = "initdb -D data -U synth --pwfile password --auth scram-sha-256 --no-sync"
        subprocess.run(initdb.split(), check=True, capture_output=True, **options)
        server = f"postgres -D data -F -h 127.0.0.1 -p {port} -k {folder} -c timezone=America/New_York"
        with running(server.split(), **options):
            until(lambda: subprocess.run(["pg_isready", "-qh", "127.0.0.1", "-p", str(port)]).returncode == 0)
            yield


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, (redis, database, mlflow) = tmp_path_factory.mktemp("cluster"), (free_port() for _ in range(3))
    environment = {
        "PATH": os.pathsep.join([os.environ["PATH"], *DEBIANS_POSTGRES]),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        REDIS: f"redis://:{PASSWORD}@127.0.0.1:{redis}/0",
        POSTGRES: f"postgresql://synth:{PASSWORD}@127.0.0.1:{database}/postgres",
        MLFLOW: f"http://127.0.0.1:{mlflow}",
    }
    with patch.dict(os.environ, environment), ExitStack() as stack:
        need("redis-server", "postgres")
        for command in (
            f"redis-server --bind 127.0.0.1 --port {redis} --requirepass {PASSWORD}".split(),
            [sys.executable, *f"-m mlflow server --port {mlflow} --workers 1 --backend-store-uri sqlite:///db".split()],
        ):
            stack.enter_context(running(command, cwd=folder))
        stack.enter_context(postgres(database))
        until(lambda: listening(redis) and answers(f"{environment[MLFLOW]}/health"))
        grid = {"models": ["gaussian", "timegan"], "seeds": [1]}
        desk = Desk.new(folder / "desk", **NETWORK | {"grid": grid, "cluster": {"enabled": True}})
        desk.deployment.activate()
        yield desk


def checkpointed(desk):
    runs = desk.tracker.find(Experiment.FITS, "cell", "timegan|1")
    return runs and desk.tracker.artifacts(runs[0].info.run_id, "checkpoints")


def test_two_workers_give_the_weights_of_one_machine_though_one_is_killed_mid_fit(cluster):
    worker = ("worker", "--slots", "2")
    with cluster.background(*worker) as one, cluster.background(*worker) as other, cluster.background("run") as run:
        saved = until(lambda: checkpointed(cluster), one, other, run)[-1]
        (note,) = [note for note in at_work(cluster.project.store) if note.task == ("cell", "timegan", 1)]
        victim = psutil.Process(int(note.owner.rsplit("_", 2)[1])).parent()
        assert victim.pid in (one.pid, other.pid)
        victim.kill()
        assert run.wait(240) == 0, (cluster.root / "run.out").read_text()
    out = (cluster.root / "run.out").read_text()
    assert "a worker died" in out and int(out.partition("resuming after step ")[2].split()[0]) >= int(Path(saved).stem)
    assert set(cluster.states.values()) == {"current"} and cluster.champion.champion.model == "gaussian"
    assert [run.info.status for run in cluster.fits()] == ["FINISHED", "FINISHED"]
    assert all(cluster.fit(key).weights_digest == cluster.unbroken(key) for key in cluster.states)
    assert not list(cluster.project.mlruns.iterdir()) and not checkpointed(cluster)

    with cluster.deployment.instance() as instance:
        runs = instance.get_runs()
        events = [entry for run in runs for entry in instance.all_logs(run.run_id)]
    cells = {run.run_id: run.tags.get("dagster/partition") for run in runs}
    queues = {cells[e.run_id]: e.message.split('"')[-2] for e in events if '"trained_model" to queue' in e.message}
    assert queues == {"gaussian|1": "dagster", "timegan|1": "gpu"}
    files = [path.read_bytes() for path in cluster.root.rglob("*") if path.is_file()]
    assert not [text for text in [runs, events, cluster.fits(), *files] if PASSWORD in str(text)]


def test_a_step_that_left_its_queue_and_never_started_is_sent_again(cluster, monkeypatch):
    monkeypatch.setattr(executor, "START_SECONDS", 0.3)
    app = executor.Executor().app()
    step = executor.WatchedStep(
        lambda: app.send_task("step", queue="unserved"), cluster.project.store, logging.getLogger()
    )
    time.sleep(0.4)
    assert not step.ready() and step.attempts == 1
    assert app.backend.client.rpop("unserved")
    until(lambda: not step.ready() and step.attempts > 1)
    assert app.backend.client.llen("unserved") == 1


@pytest.mark.parametrize(("variable", "name"), [(POSTGRES, "PostgreSQL"), (REDIS, "Redis"), (MLFLOW, "MLflow")])
def test_a_service_that_is_down_is_named_without_its_password(cluster, variable, name):
    down = re.sub(r"(?<=127\.0\.0\.1:)\d+", str(free_port()), os.environ[variable])
    environment = {variable: down, "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}
    with patch.dict(os.environ, environment), pytest.raises(SynthError, match=name) as error:
        cluster.dagster_runs(), cluster.fits(), unserved_queues()
    assert PASSWORD not in str(error.value) and "\n" not in str(error.value)


def test_a_fresh_run_is_not_taken_for_dead_on_a_server_outside_utc(cluster, monkeypatch):
    monkeypatch.setenv("PGTZ", "America/Los_Angeles")
    monkeypatch.setenv("PWD", str(cluster.root))
    monkeypatch.chdir(cluster.root)
    with get_instance_for_cli() as instance:  # as Dagster's own commands open it
        run = instance.create_run_for_job(resolve_job("ingest"), status=dg.DagsterRunStatus.STARTING)
        assert [alive.run_id for alive in clear_dead_runs(instance, cluster.project)] == [run.run_id]
        instance.delete_run(run.run_id)


def test_a_copy_may_not_use_its_originals_services(cluster, tmp_path, monkeypatch):
    cluster.dagster_runs(), cluster.fits()
    copy = cluster.copy(tmp_path / "copy")
    for use in (copy.fits, copy.dagster_runs):
        with pytest.raises(SynthError, match="belongs to the project"):
            use()
    monkeypatch.delenv(ROOT_VARIABLE)
    monkeypatch.chdir(copy.root)
    with pytest.raises(SynthError, match="belongs to the project"), get_instance_for_cli():
        pass
