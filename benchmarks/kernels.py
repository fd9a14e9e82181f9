"""The speed of `timegan_notebook` against the notebook's loop in plain PyTorch: `python benchmarks/kernels.py`.

A step is one step of each of the three phases, and its time is the sum of their medians. Both loops run side by side,
and the notebook's is given its best thread count.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from typing import NamedTuple

import numba
import numpy as np
import reference
import torch

import synth_models as sm
from synth_models.kernels.matrices import ROWS, product
from synth_models.kernels.simd import LANES, as_floats, as_vectors, new_vectors
from synth_models.models.monitor import Monitor
from synth_models.models.timegan.networks import Networks


class Shape(NamedTuple):
    assets: int
    hidden: int
    window: int
    batch: int


class Passes(NamedTuple):
    """How often a step runs a network forward, and backward to its states, its inputs and its weights."""

    forward: int
    to_states: int
    to_inputs: int
    to_weights: int


SHAPES = [
    Shape(6, 24, 24, 128),  # the notebook's
    Shape(20, 33, 50, 100),  # one that fills no tile
    Shape(1, 7, 8, 60),  # from here on, corners of the range
    Shape(64, 7, 128, 60),
    Shape(64, 7, 8, 512),
    Shape(1, 7, 128, 512),
    Shape(64, 64, 8, 60),
    Shape(1, 64, 128, 60),
    Shape(1, 64, 8, 512),
    Shape(64, 64, 128, 512),
]
PASSES = {
    "embedder": Passes(5, 3, 0, 3),
    "recovery": Passes(5, 5, 5, 3),
    "supervisor": Passes(6, 5, 4, 3),
    "generator": Passes(3, 2, 0, 2),
    "discriminator": Passes(7, 7, 4, 3),
}
PHASES = 3
FLOP_BUDGET = 4e10
"""Of the notebook's loop for one shape, which gets 2 to 6 steps. More would steady the medians, and take longer."""
DEPTH = 128
"""Of the product that measures the peak: long enough to hide its loads and stores, and within the first cache."""
FIRST_CALL = """
import time, torch
from synth_models.kernels import Stack
start = time.{clock}()
Stack(1, 1, 1, rng=torch.Generator())(torch.zeros(1, 1, 1))
print(time.{clock}() - start)
"""


class Stopwatch(Monitor):
    def __init__(self, clock):
        self.clock = clock
        self.ticks = []

    def progress(self, done, total, losses):
        self.ticks.append(self.clock())

    def step_time(self):
        durations = np.diff(np.reshape(self.ticks, (PHASES, -1)))
        return np.median(durations, axis=1).sum()


def task(shape, steps, device="cpu"):
    """A model, and returns whose windows fill whole batches."""
    assets, hidden, window, batch = shape
    settings = {"steps": steps, "hidden": hidden, "window": window, "batch_size": batch, "gate": 0}
    returns = np.random.default_rng(0).normal(0, 0.01, (8 * batch + window - 1, assets))
    return sm.create("timegan_notebook", device=device, **settings), returns


def product_step(shape, steps, clock, device="cpu"):
    model, returns = task(shape, steps, device)
    watch = Stopwatch(clock)
    model.fit(returns, watch)
    return watch.step_time()


def notebook_step(shape, steps, clock, device="cpu"):
    model, returns = task(shape, steps, device)
    watch = Stopwatch(clock)
    reference.fit(model, returns, watch)
    return watch.step_time()


def step_flops(shape):
    """The matrix products that a step needs. A gradient, of inputs or of weights, costs as much as a forward pass."""
    model, _ = task(shape, 1)
    nets = Networks(shape.assets, model.settings, torch.Generator())
    multiply_adds = 0
    for name, passes in PASSES.items():
        first, *rest = (part.numel() for part in getattr(nets, name).parts().values() if part.ndim == 2)
        multiply_adds += (passes.forward + passes.to_weights) * (first + sum(rest))
        multiply_adds += passes.to_states * sum(rest) + passes.to_inputs * first
    return 2 * multiply_adds * shape.window * shape.batch


@numba.njit
def multiply_add(memory, repeats):
    out = as_vectors(memory)
    for _ in range(repeats):
        product(out, out, as_floats(out + ROWS), ROWS, out + ROWS, DEPTH)


def core_peak(clock):
    """Operations a second of one core that only multiplies and adds, with every operand in its first cache."""
    repeats = 2000
    memory = new_vectors(ROWS + 2 * DEPTH)
    memory[:] = 0
    seconds = min(timeit.repeat(lambda: multiply_add(memory.ctypes.data, repeats), timer=clock, number=1, repeat=200))
    return 2 * LANES * ROWS * DEPTH * repeats / seconds


def peak_memory():
    """Of this process, in bytes."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def first_calls(clock):
    """Seconds to a stack's first result with an empty cache, and in the next process."""
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-c", FIRST_CALL.format(clock=clock.__name__)]
        return [float(subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": cache})) for _ in range(2)]


def suite_time(clock):
    """Seconds for the notebook's evaluation suite and its figures, on as many days and paths as the demo has."""
    # Imported late, so that they do not count in the peak memory of training.
    from synth_models.evaluation.report.figures import card_figures
    from synth_models.evaluation.scorecard import notebook

    rng = np.random.default_rng(0)
    start = clock()
    paths = rng.normal(0, 0.01, (4096, 24, 6))
    train = rng.normal(0, 0.01, (4600, 6))
    holdout = rng.normal(0, 0.01, (1150, 6))
    card_figures(notebook(paths, train, holdout))
    return clock() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads(), help="with 1, CPU time is measured")
    parser.add_argument("--rows", type=int, help="stop after this many shapes")
    given = parser.parse_args()
    threads = given.threads
    clock = time.perf_counter if threads > 1 else time.process_time
    peak = threads * core_peak(clock)
    memory = None

    print("| Assets | Hidden | Window | Batch | Notebook, ms | Kernels, ms | Ratio | GFLOP/s | Share of peak |")
    print("|---" * 9 + "|")
    for shape in SHAPES[: given.rows]:
        torch.set_num_threads(threads)
        flops = step_flops(shape)
        steps = int(np.clip(FLOP_BUDGET / flops, 2, 6))
        ours = product_step(shape, 4 * steps - 5, clock)  # faster, so it gets more: 3 to 19
        memory = memory or peak_memory()
        theirs = []
        for count in sorted({1, min(2, threads), min(4, threads), threads}):
            torch.set_num_threads(count)
            theirs.append(notebook_step(shape, steps, clock))
        rate = flops / ours
        times = f"{1e3 * min(theirs):.0f} | {1e3 * ours:.1f} | {min(theirs) / ours:.1f}"
        print(f"| {' | '.join(map(str, shape))} | {times} | {rate / 1e9:.0f} | {rate / peak:.0%} |", flush=True)

    print(f"\nThreads: {threads}. Peak: {peak / 1e9:.0f} GFLOP/s. Memory, first row: {memory / 1e6:.0f} MB.")
    print("First call: {:.1f} s, then {:.1f} s from the cache.".format(*first_calls(clock)))
    print(f"The notebook's suite with its figures: {suite_time(clock):.1f} s.")


if __name__ == "__main__":
    main()
