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
from pipelines.execution.recovery import clear_dead_runs, open_instance
from pipelines.local import database
from pipelines.local.damage import check_databases
from pipelines.project.env_file import check_dagster_home
from pipelines.project.folder import CONFIG, Project
from synth_models.errors import SynthError

HOST = "127.0.0.1"
STOP_SECONDS = 5
MLFLOW_EXTRAS_OFF = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}


def serve(project: Project, say: Callable[[str], None]) -> None:
    """Run both servers until one ends or we are told to stop."""
    ports = project.config.ui.model_dump(exclude={"mlflow_port"} if project.clustered else None)
    for setting, port in ports.items():
        if listening(port):
            raise SynthError(f"port {port} is in use: stop what holds it, or set {setting} under [ui] in {CONFIG}")
    check_dagster_home(project.root, project.dagster_home)
    check_databases(project, run_logs=False)  # the servers would meet damage later, and tell only their logs
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        with open_instance(project) as instance:
            clear_dead_runs(instance, project)
            partitions.sync(instance, project)
        dagster = ["dagster", "dev", "--workspace", "workspace.yaml", "--port", str(ports["dagster_port"])]
        dagster += ["--log-level", "warning", "--code-server-log-level", "warning"]
        servers = {"dagster": stack.enter_context(server(project, dagster))}
        from pipelines.tracking.tracker import Tracker

        fits = Tracker(project).url()  # creates the database, or mends it after a move
        if not project.clustered:
            servers["mlflow"] = stack.enter_context(server(project, mlflow_command(project)))
        announced = False
        while not (ended := [name for name, process in servers.items() if process.poll() is not None]):
            if not announced and (announced := all(map(listening, ports.values()))):
                say(f"Dagster: {project.dagster_url}\nMLflow:  {fits}\nCtrl-C stops both.")
            time.sleep(0.2)
    raise SynthError(f"{ended[0]} stopped; its log is {log_path(project, ended[0])}")


def mlflow_command(project: Project) -> list[str]:
    storage = ["--backend-store-uri", database.tracking_uri(project), "--no-serve-artifacts"]
    storage += ["--default-artifact-root", database.artifact_root(project)]
    serving = ["--port", str(project.config.ui.mlflow_port), "--workers", "1", "--uvicorn-opts=--no-access-log"]
    return ["mlflow", "server", *serving, *storage]


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def log_path(project: Project, name: str) -> Path:
    return project.dagster_home / f"{name}.log"


@contextmanager
def server(project: Project, command: list[str]) -> Iterator[psutil.Popen]:
    """A server that is gone, with all that it started, when the block ends."""
    places = {"PWD": str(project.root), "DAGSTER_HOME": str(project.dagster_home)}
    with log_path(project, command[0]).open("wb") as log:
        process = psutil.Popen(
            [sys.executable, "-m", *command, "--host", HOST],
            cwd=project.root,
            env=os.environ | MLFLOW_EXTRAS_OFF | places,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    try:
        yield process
    finally:
        family = [process, *process.children(recursive=True)] if process.poll() is None else []
        for signum in (signal.SIGTERM, signal.SIGKILL):
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    member.send_signal(signum)
            _, family = psutil.wait_procs(family, STOP_SECONDS)
