"""Damaged files, deleted records and read-only folders: each is named, and its remedy works as printed."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from pipelines.deployment.mlflow_terms import Experiment
from pipelines.lineage import trace
from pipelines.market import Market
from pipelines.project.store import SPARE
from synth_models.data.returns import Returns
from synth_models.errors import SynthError
from tests.pipelines.desk import SYNTH, Desk, need, until

pytestmark = pytest.mark.filterwarnings("ignore::pipelines.market.Caveat")

MANUAL = Path(__file__).parents[3] / "docs" / "operations.md"


def truncated(content):
    return content[: len(content) // 2]


def flipped(content):
    middle = len(content) * 2 // 3
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


def shell(command, folder):
    path = os.pathsep.join([str(Path(SYNTH).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path}
    done = subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("damage", [truncated, flipped])
@pytest.mark.parametrize("kind", ["prices", "returns"])
def test_a_damaged_object_is_named_and_made_anew_without_training(desk, kind, damage):
    table = Market(desk.root).table(2, 2)
    for path in desk.root.glob(f"store/objects/{kind}/*"):
        path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(SynthError, match=f"store/objects/{kind}/.* is damaged.*`synth run` makes it anew"):
        Market(desk.root).table(2, 2)
    desk.update(publish=True)
    assert Market(desk.root).table(2, 2).equals(table) and len(desk.fits()) == 1


def test_a_store_of_which_every_file_is_cut_short_is_made_anew(desk):
    table = Market(desk.root).table(2, 2)
    for path in [*desk.root.glob("store/objects/*/*"), *desk.root.glob("store/refs/*/*")]:
        path.write_bytes(truncated(path.read_bytes()))
    desk.update(publish=True)
    assert Market(desk.root).table(2, 2).equals(table) and len(desk.fits()) == 1


def test_damaged_sequences_are_prepared_again(desk):
    (path,) = desk.root.glob("store/objects/sequences/*")
    assert desk.plan.prepared("gaussian")
    path.write_bytes(flipped(path.read_bytes()))
    assert not desk.plan.prepared("gaussian")


def test_missing_artifacts_are_named_and_retraining_mends_them(desk):
    run_id = desk.champion.champion.fit.run_id
    shutil.rmtree(desk.root / "mlruns" / "artifacts")
    shutil.rmtree(desk.root / "store" / "objects" / "models")
    with pytest.raises(SynthError, match=f"model.safetensors of MLflow run {run_id} is missing from .*--retrain"):
        Market(desk.root)
    with pytest.raises(SynthError, match=r"data/train\.json of MLflow run .* is missing"):
        trace(run_id, desk.root)
    desk.update(publish=True, retrain=True)
    assert Market(desk.root).returns(1, 1).shape == (1, 1, 2)


def test_a_damaged_mlflow_database_is_named_and_its_remedy_works(desk):
    database = desk.root / "mlruns" / "mlflow.db"
    database.write_bytes(truncated(database.read_bytes()))
    with pytest.raises(SynthError, match=r"mlruns/mlflow\.db cannot be used.*move it away"):
        Market(desk.root)
    database.rename(desk.root / "damaged.db")
    desk.update(publish=True)
    assert Market(desk.root).choice.name == "gaussian"


def test_the_data_sets_of_mlflow_outlast_pruning(desk):
    store, rows = desk.project.store, desk.project.store.returns(desk.plan.data.holdout)
    shutil.rmtree(store.root / "refs")
    for number in range(SPARE + 1):
        store.put_returns(Returns(rows.dates, rows.symbols, np.full_like(rows.values, number)))
    store.prune()
    runs = desk.tracker.client.search_runs([desk.tracker.experiment(kind) for kind in Experiment])
    uris = {json.loads(used.dataset.source)["uri"] for run in runs for used in run.inputs.dataset_inputs}
    assert len(uris) >= 2 and all((desk.root / uri).is_file() for uri in uris)


@pytest.mark.parametrize("remedy", ["restore", "gc"])
def test_the_commands_advised_for_a_deleted_experiment_work_as_printed(original, tmp_path, remedy):
    desk = original.copy(tmp_path / "Ann's desk")
    desk.tracker.client.delete_experiment(desk.tracker.experiment(Experiment.FITS))
    with pytest.raises(SynthError, match="was deleted") as error:
        desk.fits()
    (command,) = re.findall(f"`([^`]* {remedy} [^`]*)`", str(error.value))
    shell(command, tmp_path)
    assert len(desk.fits()) == (1 if remedy == "restore" else 0)


def test_the_manuals_purge_spares_a_copys_original_and_may_take_the_default_experiment(desk, tmp_path):
    run_id = desk.fit().run_id
    desk.tracker.delete(run_id)
    with desk.tracker.client._tracking_client.store.engine.begin() as database:  # as a server's UI may
        database.exec_driver_sql("UPDATE experiments SET lifecycle_stage = 'deleted' WHERE experiment_id = 0")
    copy = desk.copy(tmp_path / "copy")
    (commands,) = re.findall(r"```sh\n([^`]*mlflow gc[^`]*)```", MANUAL.read_text("utf-8"))
    shell(commands, copy.root)
    assert not copy.tracker.has_run(run_id) and desk.tracker.artifacts(run_id, "data")
    moved = Desk(copy.root.rename(tmp_path / "moved"))
    chain = trace(moved.champion.champion.leaderboard_run_id, moved.root)
    assert chain["data"]["train"]["days"] == desk.plan.data.train.days


def test_risk_is_served_from_a_read_only_project(desk):
    for folder in ("refs/recipes", "objects/models"):  # copies that a command would like to make again
        shutil.rmtree(desk.root / "store" / folder)
    command = [SYNTH, "risk", "--weights", "equal", "--json", "--model", "gaussian"]
    if os.geteuid() == 0:  # root writes anywhere, unless it gives up the right to
        need("setpriv")
        command = ["setpriv", "--bounding-set=-dac_override", *command]
    shell("chmod -R a-w .", desk.root)
    done = subprocess.run(command, cwd=desk.root, capture_output=True, text=True)
    shell("chmod -R u+w .", desk.root)
    assert (done.returncode, done.stderr) == (0, "")
    risk = json.loads(done.stdout)
    assert risk["es"]["value"] > 0 and risk["chart"] is None and "No fan chart" in risk["notes"][0]


def test_a_sample_that_is_terminated_leaves_no_partial_file(original, tmp_path):
    command = [SYNTH, "sample", "--paths", "500000", "--out", tmp_path / "s.parquet"]
    with subprocess.Popen(command, cwd=original.root) as process:
        until(lambda: any(tmp_path.iterdir()), process)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM and not any(tmp_path.iterdir())
