"""Time and peak memory of each job through each interface: python benchmarks/interfaces.py [SIZE]...

The sizes are demo, assets, rows and paths: the demo, made-up prices with ten times its assets or rows, and the demo
with ten times the paths. Each job is a fresh process. A command's time includes starting Python, a call's starts once
the package is imported, and a Dagster run's lasts from its launch by the web server to its end.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

SYNTH = str(Path(sys.executable).with_name("synth"))
HEADINGS = {"demo": "Demo", "assets": "10 x assets", "rows": "10 x rows", "paths": "10 x paths"}
PANELS = {"assets": (5_785, 60), "rows": (57_850, 6)}
SETTINGS = """
data.prices = ["prices.csv"]
grid.models = ["garch", "volnet"]
evaluation.paths = {}
ui = {{ dagster_port = 3917, mlflow_port = 5917 }}
"""
# These scripts run apart, because a child's peak memory counts what its parent held.
MADE_UP = """
import sys, numpy as np, polars as pl
days, assets = map(int, sys.argv[1:])
steps = np.random.default_rng(0).standard_t(6, (days, assets + 1)) * 0.005
prices = 50 * np.exp((steps[:, 1:] + steps[:, :1]).cumsum(0))
table = pl.DataFrame(prices, ["GE", *(f"S{asset:02}" for asset in range(1, assets))])
table.with_columns(date=np.busday_offset("1801-01-05", np.arange(days))).write_csv("prices.csv")
"""
DEMO = """
from pathlib import Path
from synth_models.data.sources import DataSettings, load_prices
load_prices(DataSettings(), Path()).table.write_csv("prices.csv")
"""
CALL = """
import time, warnings
import synth_models as sm
from pipelines.lineage import trace
from pipelines.market import Market
from pipelines.outside import evaluate
from pipelines.planning.ingest import read_source
from pipelines.planning.plan import Plan
from pipelines.project.folder import Project
from pipelines.project.tasks import Cell
from pipelines.tracking.weights import load_model
warnings.simplefilter("ignore")
home = Project.find()
fit = home.records.fit(Cell("volnet", 42)).read()
volnet = lambda **options: Market(model="volnet", **options)
train, holdout = (home.store.returns(span).values for span in (fit.data.train, fit.data.holdout))
started = time.perf_counter()
{}
print(time.perf_counter() - started)
"""
LAUNCH = """
import sys, time
from dagster_graphql import DagsterGraphQLClient
from pipelines.execution.jobs import run_config
from pipelines.planning.schedule import Request
job, client, started = sys.argv[1], DagsterGraphQLClient("127.0.0.1", 3917), time.perf_counter()
tags = {"dagster/partition": "volnet|42"} if job == "cell" else {}
run = client.submit_job_execution(job, run_config=run_config(job, Request(retrain=True)), tags=tags)
while (status := client.get_run_status(run).value) != "SUCCESS":
    assert status != "FAILURE"
    time.sleep(0.25)
print(time.perf_counter() - started)
"""
READ, CELL = "Read and check a CSV of prices", "Train and score `volnet`"
# job: (the call, the command). {n} is 1,000 paths, or 10,000.
JOBS = {
    "First run: `garch`, `volnet`, report and champion": (None, "run"),
    "Run with nothing to do": (None, "run"),
    "Status": ("Plan(home).cells", "status"),
    READ: ("read_source(home)", "data prices.csv"),
    "Fit `volnet`": ("sm.create('volnet').fit(train)", None),
    "Draw and score 4,000 paths": ("sm.evaluate(load_model(home, fit).sample(4 * {n}), train, holdout)", None),
    "Sample 1,000 x 252 days in memory": ("volnet().returns({n}, 252)", None),
    "Sample 1,000 x 252 days to Parquet": (
        "volnet().write('s.parquet', {n}, 252)",
        "sample --model volnet --paths {n} --horizon 252 --out s.parquet",
    ),
    "Sample 1,000 x 24 days to CSV, shocked": (
        "volnet(shock='GE=-5%').write('s.csv', {n}, 24)",
        "sample --model volnet --paths {n} --shock GE=-5% --out s.csv",
    ),
    "Risk from 10,000 x 10 days, with backtests": (
        "volnet().risk('equal', paths={n}0)",
        "risk --model volnet --weights equal --paths {n}0",
    ),
    "Evaluate that CSV, with its report": ("evaluate('s.csv')", "evaluate s.csv"),
    "Lineage of a file": ("trace('s.parquet')", "lineage s.parquet"),
    "Lineage of a run": ("trace(fit.run_id)", None),
}
ON_THE_DEMO = {
    "`synth --help`": "--help",
    "Risk of the champion, with the default paths": "risk --weights GE=0.6,KO=0.4",
    "Sample 1,000,000 x 24 days to Parquet": "sample --model volnet --paths 1000000 --out s.parquet",
}


def python(script, *arguments):
    return subprocess.check_output([sys.executable, "-c", script, *map(str, arguments)], text=True)


def measure(interface, job):
    command = [sys.executable, "-c", CALL.format(job)] if interface == "Python" else [SYNTH, *job.split()]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{job} failed")
    seconds = float(output) if interface == "Python" else time.perf_counter() - started
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return f"{seconds:.1f} s" + f", {megabytes:,.0f} MB" * (job != "run")  # whose work is in other processes


def timings(size):
    """Yields the job, the interface and the measure."""
    python(MADE_UP, *PANELS[size]) if size in PANELS else python(DEMO)
    paths = 10 if size == "paths" else 1
    Path("synth.toml").write_text(SETTINGS.format(4096 * paths))
    for name, forms in JOBS.items():
        for interface, form in zip(("Python", "CLI"), forms, strict=True):
            if form:
                yield name, interface, measure(interface, form.format(n=1000 * paths))
    for name, job in ON_THE_DEMO.items() if size == "demo" else ():
        yield name, "CLI", measure("CLI", job)
    started = time.perf_counter()
    with subprocess.Popen([SYNTH, "ui"], stdout=subprocess.PIPE) as ui:
        try:
            ui.stdout.readline()
            yield "Start both UIs", "CLI", f"{time.perf_counter() - started:.1f} s"
            for name, job in {READ: "ingest", CELL: "cell"}.items():
                yield name, "Dagster UI", f"{float(python(LAUNCH, job)):.1f} s"
        finally:
            ui.terminate()


def main(sizes):
    table = defaultdict(dict)
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            for name, interface, cell in timings(size):
                table[name, interface][size] = cell
    print(f"| Job | Interface | {' | '.join(HEADINGS[size] for size in sizes)} |\n|---|---|{'--:|' * len(sizes)}")
    names = list(dict.fromkeys(name for name, _ in table))
    for labels, cells in sorted(table.items(), key=lambda row: names.index(row[0][0])):
        print(f"| {' | '.join([*labels, *(cells.get(size, '') for size in sizes)])} |")


if __name__ == "__main__":
    main(sys.argv[1:] or list(HEADINGS)) if set(sys.argv[1:]) <= set(HEADINGS) else sys.exit(__doc__)
