"""A whole stack, forward and backward, for one block of LANES sequences.

The forward pass writes the block's tape, all vectors: the inputs [steps, inputs]; for each layer the cells' records
[1 + steps, record], of which the first is the zero state; and the outputs [steps, outputs]. The backward pass is
backpropagation through time over that tape. A name that begins with `d` is the gradient of the loss by what follows.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

from synth_models.kernels.cells import GRU_RECORD, LSTM_RECORD, gru_backward, gru_forward, lstm_backward, lstm_forward
from synth_models.kernels.compiler import inner
from synth_models.kernels.matrices import OVERRUN, add_gradients, clear, product, transpose
from synth_models.kernels.simd import LANES, as_floats, clip, sigmoid, tanh

GRU, LSTM = 3, 4  # a cell is known by its number of gates
LINEAR, SIGMOID, TANH = range(3)
CHUNK = 32
"""Steps whose gates' gradients are held at once. More would leave the cache; fewer, update the weights' more often."""


class Shape(NamedTuple):
    """One pass: the sizes of its batch and of the stack."""

    batch: int
    steps: int
    inputs: int
    hidden: int
    outputs: int
    layers: int
    gates: int  # GRU or LSTM
    activation: int  # LINEAR, SIGMOID or TANH


class Sizes(NamedTuple):
    """The memory of a pass, in vectors."""

    blocks: int  # how many the batch fills
    weights: int
    record: int  # of one step of one layer
    gate_gradients: int  # likewise
    tape: int  # of one block
    scratch: int  # of one thread


class LinearMap(NamedTuple):
    """Where a weight matrix [rows, columns] and its bias begin in `Stack.weights`."""

    weight: int
    bias: int
    rows: int
    columns: int


@lru_cache
def sizes_of(shape: Shape, weights: int) -> Sizes:
    """The memory that a pass needs, for a stack with this many weights."""
    is_gru = shape.gates == GRU
    record = _odd((GRU_RECORD if is_gru else LSTM_RECORD) * shape.hidden)
    # A GRU has one gradient for the gates' terms in the input and another for those in the state. An LSTM's are equal.
    gate_gradients = _odd((2 * GRU if is_gru else LSTM) * shape.hidden)
    records = shape.layers * (shape.steps + 1) * record
    step_gradients = shape.steps * (shape.inputs + shape.hidden + shape.outputs)
    return Sizes(
        blocks=math.ceil(shape.batch / LANES),
        weights=math.ceil((weights + OVERRUN) / LANES),
        record=record,
        gate_gradients=gate_gradients,
        tape=shape.steps * (shape.inputs + shape.outputs) + records + OVERRUN,
        scratch=2 * shape.hidden + step_gradients + CHUNK * gate_gradients + OVERRUN,
    )


def _odd(stride: int) -> int:
    """With an even stride, a column would fall into a few sets of the cache."""
    return stride | 1


@inner
def linear_map(shape: Shape, index: int) -> LinearMap:
    """Maps 2k and 2k + 1 are those of layer k's input and state. The last is the head."""
    rows = shape.gates * shape.hidden
    head = 2 * shape.layers
    biases = rows * (shape.inputs + (head - 1) * shape.hidden)
    if index == head:
        weight = biases + head * rows
        return LinearMap(weight, weight + shape.outputs * shape.hidden, shape.outputs, shape.hidden)
    if index == 0:
        return LinearMap(0, biases, rows, shape.inputs)
    weight = rows * (shape.inputs + (index - 1) * shape.hidden)
    return LinearMap(weight, biases + index * rows, rows, shape.hidden)


@inner
def transpose_weights(shape: Shape, weights: Any, transposed: Any) -> None:
    """Write each matrix of the weights transposed, as `forward` reads them."""
    for index in range(2 * shape.layers + 1):
        start, _, rows, columns = linear_map(shape, index)
        transpose(transposed + start, rows, weights + start, columns, rows, columns)


@inner
def _gather(out: Any, batch: Any, count: int, width: int) -> None:
    """`count` rows of a batch into the lanes of `out`. Idle lanes hold zeros, and so add nothing to a gradient."""
    if count < LANES:
        clear(out, width)
    transpose(as_floats(out), LANES, batch, width, count, width)


