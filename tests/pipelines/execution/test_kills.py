"""Thirty kills at random points lose nothing. It takes minutes, so only `make soak` runs it."""

import random
import signal
import time
from collections import Counter
from contextlib import suppress

import psutil
import pytest

from pipelines.tracking.weights import load_model
from synth_models.files import read_arrays
from tests.pipelines.desk import NETWORK, Desk, prices, revised, until

KILLS = 30
ENDINGS = [(signal.SIGKILL, "all"), (signal.SIGKILL, "parent"), (signal.SIGKILL, "child"), (signal.SIGINT, "all")]


def cut_off(desk, rng, seconds):
    """Start `synth run`, and end it at a random moment. False if it finished before that."""
    with desk.background("run") as process:
        with suppress(psutil.TimeoutExpired):
            assert process.wait(rng.uniform(0, seconds)) == 0, (desk.root / "run.out").read_text()
            return False
        (ending, whom), family = rng.choice(ENDINGS), [process, *process.children(recursive=True)]
        for member in {"all": family, "parent": family[:1], "child": family[-1:]}[whom]:
            with suppress(psutil.NoSuchProcess):
                member.send_signal(ending)
        process.wait()
        until(lambda: not any(member.is_running() and member.status() != "zombie" for member in family))
    return True


def check(desk):
    assert set(desk.states.values()) == {"current"} and desk.plan.published
    assert all(desk.fit(key).weights_digest == desk.unbroken(key) for key in desk.states)
    fits = desk.fits()
    assert {run.info.status for run in fits} == {"FINISHED"}
    assert set(Counter(run.data.tags["fit_id"] for run in fits).values()) == {1}
    assert "RUNNING" not in desk.plan.runs.values() and all(run.is_finished for run in desk.dagster_runs())
    champion = desk.champion.champion
    assert load_model(desk.project, champion.fit).weights_digest == champion.fit.weights_digest
    assert str(desk.tracker.client.get_model_version_by_alias("synthmarket", "champion").version) == champion.version
    for path in desk.root.rglob("[!.]*.safetensors"):
        read_arrays(path)


@pytest.mark.soak
def test_thirty_kills_at_random_points_lose_nothing(tmp_path):
    desk = Desk.new(tmp_path, **NETWORK | {"grid": {"models": ["gaussian", "volnet", "timegan"], "seeds": [1]}})
    rng, kills, rounds, started = random.Random(0), 0, 1, time.monotonic()
    assert desk.synth("run").returncode == 0
    half_a_run = (time.monotonic() - started) / 2
    while kills < KILLS:
        desk.write(revised(prices(), 20 + rounds))
        while kills < KILLS and cut_off(desk, rng, half_a_run):
            kills += 1
        assert desk.synth("run").returncode == 0
        check(desk)
        rounds += 1
    assert len(desk.fits()) == 3 * rounds
    print(f"{kills} kills over {rounds} versions of the data")
