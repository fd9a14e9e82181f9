"""Check and time the networks on a GPU: `PYTHONPATH=. python benchmarks/gpu.py`. Exits with 1 if a check fails.

It needs torch, numpy, scipy, scikit-learn, numba and narwhals, and no data. `--device cpu` tries out the script itself.
"""

import argparse
import copy
import itertools
import sys
import time
from functools import partial

import kernels
import numpy as np
import reference
import torch

import synth_models as sm
from synth_models.kernels import Stack
from synth_models.models.monitor import Monitor
from synth_models.models.registry import MODELS, model_class

TOLERANCE = 0.01  # on each gap. cuDNN may multiply in TF32, which keeps three digits


class Interruption(Monitor):
    """Keeps the checkpoint of the tenth step, and offers it to the next fit."""

    steps = 0
    state = None

    def wants_checkpoint(self):
        self.steps += 1
        return self.steps == 10

    def checkpoint(self, state):
        self.state = state

    def resume(self):
        return self.state


def outputs_and_gradients(stack, x, device, dtype):
    moved = copy.deepcopy(stack).to(device, dtype)
    inputs = x.to(device, dtype).requires_grad_()
    y = moved(inputs)
    return [y, *torch.autograd.grad(y.square().mean(), [inputs, moved.weights])]


def layer_gap(device):
    """The largest relative gap between the device's outputs and gradients, and those of float64 on the CPU."""
    rng = torch.Generator().manual_seed(0)
    gaps = []
    for cell, (assets, hidden, window, batch) in itertools.product(("gru", "lstm"), kernels.SHAPES):
        stack = Stack(assets, hidden, 3, 2, cell=cell, rng=rng)
        x = torch.randn(batch, window, assets, generator=rng)
        on_device = outputs_and_gradients(stack, x, device, torch.float32)
        in_float64 = outputs_and_gradients(stack, x, "cpu", torch.float64)
        for ours, exact in zip(on_device, in_float64, strict=True):
            gap = (ours.cpu() - exact).abs().max() / exact.abs().max()
            gaps.append(gap.item())
    return np.max(gaps)


def loss_gap(device):
    return reference.loss_gap(*kernels.task(kernels.SHAPES[0], 5, device))


def resume_gap(name, device):
    """How far a resumed smoke fit samples from an unbroken one, in standard deviations of the returns."""
    returns = np.random.default_rng(0).normal(0, 0.01, (600, 3))
    monitor = Interruption()
    model = sm.create(name, device=device, **model_class(name).quick)
    unbroken = model.fit(returns, monitor).sample(64)
    resumed = model.fit(returns, monitor).sample(64)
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

    checks = {"Layers against float64": layer_gap, "Losses against the notebook's loop": loss_gap}
    for name in MODELS:
        if model_class(name).uses_gpu:
            checks[f"`{name}` resumed against unbroken"] = partial(resume_gap, name)
    print(f"| Check | Gap | Under {TOLERANCE} |\n|---|---|---|")
    passed = []
    for title, check in checks.items():
        gap = check(device)
        passed.append(gap < TOLERANCE)
        print(f"| {title} | {gap:.1e} | {'yes' if passed[-1] else 'NO'} |", flush=True)

    print(f"\n| Assets | Hidden | Window | Batch | Notebook on {device}, ms | Ours, ms | Ratio | Ours on the CPU, ms |")
    print("|---" * 8 + "|")
    for shape in kernels.SHAPES:
        theirs = kernels.notebook_step(shape, 4, clock, device)
        ours = kernels.product_step(shape, 10, clock, device)
        on_cpu = kernels.product_step(shape, 10, clock, "cpu")
        times = f"{1e3 * theirs:.1f} | {1e3 * ours:.1f} | {theirs / ours:.1f} | {1e3 * on_cpu:.1f}"
        print(f"| {' | '.join(map(str, shape))} | {times} |", flush=True)
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
