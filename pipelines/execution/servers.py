"""`synth ui`: Dagster with its daemon, and MLflow, on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from pipelines.assets import partitions
from pipelines.deployment import deployment_of
from pipelines.deployment.base import Deployment
from pipelines.deployment.dagster_damage import check_databases
from pipelines.deployment.env_file import check_dagster_home
from pipelines.execution.recovery import clear_dead_runs
from pipelines.project.config import CONFIG
from pipelines.project.folder import Project
from synth_models.errors import SynthError

HOST = "127.0.0.1"
POLL_SECONDS = 0.2
STOP_SECONDS = 5  # that a server gets to stop before it is killed
MLFLOW_EXTRAS_OFF = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}


def serve(project: Project, say: Callable[[str], None]) -> None:
    """Run the servers until one ends or we are told to stop."""
    deployment = deployment_of(project)
    mlflow = deployment.mlflow_server()
    ports = project.config.ui.model_dump(exclude=None if mlflow else {"mlflow_port"})
    for setting, port in ports.items():
        if listening(port):
            raise SynthError(f"port {port} is in use: stop what holds it, or set {setting} under [ui] in {CONFIG}")
    check_dagster_home(project.root, deployment.dagster_home)
    check_databases(deployment.dagster_home, run_logs=False)  # the servers would tell only their logs of damage
    with deployment.instance() as instance:
        clear_dead_runs(instance, project)
        partitions.sync(instance, project)

    with ExitStack() as stack:
        servers = {"dagster": stack.enter_context(_server(deployment, _dagster_command(project)))}
        from pipelines.tracking.tracker import Tracker  # while Dagster starts

        fits = Tracker(project).url()  # creates the database, or mends it after a move
        if mlflow:
            servers["mlflow"] = stack.enter_context(_server(deployment, mlflow))
        announced = False
        while all(process.poll() is None for process in servers.values()):
            if not announced and all(map(listening, ports.values())):
                say(f"Dagster: {project.dagster_url}\nMLflow:  {fits}\nCtrl-C stops both.")
                announced = True
            time.sleep(POLL_SECONDS)
        stopped = next(name for name, process in servers.items() if process.poll() is not None)
    raise SynthError(f"{stopped} stopped; its log is {_log_path(deployment, stopped)}")


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _dagster_command(project: Project) -> list[str]:
    return [
        *("dagster", "dev", "--workspace", "workspace.yaml", "--port", str(project.config.ui.dagster_port)),
        *("--log-level", "warning", "--code-server-log-level", "warning"),
    ]


def _log_path(deployment: Deployment, name: str) -> Path:
    return deployment.dagster_home / f"{name}.log"


@contextmanager
def _server(deployment: Deployment, command: list[str]) -> Iterator[psutil.Popen]:
    """A server that is gone, with all that it started, when the block ends."""
    root = deployment.project.root
    places = {"PWD": str(root), "DAGSTER_HOME": str(deployment.dagster_home)}
    with _log_path(deployment, command[0]).open("wb") as log:
        process = psutil.Popen(
            [sys.executable, "-m", *command, "--host", HOST],
            cwd=root,
            env=os.environ | MLFLOW_EXTRAS_OFF | places,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    try:
        yield process
    finally:
        alive = [process, *process.children(recursive=True)] if process.poll() is None else []
        for signum in (signal.SIGTERM, signal.SIGKILL):
            for member in alive:
                with suppress(psutil.NoSuchProcess):
                    member.send_signal(signum)
            _, alive = psutil.wait_procs(alive, STOP_SECONDS)
