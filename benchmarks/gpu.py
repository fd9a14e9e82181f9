"""Check and time the networks on a GPU: `PYTHONPATH=. python benchmarks/gpu.py`. Exits with 1 if a check fails.

It needs torch, numpy, scipy, scikit-learn, numba and narwhals, and no data. `--device cpu` tries out the script itself.
"""

import argparse
import copy
import itertools
import sys
import time

import kernels
import numpy as np
import reference
import torch

import synth_models as sm
from synth_models.kernels import Stack
from synth_models.models.monitor import Monitor
from synth_models.models.registry import MODELS, model_class


class Interruption(Monitor):
    """Keeps the checkpoint of the tenth step, and offers it to the next fit."""

    steps, state = 0, None

    def wants_checkpoint(self):
        self.steps += 1
        return self.steps == 10

    def checkpoint(self, state):
        self.state = state

    def resume(self):
        return self.state


def layer_gap(device):
    """The largest relative gap between the device's outputs and gradients, and those of float64 on the CPU."""
    rng, gaps = torch.Generator().manual_seed(0), []
    for cell, (assets, hidden, window, batch) in itertools.product(("gru", "lstm"), kernels.SHAPES):
        stack, x = Stack(assets, hidden, 3, 2, cell=cell, rng=rng), torch.randn(batch, window, assets, generator=rng)
        sides = []
        for place in ((device, torch.float32), ("cpu", torch.float64)):
            moved, inputs = copy.deepcopy(stack).to(*place), x.to(*place).requires_grad_()
            y = moved(inputs)
            sides.append([y, *torch.autograd.grad(y.square().mean(), [inputs, moved.weights])])
        gaps += [
            ((ours.cpu() - exact).abs().max() / exact.abs().max()).item() for ours, exact in zip(*sides, strict=True)
        ]
    return np.max(gaps)


def resume_gap(name, device):
    """How far a resumed smoke fit samples from an unbroken one, in standard deviations of the returns."""
    returns, monitor = np.random.default_rng(0).normal(0, 0.01, (600, 3)), Interruption()
    model = sm.create(name, device=device, **model_class(name).quick)
    unbroken, resumed = (model.fit(returns, monitor).sample(64) for _ in range(2))
    return np.abs(unbroken - resumed).max() / returns.std()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    device = parser.parse_args().device
    backend = torch.get_device_module(device)
    if not backend.is_available():
        sys.exit(f"torch {torch.__version__} finds no {device} device")

    def clock():
        backend.synchronize()
        return time.perf_counter()

    # cuDNN may multiply in TF32, which keeps three digits.
    checks = {"Layers against float64": lambda: layer_gap(device)}
    checks["Losses against the notebook's loop"] = lambda: reference.loss_gap(
        *kernels.task(kernels.SHAPES[0], 5, device)
    )
    for name in (name for name in MODELS if model_class(name).uses_gpu):
        checks[f"`{name}` resumed against unbroken"] = lambda name=name: resume_gap(name, device)
    print("| Check | Gap | Under 0.01 |\n|---|---|---|")
    passed = []
    for title, check in checks.items():
        passed.append((gap := check()) < 0.01)
        print(f"| {title} | {gap:.1e} | {'yes' if passed[-1] else 'NO'} |", flush=True)

    print(f"\n| Assets | Hidden | Window | Batch | Notebook on {device}, ms | Ours, ms | Ratio | Ours on the CPU, ms |")
    print("|---" * 8 + "|")
    for shape in kernels.SHAPES:
        theirs = kernels.notebook_step(shape, 4, clock, device)
        ours, on_cpu = (kernels.product_step(shape, 10, clock, place) for place in (device, "cpu"))
        times = f"{1e3 * theirs:.1f} | {1e3 * ours:.1f} | {theirs / ours:.1f} | {1e3 * on_cpu:.1f}"
        print(f"| {' | '.join(map(str, shape))} | {times} |", flush=True)
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
