"""Crashes, full disks, damaged files, and projects that move."""

import errno
import os
import shutil
import signal
from unittest.mock import patch

import dagster as dg
import numpy as np
import pytest

from pipelines.project.store import SPARE
from pipelines.tracking.monitor import RunMonitor
from pipelines.tracking.tracker import Tracker
from pipelines.tracking.weights import load_model
from synth_models.errors import Unavailable
from synth_models.models.baselines.gaussian import Gaussian
from tests.pipelines.desk import DAYS, NETWORK, Desk, prices, revised, until


def checkpoints(desk):
    return sorted(desk.project.mlruns.glob("artifacts/*/*/artifacts/checkpoints/0*.safetensors"))


def test_a_fit_that_is_killed_then_interrupted_ends_on_the_weights_of_an_unbroken_one(desk):
    desk.configure(**NETWORK)
    for ending in (signal.SIGKILL, signal.SIGINT):
        seen = checkpoints(desk)
        with desk.background("run") as process:
            until(lambda: checkpoints(desk)[-1:] > seen[-1:], process)  # noqa: B023
            family = process.children(recursive=True)
            process.send_signal(ending)
            assert process.wait() != 0
            until(lambda: not any(p.is_running() and p.status() != "zombie" for p in family))  # noqa: B023
    assert "Traceback" not in (desk.root / "run.out").read_text()
    assert [run.info.status for run in desk.fits()] == ["FINISHED", "KILLED"]
    assert desk.do("cell", "timegan|1") is None
    assert any(line.startswith("resuming after step") for line in desk.log)
    assert desk.fit("timegan|1").weights_digest == desk.unbroken("timegan|1")
    assert [run.info.status for run in desk.fits()] == ["FINISHED", "FINISHED"] and not checkpoints(desk)
    assert all(run.is_finished for run in desk.dagster_runs())
    assert "figures/losses.png" in desk.tracker.artifacts(desk.fit("timegan|1").run_id, "figures")


def test_a_damaged_checkpoint_gives_way_to_the_one_before(desk):
    desk.configure(**NETWORK)
    keep = RunMonitor.checkpoint

    def crash_at_the_third(monitor, state):
        if len(checkpoints(desk)) == 2:
            raise MemoryError
        keep(monitor, state)

    desk.do("prepare", "timegan")
    with patch.object(RunMonitor, "checkpoint", crash_at_the_third):
        assert "MemoryError" in desk.do("cell", "timegan|1")
    earlier, latest = checkpoints(desk)
    latest.write_bytes(latest.read_bytes()[:-1] + b"?")
    assert desk.do("cell", "timegan|1") is None
    assert f"resuming after step {int(earlier.stem)}" in desk.log and "is damaged" in "".join(desk.log)
    assert desk.fit("timegan|1").weights_digest == desk.unbroken("timegan|1")


@pytest.mark.parametrize(
    "trouble", [OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)), Unavailable("MLflow is away")], ids=["disk", "server"]
)
def test_a_finished_fit_that_could_not_be_logged_is_not_trained_again(desk, trouble):
    desk.configure(models={"gaussian": {"window": 30}})
    desk.do("prepare", "gaussian")
    upload = Tracker.upload

    def failing(tracker, run_id, name, content):
        if name == "model.safetensors":
            raise trouble
        upload(tracker, run_id, name, content)

    with patch.object(Tracker, "upload", failing):
        assert desk.do("cell", "gaussian|1") == trouble.args[-1]
    with patch.object(Gaussian, "_train", side_effect=AssertionError("trained twice")):
        assert desk.do("cell", "gaussian|1") is None
    assert desk.states == {"gaussian|1": "current"} and len(desk.fits()) == 2


def test_bad_prices_show_as_a_failed_check_and_leave_the_last_good_state(desk):
    data = desk.plan.data
    desk.write(revised(prices(), 20, -1))
    assert "AAA" in desk.do("ingest")
    assert desk.plan.data == data and desk.plan.published
    key = dg.AssetCheckKey(dg.AssetKey("equity_prices"), "prices_are_sound")
    with desk.deployment.instance() as instance:
        check = instance.get_latest_asset_check_evaluation_record(key).evaluation
    assert not check.passed and "2018-01-30" in check.description


def test_a_copy_never_writes_to_its_original_and_survives_a_move(desk, tmp_path):
    def contents():
        return {path: path.read_bytes() for path in desk.root.rglob("*") if path.is_file()}

    desk.fits()
    before, copy = contents(), desk.copy(tmp_path / "a copy, 100% of it")
    copy.write(prices(DAYS + 5))
    copy.update(publish=True)
    assert contents() == before and copy.champion.champion.version == "2"
    moved = Desk(copy.root.rename(tmp_path / "moved"))
    for path in moved.root.glob("store/objects/models/*"):
        path.write_bytes(b"damaged")
    assert moved.states == {"gaussian|1": "current"}
    assert load_model(moved.project, moved.fit()).weights_digest == moved.fit().weights_digest


def test_old_objects_are_pruned_but_none_that_a_reference_names(desk):
    store = desk.project.store
    named = set(store.root.glob("objects/*/*"))
    for number in range(SPARE + 5):
        store.put_paths(np.array([number]))
    store.prune()
    assert len(set(store.root.glob("objects/*/*")) - named) == SPARE and all(path.exists() for path in named)


def test_two_runs_at_once_train_each_cell_once_and_a_failed_cell_stops_no_other(tmp_path):
    grid = {"models": ["gaussian"], "seeds": [1, 2]}
    desk = Desk.new(tmp_path, grid=grid, models={"long": {"model": "gaussian", "window": 2000}})
    with desk.background("run", "--quick") as one, desk.background("run", "--quick") as other:
        assert (one.wait(), other.wait()) == (1, 1)
    out = (desk.root / "run.out").read_text()
    assert desk.states == {"gaussian|1": "current", "gaussian|2": "current", "long|1": "failed", "long|2": "failed"}
    assert out.count("training gaussian") == len(desk.fits()) == 2 and desk.plan.published
    assert "error: long seed 1, long seed 2: too few rows" in out and "Traceback" not in out


def test_a_full_disk_is_named_before_any_run_starts(desk):
    nearly_full = shutil.disk_usage(desk.root)._replace(free=2_000_000)
    with patch("shutil.disk_usage", return_value=nearly_full), pytest.raises(Unavailable, match="full, with 2 MB left"):
        desk.do("ingest")
