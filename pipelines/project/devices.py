"""Which device a fit gets. The library decides what can be used; this shares the GPUs out, one fit to a card."""

import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from itertools import cycle

from filelock import Timeout

from pipelines.project.config import CONFIG
from pipelines.project.folder import Project
from synth_models.errors import SynthError, Unavailable

POLL_SECONDS = 0.05  # between tries at a GPU's lock


def allowed_gpus(setting: str) -> dict[str, str]:
    """The GPUs that `[training] device` allows here, as torch's name to the card's UUID. Empty for the CPU.

    Names are no identity: under CUDA_VISIBLE_DEVICES each process calls its first card "cuda:0".
    """
    import torch

    from synth_models.models.training import training_device, usable_gpus

    try:
        device = training_device(None if setting == "auto" else setting)
    except SynthError as error:
        raise Unavailable(f"{error}; change device under [training] in {CONFIG}") from None
    if device.type == "cpu":
        return {}
    indices = range(usable_gpus()) if device.index is None else [device.index]
    return {f"cuda:{index}": str(torch.cuda.get_device_properties(index).uuid) for index in indices}


def count_gpus(setting: str) -> int:
    """The number of `allowed_gpus`, asked in a new process, so that those which this one forks can still use CUDA."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return len(pool.submit(allowed_gpus, setting).result())


@contextmanager
def free_device(project: Project, uses_gpu: bool) -> Iterator[str]:
    """The CPU, or a GPU that no other fit of this project holds; waits for one to come free."""
    gpus = allowed_gpus(project.config.training.device) if uses_gpu else {}
    if not gpus:
        yield "cpu"
        return
    for name, uuid in cycle(gpus.items()):
        try:
            held = project.store.lock(f"gpu-{uuid}").acquire(blocking=False)
        except Timeout:
            time.sleep(POLL_SECONDS)
            continue
        with held:
            yield name
        return
