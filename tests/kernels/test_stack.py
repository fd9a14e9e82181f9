"""The compiled stack against torch's own layers."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torch import nn

import synth_models
from synth_models import SynthError
from synth_models.kernels import Stack, reproducible


def case(batch=40, steps=9, inputs=5, hidden=7, outputs=3, layers=2, cell="gru", activation="linear"):
    rng = torch.Generator().manual_seed(0)
    stack = Stack(inputs, hidden, outputs, layers, cell=cell, activation=activation, rng=rng)
    x = torch.randn(batch, steps, inputs, generator=rng, requires_grad=True)
    return stack, x, torch.randn(batch, steps, outputs, generator=rng)


def results(stack, x, slope):
    y = stack(x)
    return y, *torch.autograd.grad(y, [x, stack.weights], slope)


def torch_results(stack, x, slope):
    """The same from `nn.GRU` or `nn.LSTM`, in float64."""
    kind = {"gru": nn.GRU, "lstm": nn.LSTM}[stack.cell]
    layers = kind(stack.inputs, stack.hidden, stack.layers, batch_first=True, device="meta")
    x, weights = x.double(), stack.weights.double()
    parts = stack.parts(weights)
    head = parts.pop("head_weight"), parts.pop("head_bias")
    y = nn.functional.linear(torch.func.functional_call(layers, parts, x)[0], *head)
    y = y if stack.activation == "linear" else getattr(torch, stack.activation)(y)
    return y, *torch.autograd.grad(y, [x, weights], slope.double())


def assert_close(actual, expected):
    for ours, theirs in zip(actual, expected, strict=True):
        torch.testing.assert_close(ours.double(), theirs.double(), rtol=0, atol=1e-5 * theirs.abs().max().item() + 1e-7)


@settings(max_examples=60)
@example(512, 8, 64, 64, 64, 1, "gru", "tanh")
@example(60, 128, 1, 7, 1, 3, "lstm", "sigmoid")
@example(1, 1, 1, 1, 1, 1, "gru", "linear")
@given(
    *(st.integers(1, most) for most in (70, 70, 40, 40, 40, 3)),
    st.sampled_from(["gru", "lstm"]),
    st.sampled_from(["linear", "sigmoid", "tanh"]),
)
def test_outputs_and_gradients_match_torch(batch, steps, inputs, hidden, outputs, layers, cell, activation):
    parts = case(batch, steps, inputs, hidden, outputs, layers, cell, activation)
    assert_close(results(*parts), torch_results(*parts))


@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_other_dtypes_run_on_torch_and_agree(cell):
    stack, x, slope = case(cell=cell, activation="tanh")
    expected = torch_results(stack, x, slope)
    assert_close(results(stack.double(), x.double(), slope.double()), expected)


def test_each_gradient_is_the_same_when_asked_for_alone():
    stack, x, slope = case()
    y, dx, dweights = results(stack, x, slope)
    stack(x, frozen=True).backward(slope)
    assert torch.equal(x.grad, dx) and stack.weights.grad is None
    assert torch.equal(torch.autograd.grad(stack(x.detach()), stack.weights, slope)[0], dweights)
    with torch.no_grad():
        assert torch.equal(stack(x), y)


def test_a_kept_graph_survives_other_passes_and_strided_inputs():
    stack, x, slope = case()
    y = stack(x.mT.contiguous().mT)
    first = torch.autograd.grad(y, [x, stack.weights], slope, retain_graph=True)
    for _ in range(3):
        results(stack, 2 * x, slope)
    assert all(map(torch.equal, first, torch.autograd.grad(y, [x, stack.weights], slope)))
    assert_close(first, torch_results(stack, x, slope)[1:])


def test_saturation_is_exact_and_a_nan_spoils_only_its_own_sequence():
    stack, x, _ = case(activation="sigmoid")
    x = x.detach() * 1e4
    assert_close([stack(x)], [stack.plain(x)])
    x[17, 4, 0] = torch.nan
    assert stack(x).isnan().any(2).nonzero().tolist() == [[17, step] for step in range(4, 9)]


def test_results_do_not_depend_on_the_threads():
    parts, before, outcomes = case(batch=200), torch.get_num_threads(), []
    try:
        for threads in (1, 5, 2):
            torch.set_num_threads(threads)
            with reproducible():
                outcomes += [results(*parts) for _ in range(10)]
            assert torch.get_num_threads() == threads
        with ThreadPoolExecutor(3) as callers:
            outcomes += callers.map(lambda _: results(*parts), range(12))
    finally:
        torch.set_num_threads(before)
    assert all(all(map(torch.equal, outcome, outcomes[0])) for outcome in outcomes)


def test_the_callers_floating_point_mode_is_left_as_it_was():
    results(*case())
    assert sys.float_info.min / 4 > 0


@pytest.mark.parametrize("shape", [(4, 5), (4, 9, 6), (0, 9, 5)])
def test_an_input_of_the_wrong_shape_is_refused(shape):
    with pytest.raises(SynthError, match=r"takes \[batch, time, 5\]"):
        case()[0](torch.zeros(shape))


# Numba's target is fixed first, so that the other instruction set's tiles are compiled to code that this host can run.
OTHER_TILES = """
import numba, torch
torch.manual_seed(0)
numba.njit(lambda: 0)()
numba.config.CPU_FEATURES = "+sse" * {x86} + ",+avx512f" * {wide}
from synth_models.kernels import Stack, matrices, work_queue
for cell in "gru", "lstm":
    stack, x = Stack(5, 29, 3, 2, cell=cell, rng=torch.Generator()), torch.randn(40, 35, 5, requires_grad=True)
    ours, theirs = (torch.autograd.grad(f(x).square().mean(), [x, stack.weights]) for f in (stack, stack.plain))
    assert all((a - b).abs().max() < 1e-5 * b.abs().max() for a, b in zip(ours, theirs))
print(matrices.WIDTH, work_queue.run_worker.stats.cache_hits.total())
"""


def test_the_other_instruction_sets_tiles_are_right_and_are_cached_from_a_read_only_install(tmp_path):
    from synth_models.kernels.compiler import FEATURES

    home = Path(synth_models.__file__).parent
    copy = shutil.copytree(home, tmp_path / home.name, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "kernels" / "__pycache__").touch()  # unlike a permission, a file in the folder's place stops root too
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    env |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    wide = "+avx512f" not in FEATURES
    command = [sys.executable, "-c", OTHER_TILES.format(x86="+sse" in FEATURES, wide=wide)]
    for cache_hits in "01":
        output = subprocess.check_output(command, cwd=tmp_path, env=env, text=True)
        assert output.split() == ["16" if wide else "8", cache_hits]
