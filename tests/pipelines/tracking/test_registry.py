"""MLflow's alias and the commands serve one version, and a rollback lasts."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

import synth_models as sm
from pipelines.cli import app
from pipelines.market import Market
from pipelines.tracking import registry
from pipelines.tracking.weights import load_model
from synth_models.errors import SynthError
from tests.pipelines.desk import DAYS, prices

pytestmark = [pytest.mark.xdist_group("champion"), pytest.mark.filterwarnings("ignore::pipelines.market.Caveat")]


@pytest.fixture(scope="module")
def refreshed(original, tmp_path_factory):
    desk = original.copy(tmp_path_factory.mktemp("champion") / "refreshed")
    desk.write(prices(DAYS + 2))
    return desk.update(publish=True)


@pytest.fixture
def desk(refreshed, tmp_path, monkeypatch):
    """A project in which version 2 has followed version 1."""
    desk = refreshed.copy(tmp_path / "desk")
    monkeypatch.chdir(desk.root)
    return desk


def synth(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def served(desk):
    """The run behind the alias, which must be the one that the commands use."""
    version = desk.tracker.client.get_model_version_by_alias("synthmarket", "champion")
    assert Market(desk.root).lineage()["model"]["run_id"] == version.run_id
    assert f"(version {version.version}" in synth("status")
    assert json.loads(synth("champion", "--json"))["serves"] == int(version.version)
    return int(version.version)


def test_moving_the_alias_is_a_rollback_that_outlasts_new_winners(desk, original):
    first = original.champion.champion
    desk.tracker.client.set_registered_model_alias("synthmarket", "champion", "1")
    assert served(desk) == 1
    market = Market(desk.root)
    assert "Version 1 is pinned, and the latest winner is version 2" in market.caveats[0]
    assert market.day == desk.plan.data.holdout.end > market.choice.trained_to == first.fit.data.holdout.end
    assert market.lineage()["model"] == Market(original.root).lineage()["model"]
    np.testing.assert_array_equal(market.returns(5, 5), load_model(original.project, first.fit).sample(5, 5))

    desk.write(prices(DAYS + 4))
    desk.update(publish=True)
    assert served(desk) == 1 and desk.plan.published
    assert [line.split()[0] for line in synth("champion").splitlines() if "gaussian" in line] == ["3", "2", "1"]
    assert "Version 3 serves" in synth("champion", "--unpin") and served(desk) == 3


def test_the_latest_winner_can_be_pinned_too_and_winners_follow_once_it_is_unpinned(desk):
    assert "Version 2 is pinned" in synth("champion", "--pin", "2")
    desk.write(prices(DAYS + 4))
    desk.update(publish=True)
    assert served(desk) == 2
    synth("champion", "--unpin")
    desk.write(prices(DAYS + 5))
    desk.update(publish=True)
    assert served(desk) == 4


@pytest.mark.parametrize("step", ["set_registered_model_alias", "prune"])
def test_a_crash_while_the_alias_moves_is_not_taken_for_a_pin(desk, monkeypatch, step):
    desk.write(prices(DAYS + 4))
    desk.update()
    with monkeypatch.context() as patched:
        owner = desk.project.store if step == "prune" else desk.tracker.client
        patched.setattr(type(owner), step, lambda *_: 1 / 0)
        assert "ZeroDivisionError" in desk.do("publish")
    assert not json.loads(synth("champion", "--json"))["pinned"]
    assert desk.do("publish") is None and served(desk) == 3


def test_a_version_serves_without_its_purged_validation_and_an_unknown_one_is_refused(desk):
    with pytest.raises(SynthError, match="no version 7; the registry has 2, 1"):
        registry.pin(desk.tracker, 7)
    desk.tracker.delete(desk.fit().run_id)
    desk.tracker.client._tracking_client.store._hard_delete_run(desk.fit().run_id)
    registry.pin(desk.tracker, 1)
    risk = Market(desk.root).risk("equal")
    assert risk.backtest is None and "purged" in risk.notes[0]


def test_without_the_alias_nothing_serves_until_the_next_run(desk):
    registry.pin(desk.tracker, 1)
    desk.tracker.client.delete_registered_model_alias("synthmarket", "champion")
    with pytest.raises(SynthError, match="MLflow has lost models:/synthmarket@champion"):
        Market(desk.root)
    assert desk.do("publish") is None and served(desk) == 2


def test_a_champion_that_stays_for_want_of_a_winner_is_registered_again(desk):
    run_id = desk.champion.champion.fit.run_id
    desk.update(publish=True, quick=True, retrain=True)
    desk.tracker.client.delete_registered_model("synthmarket")
    desk.update(publish=True, quick=True)
    assert desk.champion.caveat and Market(desk.root).choice.fit.run_id == run_id


def test_a_damaged_package_is_made_anew_on_retraining(desk):
    run_id, name = desk.champion.champion.fit.run_id, "model/artifacts/model.safetensors"
    desk.tracker.upload(run_id, name, b"damaged")
    desk.update(publish=True, retrain=True)
    with desk.tracker.download(run_id, name) as path:
        assert sm.load(path).weights_digest == desk.champion.champion.fit.weights_digest
