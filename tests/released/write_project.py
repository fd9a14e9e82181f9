"""Run a small project on made-up prices and pack it, with what its commands printed, for test_released_project.py.

Run it on the code of a release. FOLDER must be new, and its path is kept in the archive:

    PYTHONPATH=RELEASE python write_project.py FOLDER ARCHIVE.tar.xz
"""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

DAYS = 1505  # of prices; two fewer do not move the cut
SETTINGS = """\
[data]
prices = ["prices.csv"]

[grid]
models = ["gaussian", "volnet"]
seeds = [1]

[models.volnet]
steps = 200

[evaluation]
paths = 512
"""
RISK = "risk --weights AAA=0.6,BBB=0.4 --paths 2000 --json"
# Pictures would be nine tenths of the archive. Every process that the commands start runs this first.
BLANK_PICTURES = """\
from matplotlib.figure import Figure

save = Figure.savefig
Figure.savefig = lambda self, file, **options: save(Figure((0.1, 0.1)), file, format="png")
"""


def made_up_prices():
    """Two correlated stocks whose volatility clusters."""
    variance, rows = np.ones(2), []
    for shock in np.random.default_rng(0).standard_t(8, (DAYS, 2)) @ [[0.866, 0.52], [0, 0.69]]:
        rows.append(np.sqrt(variance) * shock)
        variance = 0.04 + 0.1 * rows[-1] ** 2 + 0.86 * variance
    closes = pl.DataFrame(100 * np.exp(0.01 * np.cumsum(rows, 0)).round(6), ["AAA", "BBB"])
    return closes.insert_column(0, pl.Series("date", np.busday_offset("2016-01-04", np.arange(DAYS))))


def synth(folder, command):
    program = [sys.executable, "-c", "from pipelines.cli import main; main()", *command.split()]
    return subprocess.run(program, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def main(folder, archive):
    (folder / "expected").mkdir(parents=True)
    (folder / "synth.toml").write_text(SETTINGS)
    for version, days in enumerate((DAYS - 2, DAYS), 1):
        made_up_prices().head(days).write_csv(folder / "prices.csv")
        print(synth(folder, "run"))
        (folder / "expected" / f"risk_{version}.json").write_text(synth(folder, RISK))
    (folder / "expected" / "status.json").write_text(synth(folder, "status --json"))
    for name in ("sample.parquet", "sample.csv"):
        synth(folder, f"sample --paths 4 --horizon 5 --seed 3 --shock AAA=-5% --out expected/{name}")
    shutil.rmtree(folder / "store" / "locks")
    with tarfile.open(archive, "w:xz") as packed:
        packed.add(folder, "project")


if __name__ == "__main__":
    with TemporaryDirectory() as site:
        Path(site, "sitecustomize.py").write_text(BLANK_PICTURES)
        os.environ["PYTHONPATH"] += os.pathsep + site
        main(Path(sys.argv[1]), Path(sys.argv[2]))