@inner
def forward(
    shape: Shape, sizes: Sizes, block: int, weights: Any, transposed: Any, x: Any, y: Any, tape: Any, scratch: Any
) -> None:
    """Write the block's rows of `y`, and its tape."""
    steps = shape.steps
    n = shape.hidden
    first = block * LANES
    count = min(LANES, shape.batch - first)
    _gather(tape, x + first * steps * shape.inputs, count, steps * shape.inputs)

    a = scratch
    b = scratch + shape.gates * n
    below = tape  # the inputs of the layer in hand, a stride apart
    stride = shape.inputs
    records = tape + steps * shape.inputs
    for layer in range(shape.layers):
        w_in, b_in, rows, columns = linear_map(shape, 2 * layer)
        w_state, b_state, _, _ = linear_map(shape, 2 * layer + 1)
        clear(records, sizes.record)
        for step in range(steps):
            last = records + step * sizes.record
            now = last + sizes.record
            product(a, weights + b_in, transposed + w_in, rows, below + step * stride, columns)
            product(b, weights + b_state, transposed + w_state, rows, last, n if step else 0)  # the first state is 0
            if shape.gates == GRU:
                gru_forward(now, last, a, b, n)
            else:
                lstm_forward(now, last, a, b, n)
        below = records + sizes.record
        stride = sizes.record
        records = records + (steps + 1) * sizes.record

    head = linear_map(shape, 2 * shape.layers)
    outputs = records
    width = steps * head.rows
    for step in range(steps):
        state = below + step * stride
        product(outputs + step * head.rows, weights + head.bias, transposed + head.weight, head.rows, state, n)
    for j in range(width):
        if shape.activation == SIGMOID:
            outputs[j] = clip(sigmoid(outputs[j]), 0.0, 1.0)
        elif shape.activation == TANH:
            outputs[j] = clip(tanh(outputs[j]), -1.0, 1.0)
    transpose(y + first * width, width, as_floats(outputs), LANES, width, count)


@inner
def backward(
    shape: Shape, sizes: Sizes, block: int, weights: Any, dweights: int, dx: int, dy: Any, tape: Any, scratch: Any
) -> None:
    """Write the block's rows of `dx` and add to its own `dweights`. Each is an address, or 0 if it is not wanted."""
    steps = shape.steps
    n = shape.hidden
    record = sizes.record
    layer_size = (steps + 1) * record
    first = block * LANES
    count = min(LANES, shape.batch - first)
    grad = as_floats(dweights)

    # The parts of the scratch space, end to end.
    carry = scratch
    dinputs = carry + 2 * n
    above = dinputs + steps * shape.inputs  # the gradient of the states of the layer in hand
    doutputs = above + steps * n
    da = doutputs + steps * shape.outputs
    db = da + (GRU * n if shape.gates == GRU else 0)

    # Through the activation and the head.
    weight, bias, rows, _ = linear_map(shape, 2 * shape.layers)
    outputs = tape + (steps * shape.inputs + shape.layers * layer_size)
    width = steps * rows
    _gather(doutputs, dy + first * width, count, width)
    for j in range(width):
        if shape.activation == SIGMOID:
            doutputs[j] = doutputs[j] * outputs[j] * (1.0 - outputs[j])
        elif shape.activation == TANH:
            doutputs[j] = doutputs[j] * (1.0 - outputs[j] * outputs[j])
    clear(dinputs, steps * (shape.inputs + n))
    for step in range(steps):
        product(above + step * n, above + step * n, weights + weight, n, doutputs + step * rows, rows)
    if dweights:
        states = outputs + (record - layer_size)
        add_gradients(grad + weight, grad + bias, doutputs, rows, rows, states, record, n, steps)

    # Through the layers from the top, each from its last step.
    for layer in range(shape.layers - 1, -1, -1):
        w_in, b_in, rows, columns = linear_map(shape, 2 * layer)
        w_state, b_state, _, _ = linear_map(shape, 2 * layer + 1)
        records = tape + (steps * shape.inputs + layer * layer_size)
        if layer:
            below = records + (record - layer_size)
            stride = record
            dbelow = above  # overwritten step by step, once each has been read
        else:
            below = tape
            stride = columns
            dbelow = dinputs
        clear(carry, 2 * n)
        for step in range(steps - 1, -1, -1):
            last = records + step * record
            now = last + record
            slot = (step % CHUNK) * sizes.gate_gradients if dweights else 0
            if shape.gates == GRU:
                gru_backward(now, last, above + step * n, carry, da + slot, db + slot, n)
            else:
                lstm_backward(now, last, above + step * n, carry, da + slot, n)
            if step:
                product(carry, carry, weights + w_state, n, db + slot, rows)
            if layer or dx:
                out = dbelow + step * columns
                clear(out, columns)
                product(out, out, weights + w_in, columns, da + slot, rows)
            if dweights and step % CHUNK == 0:
                held = min(CHUNK, steps - step)
                inputs = below + step * stride
                add_gradients(grad + w_in, grad + b_in, da, sizes.gate_gradients, rows, inputs, stride, columns, held)
                add_gradients(grad + w_state, grad + b_state, db, sizes.gate_gradients, rows, last, record, n, held)
    if dx:
        width = steps * shape.inputs
        transpose(as_floats(dx) + first * width, width, as_floats(dinputs), LANES, width, count)
