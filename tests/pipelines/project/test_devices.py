"""Choosing and sharing devices, on simulated GPUs."""

from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
import torch

import synth_models as sm
from pipelines.project.devices import count_gpus, free_device
from pipelines.tracking.monitor import RunMonitor
from synth_models.errors import SynthError
from synth_models.models.training import training_device
from tests.pipelines.desk import Desk

CUDA_RANDOM_STATE = np.zeros(16, np.uint8)  # a seed and an offset
TINY = {
    "grid": {"models": ["timegan"], "seeds": [1]},
    "models": {"timegan": {"steps": 4, "window": 10, "batch_size": 32}},
    "training": {"checkpoint_seconds": 0, "device": "cpu"},
}


@pytest.fixture
def cards(monkeypatch):
    """Sets the cards that CUDA can use. As in torch, the driver's count holds until CUDA has started."""

    def simulate(*usable, listed=None):
        started = []
        monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(usable))
        monkeypatch.setattr(torch.cuda, "init", lambda: started.append(True))
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(usable) if started or not listed else listed)
        monkeypatch.setattr(torch.cuda, "get_device_properties", lambda index: SimpleNamespace(uuid=usable[index]))

    return simulate


def take(project, uses_gpu=True):
    with free_device(project, uses_gpu) as device:
        return device


def test_cards_that_cuda_cannot_use_are_not_chosen(tmp_path, cards):
    project = Desk.new(tmp_path).project
    cards(listed=2)
    assert take(project) == training_device(None).type == "cpu"
    cards("a", listed=2)
    with pytest.raises(SynthError, match=r"can use cpu, cuda:0$"):
        training_device("cuda:1")


@pytest.mark.parametrize(("setting", "device"), [("auto", "cuda:0"), ("cpu", "cpu"), ("cuda:1", "cuda:1")])
def test_the_setting_chooses_for_the_models_that_can_use_a_gpu(tmp_path, cards, setting, device):
    project = Desk.new(tmp_path, training={"device": setting}).project
    cards("a", "b")
    assert (take(project), take(project, uses_gpu=False)) == (device, "cpu")


def test_a_device_that_is_not_there_is_named(tmp_path, cards, returns):
    cards()
    with pytest.raises(SynthError, match=r"no device 'cuda' here.*can use cpu; change device under \[training\]"):
        take(Desk.new(tmp_path, training={"device": "cuda"}).project)
    with pytest.raises(SynthError, match="unknown device 'card'"):
        sm.create("timegan", device="card").fit(returns)


def test_each_fit_gets_its_own_gpu_and_one_too_many_waits(tmp_path, cards):
    project = Desk.new(tmp_path).project
    cards("a", "b")
    with ThreadPoolExecutor() as pool, free_device(project, True) as first:
        with free_device(project, True) as second:
            third = pool.submit(take, project)
            assert take(project, uses_gpu=False) == "cpu" and not wait([third], 0.3).done
        assert (first, second, third.result()) == ("cuda:0", "cuda:1", "cuda:1")


def test_the_lock_is_on_the_card_whatever_a_process_calls_it(tmp_path, cards):
    project = Desk.new(tmp_path).project
    cards("a")
    with ThreadPoolExecutor() as pool, free_device(project, True):
        cards("b")
        assert pool.submit(take, project).result(30) == "cuda:0"
        cards("a", "b")
        assert take(project) == "cuda:1"
        cards("b", "a")
        assert take(project) == "cuda:0"


def test_a_worker_counts_gpus_without_starting_cuda_in_itself(cards, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    cards("a")
    assert count_gpus("auto") == 0


def cut_off(desk, step, foreign=False, **training):
    """Run the cell until the checkpoint of this step is kept; if `foreign`, with the random state of a GPU."""
    keep = RunMonitor.checkpoint

    def checkpoint(monitor, state):
        keep(monitor, state | {"rng/value": CUDA_RANDOM_STATE} if foreign else state)
        if state["done"] == step:
            raise MemoryError

    desk.log.clear()
    with patch.object(RunMonitor, "checkpoint", checkpoint):
        assert "MemoryError" in desk.do("cell", "timegan|1", **training)
    return "\n".join(desk.log)


def test_a_fit_starts_over_after_a_change_of_device_and_when_asked_to_retrain(desk):
    desk.configure(**TINY)
    desk.do("prepare", "timegan")
    cut_off(desk, 4, foreign=True)
    assert "another kind of device" in cut_off(desk, 1)
    assert "resuming after step 1" in cut_off(desk, 2)
    assert "resuming" not in cut_off(desk, 3, retrain=True)
    assert desk.do("cell", "timegan|1") is None and "resuming after step 3" in desk.log
    assert desk.fit("timegan|1").weights_digest == desk.unbroken("timegan|1")
    assert not list(desk.project.mlruns.rglob("checkpoints/*"))
