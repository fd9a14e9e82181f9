"""Supervised training of a small stack in compiled epochs.

Adam is written a second time here because compiled code cannot call torch's, and a return to Python for each step would
take longer than the step itself. Nor can the models use this one: it runs on the CPU alone, and rounds differently.
"""

import math
from typing import Any, Literal

import numpy as np
import torch

from synth_models.errors import SynthError
from synth_models.kernels.adam import BETA1, BETA2, EPSILON, LEARNING_RATE
from synth_models.kernels.blocks import Shape, Sizes, backward, forward, sizes_of, transpose_weights
from synth_models.kernels.compiler import inner, kernel
from synth_models.kernels.matrices import clear
from synth_models.kernels.simd import LANES, as_floats, as_vectors, flush_denormals, new_vectors, restore_float_mode
from synth_models.kernels.stack import Stack

Loss = Literal["absolute_error", "cross_entropy"]


def descend(
    stack: Stack, x: np.ndarray, y: np.ndarray, loss: Loss, *, batch: int, steps: int, rng: torch.Generator
) -> None:
    """Train a stack in place by Adam, with its default settings, on shuffled batches and on one thread.

    Args:
        stack: In float32 on the CPU.
        x: Inputs [examples, time, inputs].
        y: Targets [examples, days, outputs] for the last `days` steps of each sequence.
        loss: A mean over the targets: "absolute_error", or binary "cross_entropy" with the outputs as logits.
        batch: Examples in a batch. An epoch may end on a shorter one.
        steps: Updates in all.
        rng: Shuffles each epoch.
    """
    x = np.array(x, np.float32, order="C")
    y = np.array(y, np.float32, order="C")
    shape = stack.compiled_shape(torch.from_numpy(x))
    if shape is None or not _targets_fit(shape, y):
        raise SynthError(f"this stack cannot learn targets {list(y.shape)} from {list(x.shape)} in float32 on the CPU")

    weights = stack.weights.detach().numpy()
    moments = np.zeros((2, len(weights)), np.float32)
    sizes = sizes_of(shape, len(weights))
    one_block = shape.steps * (shape.inputs + shape.outputs)
    memory = new_vectors(2 * sizes.weights + sizes.tape + sizes.scratch + one_block)
    x = x.reshape(len(x), -1)
    y = y.reshape(len(y), -1)
    logits = loss == "cross_entropy"
    steps_per_epoch = math.ceil(len(x) / batch)
    for done in range(0, steps, steps_per_epoch):
        order = torch.randperm(len(x), generator=rng).numpy()
        order = order[: (steps - done) * batch]
        _epoch(shape, sizes, weights, moments, memory.ctypes.data, x, y, logits, order, batch, done)


def _targets_fit(shape: Shape, y: np.ndarray) -> bool:
    if y.ndim != 3:
        return False
    examples, days, outputs = y.shape
    return examples == shape.batch and 0 < days <= shape.steps and outputs == shape.outputs


@inner
def _loss_gradient(outputs: Any, width: int, targets: Any, logits: bool, scale: float) -> None:
    """Replace one sequence's outputs by the gradient of its loss, times `scale`. Only the last have targets."""
    skipped = width - len(targets)
    for j in range(skipped):
        outputs[j] = 0
    outputs = outputs + skipped
    if logits:
        for j in range(len(targets)):
            outputs[j] = scale * (1 / (1 + math.exp(-outputs[j])) - targets[j])
    else:
        for j in range(len(targets)):
            outputs[j] = scale * np.sign(outputs[j] - targets[j])


@inner
def _adam_update(weights: Any, moments: Any, gradient: Any, step: int) -> None:
    """The update of `Adam`, in place. The first step is 1."""
    rate = LEARNING_RATE / (1 - BETA1**step)
    correction = 1 / (1 - BETA2**step)
    for j in range(len(weights)):
        moments[0, j] = BETA1 * moments[0, j] + (1 - BETA1) * gradient[j]
        moments[1, j] = BETA2 * moments[1, j] + (1 - BETA2) * gradient[j] * gradient[j]
        weights[j] -= rate * moments[0, j] / (math.sqrt(moments[1, j] * correction) + EPSILON)


@kernel
def _epoch(
    whole: Shape,
    sizes: Sizes,
    weight_array: Any,
    moments: Any,
    memory: int,
    x: Any,
    y: Any,
    logits: bool,
    order: Any,
    batch: int,
    done: int,
) -> None:
    """One update for each batch of `order`, after `done` earlier ones. `x` and `y` have a flat row for each example."""
    mode = flush_denormals()
    weights = as_floats(weight_array.ctypes.data)
    width = whole.steps * whole.outputs
    zero = np.intp(0)  # a literal would have Numba compile the passes again for that value

    # The parts of the memory, end to end.
    gradient = as_floats(memory)
    transposed = as_floats(as_vectors(memory) + sizes.weights)
    tape = as_vectors(transposed) + sizes.weights
    scratch = tape + sizes.tape
    inputs = as_floats(scratch + sizes.scratch)
    outputs = as_floats(as_vectors(inputs) + x.shape[1])

    for start in range(0, len(order), batch):
        end = min(start + batch, len(order))
        scale = np.float32(1 / ((end - start) * y.shape[1]))
        transpose_weights(whole, weights, transposed)
        clear(as_vectors(gradient), sizes.weights)
        for first in range(start, end, LANES):
            # Each block is copied out, and run as a batch of its own.
            shape = Shape(min(LANES, end - first), *whole[1:])
            for lane in range(shape.batch):
                sequence = x[order[first + lane]]
                row = inputs + lane * x.shape[1]
                for j in range(len(sequence)):
                    row[j] = sequence[j]
            forward(shape, sizes, zero, weights, transposed, inputs, outputs, tape, scratch)
            for lane in range(shape.batch):
                _loss_gradient(outputs + lane * width, width, y[order[first + lane]], logits, scale)
            backward(shape, sizes, zero, weights, memory, zero, outputs, tape, scratch)
        done += 1
        _adam_update(weight_array, moments, gradient, done)
    restore_float_mode(mode)
