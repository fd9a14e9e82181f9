"""What the networks' training loops share: the device, counting steps, reporting losses, checkpoints and resuming."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from synth_models.errors import SynthError
from synth_models.files import Arrays, nest, unnest
from synth_models.models.monitor import Monitor

REPORTS = 100  # of losses, in each phase. Each one makes a GPU wait


def usable_gpus() -> int:
    """How many GPUs CUDA can use. This starts CUDA, which a process forked afterwards cannot use."""
    if not torch.cuda.is_available():
        return 0
    torch.cuda.init()  # until then torch counts the cards that the driver lists, usable or not
    return torch.cuda.device_count()


def training_device(name: str | None) -> torch.device:
    """The named device, such as "cpu", "cuda" or "cuda:1". With no name, CUDA if it can be used, else the CPU."""
    if not name:
        return torch.device("cuda" if usable_gpus() else "cpu")
    unknown = SynthError(f'unknown device {name!r}; write "cpu", "cuda", or one GPU such as "cuda:0"')
    try:
        device = torch.device(name)
    except RuntimeError:
        raise unknown from None
    if device.type not in ("cpu", "cuda"):
        raise unknown
    if device.type == "cuda" and (device.index or 0) >= usable_gpus():
        usable = ["cpu", *(f"cuda:{index}" for index in range(usable_gpus()))]
        raise SynthError(f"there is no device {name!r} here: torch {torch.__version__} can use {', '.join(usable)}")
    return device


class Trainer:
    """Runs phases of steps so that a fit that was cut off ends on the same weights as an unbroken one.

    Steps that a checkpoint already holds are skipped, so work between two phases either follows from the parts or is a
    phase itself. A checkpoint from another kind of device is passed over, and the fit starts from its first step.

    Args:
        monitor: receives the losses and checkpoints, and may offer one to resume from.
        phases: the number of steps in each, in the order in which they run.
        parts: everything that a step changes, as `state_of` takes it. The keywords name them in a checkpoint.
    """

    def __init__(self, monitor: Monitor, phases: dict[str, int], **parts: Any) -> None:
        self.monitor = monitor
        self.phases = phases
        self.parts = parts
        self.losses: dict[str, Tensor | float] = {}
        self.done = 0  # steps, over all phases
        saved = monitor.resume()
        if saved and self._can_resume(saved):
            self.done = int(saved["done"])
            for name, part in parts.items():
                load_state(part, unnest(name, saved))

    def steps(self, phase: str) -> Iterator[int]:
        """The phase's steps that are still to do, counted from its start."""
        names = list(self.phases)
        earlier_steps = sum(self.phases[name] for name in names[: names.index(phase)])
        count = self.phases[phase]
        report_every = max(1, count // REPORTS)
        for step in range(self.done - earlier_steps, count):
            self.losses = {}
            yield step
            self.done += 1
            if step % report_every == 0 or step == count - 1:
                self._report(phase, step)
            if self.monitor.wants_checkpoint():
                self._checkpoint()

    def log(self, **losses: Tensor | float) -> None:
        """Note this step's losses. They are read only when a report is due, which spares a GPU the wait."""
        self.losses |= losses

    def _can_resume(self, saved: Arrays) -> bool:
        """Each kind of device has its own random number generator, whose state has a size of its own."""
        generators = {name: part for name, part in self.parts.items() if isinstance(part, torch.Generator)}
        return all(unnest(name, saved)["value"].shape == rng.get_state().shape for name, rng in generators.items())

    def _report(self, phase: str, step: int) -> None:
        report = {}
        for name, loss in self.losses.items():
            value = loss.item() if isinstance(loss, Tensor) else loss
            if not math.isfinite(value):
                raise SynthError(
                    f"the fit diverged: its {name} loss is {value} at step {step} of the {phase} phase; "
                    "try a lower learning rate"
                )
            report[f"{phase}/{name}"] = value
        self.monitor.progress(self.done, sum(self.phases.values()), report)

    def _checkpoint(self) -> None:
        state = {"done": np.array(self.done)}
        for name, part in self.parts.items():
            state |= nest(name, state_of(part))
        self.monitor.checkpoint(state)


def state_of(part: Any) -> Arrays:
    """A copy, as arrays, of a torch generator or of anything with a flat `state_dict`."""
    tensors = {"value": part.get_state()} if isinstance(part, torch.Generator) else part.state_dict()
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


def load_state(part: Any, arrays: Arrays) -> None:
    """Put back what `state_of` took."""
    tensors = {name: torch.tensor(array) for name, array in arrays.items()}
    if isinstance(part, torch.Generator):
        part.set_state(tensors["value"])
    else:
        part.load_state_dict(tensors)
