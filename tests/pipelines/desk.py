"""A small real project in a temporary folder, and the ways in which a user works on it."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch
from urllib.request import ProxyHandler, build_opener

import dagster as dg
import numpy as np
import polars as pl
import psutil
import pytest
import tomlkit

from pipelines.assets import partitions
from pipelines.deployment import deployment_of
from pipelines.deployment.mlflow_terms import Experiment
from pipelines.execution.jobs import resolve_job
from pipelines.execution.launch import perform
from pipelines.planning import grid
from pipelines.planning.plan import Plan
from pipelines.planning.schedule import Request, due
from pipelines.project.folder import ROOT_VARIABLE, Project
from pipelines.project.tasks import PUBLISH, Cell, Task, job_of
from pipelines.tracking.tracker import Tracker
from synth_models.evaluation import scorecard

SYNTH = str(Path(sys.executable).with_name("synth"))
DAYS = 905  # of prices; five more do not move the cut
SETTINGS = {
    "data": {"prices": ["prices.csv"]},
    "grid": {"models": ["gaussian"], "seeds": [1]},
    "evaluation": {"paths": 512},
}
# A network whose fit takes a few seconds, and checkpoints all the while.
NETWORK = {
    "grid": {"models": ["timegan"], "seeds": [1]},
    "models": {"timegan": {"steps": 300, "window": 10, "batch_size": 32}},
    "training": {"checkpoint_seconds": 0.2},
}


def prices(days=DAYS):
    """Two correlated random walks, for which `gaussian` is the true generator. More days extend the same walks."""
    returns = np.random.default_rng(0).normal(0, 0.01, (days, 2)) @ [[1, 0.5], [0, 1]]
    dates = np.busday_offset("2018-01-02", np.arange(days))
    wide = pl.DataFrame(
        {"timestamp": dates, **dict(zip(["AAA", "BBB"], 100 * np.exp(returns.cumsum(0)).T, strict=True))}
    )
    return wide.unpivot(index="timestamp", variable_name="symbol", value_name="adj_close")


def quick_suite(*data, seed, quick, suite=scorecard.notebook):
    """The notebook's suite on its smoke budget. In full it is most of a cell's time, and no gate reads it."""
    return suite(*data, seed=seed, quick=True)


def revised(table, row, factor=1.02):
    return table.with_columns(pl.col("adj_close") * pl.when(pl.int_range(pl.len()) == row).then(factor).otherwise(1))


def need(*programs):
    """Skip without these programs; in CI, fail."""
    if absent := [program for program in programs if not shutil.which(program)]:
        (pytest.fail if os.environ.get("SYNTH_TEST_EVERYTHING") else pytest.skip)(f"needs {', '.join(absent)}")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition, *processes, seconds=240):
    """Wait for something that these processes must bring about; the limit only ends a test that has failed."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline and all(process.poll() is None for process in processes), "it never happened"
        time.sleep(0.2)
    return result


def answers(url):
    with suppress(OSError), build_opener(ProxyHandler({})).open(url, timeout=5):
        return True
    return False


@contextmanager
def running(command, out=subprocess.DEVNULL, **options):
    """A process that is gone, with all that it started, when the block ends."""
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job would ignore it
    process = psutil.Popen(command, stdout=out, stderr=out, preexec_fn=hear_ctrl_c, **options)
    try:
        yield process
    finally:
        if process.poll() is None:
            for member in [process, *process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
            process.wait()


class Desk:
    def __init__(self, root):
        self.root, self.log = root, []

    @classmethod
    def new(cls, root, **tables):
        root.mkdir(exist_ok=True)
        (root / "synth.toml").write_text(tomlkit.dumps(SETTINGS | tables))
        desk = cls(root)
        desk.write(prices())
        desk.project.scaffold()
        desk.deployment.configure_dagster()
        return desk

    def copy(self, root):
        return Desk(shutil.copytree(self.root, root))

    def write(self, table):
        table.write_csv(self.root / "prices.csv")

    def configure(self, **tables):
        path = self.root / "synth.toml"
        path.write_text(tomlkit.dumps(tomlkit.parse(path.read_text()).unwrap() | tables))

    @property
    def project(self):
        return Project(self.root)

    @property
    def deployment(self):
        return deployment_of(self.project)

    @property
    def plan(self):
        return Plan(self.project)

    @property
    def tracker(self):
        return Tracker(self.project)

    @property
    def states(self):
        return {cell.key: status.state for cell, status in self.plan.cells.items()}

    @property
    def champion(self):
        return self.project.records.champion.read()

    def fit(self, key="gaussian|1"):
        return self.project.records.fit(Cell.parse(key)).read()

    def fits(self):
        """The MLflow runs of fits, oldest first."""
        return self.tracker.client.search_runs([self.tracker.experiment(Experiment.FITS)])[::-1]

    def dagster_runs(self, **filters):
        with self.deployment.instance() as instance:
            return instance.get_runs(dg.RunsFilter(**filters))[::-1]

    def unbroken(self, key):
        """The weights digest that the library gives for a cell, with no pipeline around it."""
        cell, train = Cell.parse(key), self.project.store.returns(self.plan.data.train)
        return grid.recipe(self.project, cell.model).create(cell.seed).fit(train).weights_digest

    def do(self, job, partition=None, **request):
        """One Dagster run, in this process. Gives the cause if it fails."""
        with self.deployment.instance() as instance:
            partitions.sync(instance, self.project)
        with patch.dict(os.environ, {ROOT_VARIABLE: str(self.root)}), patch.object(scorecard, "notebook", quick_suite):
            return perform(self.project, Task.parse(job, partition), Request(**request), self.log.append)

    def materialize(self, asset, partition=None, **config):
        """One asset alone, as from the Dagster UI."""
        with patch.dict(os.environ, {ROOT_VARIABLE: str(self.root)}), self.deployment.instance() as instance:
            job = resolve_job(job_of(asset))
            config = {"ops": {asset: {"config": config}}}
            job.execute_in_process(config, instance, partition, asset_selection=[dg.AssetKey(asset)])

    def update(self, publish=False, **request):
        """What `synth run` does, without the cost of its processes."""
        settled = set() if publish else {PUBLISH}
        while tasks := due(self.plan, Request(**request), settled=settled):
            for task in tasks:
                assert self.do(task.job, task.partition_key, **request) is None
            settled.update(tasks)
        return self

    def synth(self, *arguments, **environment):
        command = [SYNTH, *map(str, arguments)]
        return subprocess.run(command, cwd=self.root, env=os.environ | environment, capture_output=True, text=True)

    @contextmanager
    def background(self, *arguments):
        """A command that is left running, and whose output goes to a file named after it."""
        with (
            (self.root / f"{arguments[0]}.out").open("a") as out,
            running([SYNTH, *arguments], out, cwd=self.root) as p,
        ):
            yield p
