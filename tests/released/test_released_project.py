"""A project that the release wrote opens whole, in another folder. write_project.py wrote it."""

import json
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from pipelines.lineage import trace
from pipelines.market import Market
from pipelines.tracking import registry
from tests.pipelines.desk import Desk

pytestmark = pytest.mark.filterwarnings("ignore::pipelines.market.Caveat")

LOAD_CHAMPION = """
import mlflow, numpy as np
from pipelines.tracking.registry import tracking_uri

mlflow.set_tracking_uri(tracking_uri())
champion = mlflow.pyfunc.load_model("models:/synthmarket@champion")
np.save("paths.npy", champion.predict({"paths": 4, "horizon": 5, "seed": 3, "shock": "AAA=-5%"}))
"""


@pytest.fixture
def desk(tmp_path):
    with tarfile.open(Path(__file__).with_name("project.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return Desk(tmp_path / "project")


def expected(desk, name):
    return json.loads((desk.root / "expected" / f"{name}.json").read_text())


def assert_serves(desk, version):
    """The numbers of that release, up to the rounding of single precision on another CPU."""
    then = expected(desk, f"risk_{version}")
    market = Market(desk.root, as_of=then["start"]["day"])
    risk = market.risk(then["weights"], paths=then["paths"])
    assert market.lineage()["model"] == then["model"]
    assert risk.var.value == pytest.approx(then["var"]["value"], rel=1e-4)
    assert risk.es.contributions == pytest.approx(then["es"]["contributions"], rel=1e-4)
    assert risk.backtest.tests["volnet"].fz0 == pytest.approx(then["backtest"]["tests"]["volnet"]["fz0"], abs=1e-3)


def test_each_version_of_its_champion_gives_the_risk_that_it_gave(desk):
    assert_serves(desk, 2)
    registry.pin(desk.tracker, 1)
    assert_serves(desk, 1)


def test_its_samples_keep_their_lineage_and_are_drawn_again_by_the_project_and_by_mlflow(desk):
    sample = pl.read_parquet(desk.root / "expected" / "sample.parquet")
    drawn = Market(desk.root, shock="AAA=-5%").table(4, 5, seed=3)
    assert drawn.drop("log_return", "price").equals(sample.drop("log_return", "price"))
    np.testing.assert_allclose(drawn["price"], sample["price"], rtol=1e-5)
    for name in ("sample.parquet", "sample.csv"):
        assert trace(desk.root / "expected" / name)["model"] == expected(desk, "risk_2")["model"]
    subprocess.run([sys.executable, "-c", LOAD_CHAMPION], cwd=desk.root, check=True)
    np.testing.assert_allclose(np.load(desk.root / "paths.npy").ravel(), sample["log_return"], atol=1e-5)


def test_it_is_brought_up_to_date_and_keeps_its_history(desk):
    cells, dagster_runs = expected(desk, "status"), desk.dagster_runs()
    assert desk.plan.data.train.digest == trace(cells[0]["run_id"], desk.root)["train_digest"]
    desk.update(publish=True)
    assert set(desk.states.values()) == {"current"} and desk.champion.champion.model == "volnet"
    assert desk.fit("gaussian|1").run_id == cells[0]["run_id"]
    assert len(dagster_runs) == 12 and desk.dagster_runs()[:12] == dagster_runs
    for cell in cells:
        assert trace(cell["run_id"], desk.root)["fit_id"] == cell["fit_id"]
    assert [version.version for version in registry.versions(desk.tracker)][-2:] == [2, 1]
