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

import numba
import numpy as np
import reference
import torch

import synth_models as sm
from synth_models.kernels.matrices import ROWS, product
from synth_models.kernels.simd import LANES, as_floats, as_vectors, new_vectors
from synth_models.models.monitor import Monitor
from synth_models.models.timegan.networks import Networks

# assets, hidden, window, batch: the notebook's, an odd one, and corners of the range
SHAPES = [(6, 24, 24, 128), (20, 33, 50, 100), (1, 7, 8, 60), (64, 7, 128, 60), (64, 7, 8, 512), (1, 7, 128, 512)]
SHAPES += [(64, 64, 8, 60), (1, 64, 128, 60), (1, 64, 8, 512), (64, 64, 128, 512)]
DEPTH = 128  # of the product that measures the peak
FIRST_CALL = """
import time, torch
from synth_models.kernels import Stack
start = time.{clock}()
Stack(1, 1, 1, rng=torch.Generator())(torch.zeros(1, 1, 1))
print(time.{clock}() - start)
"""


class Stopwatch(Monitor):
    def __init__(self, clock):
        self.clock, self.ticks = clock, []

    def progress(self, done, total, losses):
        self.ticks.append(self.clock())

    def step_time(self):
        return np.median(np.diff(np.reshape(self.ticks, (3, -1))), axis=1).sum()


def task(shape, steps, device="cpu"):
    """A model, and returns whose windows fill whole batches."""
    assets, hidden, window, batch = shape
    settings = {"steps": steps, "hidden": hidden, "window": window, "batch_size": batch, "gate": 0}
    returns = np.random.default_rng(0).normal(0, 0.01, (8 * batch + window - 1, assets))
    return sm.create("timegan_notebook", device=device, **settings), returns


def product_step(shape, steps, clock, device="cpu"):
    (model, returns), watch = task(shape, steps, device), Stopwatch(clock)
    model.fit(returns, watch)
    return watch.step_time()


def notebook_step(shape, steps, clock, device="cpu"):
    (model, returns), watch = task(shape, steps, device), Stopwatch(clock)
    reference.fit(model, returns, watch)
    return watch.step_time()


def step_flops(shape):
    """The matrix products that a step needs. A gradient, of inputs or of weights, costs as much as a forward pass."""
    model, _ = task(shape, 1)
    nets = Networks(shape[0], model.settings, torch.Generator())
    # Forward passes, then backward passes to the states, the inputs and the weights.
    passes = {"embedder": (5, 3, 0, 3), "recovery": (5, 5, 5, 3), "supervisor": (6, 5, 4, 3)}
    passes |= {"generator": (3, 2, 0, 2), "discriminator": (7, 7, 4, 3)}
    total = 0
    for name, (forward, to_states, to_inputs, to_weights) in passes.items():
        first, *rest = (part.numel() for part in getattr(nets, name).parts().values() if part.ndim == 2)
        total += (forward + to_weights) * (first + sum(rest)) + to_states * sum(rest) + to_inputs * first
    return 2 * total * shape[2] * shape[3]


@numba.njit
def multiply_add(memory, repeats):
    out = as_vectors(memory)
    for _ in range(repeats):
        product(out, out, as_floats(out + ROWS), ROWS, out + ROWS, DEPTH)


def core_peak(clock):
    """Operations a second of one core that only multiplies and adds, with every operand in its first cache."""
    memory, repeats = new_vectors(ROWS + 2 * DEPTH), 2000
    memory[:] = 0
    seconds = min(timeit.repeat(lambda: multiply_add(memory.ctypes.data, repeats), timer=clock, number=1, repeat=200))
    return 2 * LANES * ROWS * DEPTH * repeats / seconds


def peak_memory():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def first_calls(clock):
    """Seconds to a stack's first result with an empty cache, and in the next process."""
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-c", FIRST_CALL.format(clock=clock.__name__)]
        return [float(subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": cache})) for _ in range(2)]


def suite_time(clock):
    """Seconds for the notebook's evaluation suite and its figures, on as many days and paths as the demo has."""
    from synth_models.evaluation.report.figures import card_figures
    from synth_models.evaluation.scorecard import notebook

    rng, start = np.random.default_rng(0), clock()
    card_figures(notebook(*(rng.normal(0, 0.01, (*size, 6)) for size in [(4096, 24), (4600,), (1150,)])))
    return clock() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads(), help="with 1, CPU time is measured")
    parser.add_argument("--rows", type=int, help="stop after this many shapes")
    threads, rows = vars(parser.parse_args()).values()
    clock = time.perf_counter if threads > 1 else time.process_time
    peak, memory = threads * core_peak(clock), None

    print("| Assets | Hidden | Window | Batch | Notebook, ms | Kernels, ms | Ratio | GFLOP/s | Share of peak |")
    print("|---" * 9 + "|")
    for shape in SHAPES[:rows]:
        torch.set_num_threads(threads)
        flops = step_flops(shape)
        steps = int(np.clip(4e10 / flops, 2, 6))  # large shapes get fewer
        ours = product_step(shape, 4 * steps - 5, clock)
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
