"""What Dagster and MLflow add to a cell, and how a large grid answers: python benchmarks/orchestration.py [CELLS]

It runs a grid of quick `gaussian` cells, 200 by default, on the demo's last four years. Overhead is the core time of
`synth run` for each cell, with its start, ingestion and leaderboard, less that of the same work in plain Python.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
from threadpoolctl import threadpool_limits

import synth_models as sm
from pipelines.definitions import defs
from pipelines.deployment import deployment_of
from pipelines.execution.sensor import reconcile
from pipelines.planning.plan import Plan
from pipelines.project.folder import Project
from synth_models.evaluation import scorecard
from synth_models.evaluation.report.figures import card_figures

SYNTH = str(Path(sys.executable).with_name("synth"))
SETTINGS = '[data]\nstart = 2019-01-01\n[grid]\nmodels = ["gaussian"]\nseeds = {}\n'
seconds = {}


@contextmanager
def timed(name):
    started = time.perf_counter()
    yield
    seconds[name] = time.perf_counter() - started


def synth(name, *arguments):
    with timed(name):
        subprocess.run([SYNTH, *arguments], check=True, stdout=subprocess.DEVNULL)


def tick(name, project, requests):
    with deployment_of(project).instance() as instance, timed(name):
        context = dg.build_sensor_context(instance_ref=instance.get_ref(), definitions=defs())
        assert len(reconcile.evaluate_tick(context).run_requests) == requests


def plain_cell(seed, train, holdout):
    paths = sm.create("gaussian", seed=seed).fit(train).sample(4096, seed=seed)
    card_figures(sm.evaluate(paths, train, holdout) | scorecard.notebook(paths, train, holdout, quick=True))


def main(cells):
    Path("synth.toml").write_text(SETTINGS.format(list(range(cells))))
    synth("`synth run`, every cell new", "run", "--quick")
    synth("`synth run`, nothing to do", "run", "--quick")
    synth("`synth status`", "status")
    synth("`synth status --json`", "status", "--json")
    project = Project.find()
    deployment_of(project).activate()
    tick("Sensor tick, every cell due", project, cells)  # it wants each quick cell in full
    data = Plan(project).data
    rows = [project.store.returns(span).values for span in (data.train, data.holdout)]
    with threadpool_limits(1):
        for seed in range(3):  # the last is warm
            with timed("One cell's work in plain Python"):
                plain_cell(seed, *rows)
    in_pipeline = seconds["`synth run`, every cell new"] * deployment_of(project).slots / cells
    seconds["Overhead for each cell"] = in_pipeline - seconds["One cell's work in plain Python"]
    print(f"| {cells} cells | Seconds |\n|---|--:|")
    for name, value in seconds.items():
        print(f"| {name} | {value:.1f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(int(sys.argv[1]) if sys.argv[1:] else 200)
