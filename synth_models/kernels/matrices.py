"""Matrix products over vectors whose lanes are the members of a batch, in tiles of sums that stay in registers."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils  # internal, but Numba's only helpers for loops and local variables in LLVM IR
from numba.types import intp, void  # type: ignore[attr-defined]

from synth_models.kernels.compiler import FEATURES, inner
from synth_models.kernels.simd import (
    I32,
    I64,
    LANES,
    add,
    as_vectors,
    floats,
    instruction,
    multiply,
    shift,
    shuffle,
    splat,
    total,
    vectors,
)

# A larger tile loads each operand less often, until its sums no longer fit in the registers.
if "+avx512f" in FEATURES:  # 32 registers
    WIDTH = 16  # floats in a register
    ROWS = 24  # of a tile of `product`
    TALL = 6  # rows of a tile of `add_gradients`
else:  # AVX2 has 16
    WIDTH = 8
    ROWS = 6
    TALL = 3
WIDE = 4  # columns of a tile of `add_gradients`
OVERRUN = max(TALL, WIDE)  # how far `add_gradients` may reach past the end of an operand


def _load(builder: Any, pointer: Any, offset: Any) -> Any:
    return builder.load(shift(builder, pointer, offset))


def _accumulate(builder: Any, sum_: Any, left: Any, right: Any) -> None:
    """sum_ += left * right."""
    builder.store(add(builder, builder.load(sum_), multiply(builder, left, right)), sum_)


@instruction(*(void(vectors, start, floats, intp, intp, vectors, intp) for start in (floats, vectors)))
def _product_tile(builder: Any, out: Any, start: Any, matrix: Any, stride: Any, rows: Any, x: Any, depth: Any) -> None:
    """`product` for up to ROWS rows, unrolled for each count."""
    end = builder.append_basic_block()
    switch = builder.switch(rows, end)
    for count in range(1, ROWS + 1):
        case = builder.append_basic_block()
        switch.add_case(I64(count), case)
        builder.position_at_end(case)
        sums = [cgutils.alloca_once_value(builder, splat(builder, _load(builder, start, row))) for row in range(count)]
        with cgutils.for_range(builder, depth) as loop:
            value = _load(builder, x, loop.index)
            weights = shift(builder, matrix, builder.mul(loop.index, stride))
            for row, sum_ in enumerate(sums):
                _accumulate(builder, sum_, _load(builder, weights, row), value)
        for row, sum_ in enumerate(sums):
            builder.store(builder.load(sum_), shift(builder, out, row))
        builder.branch(end)
    builder.position_at_end(end)


@inner
def product(out: Any, start: Any, matrix: Any, rows: int, x: Any, depth: int) -> None:
    """out[r] = start[r] + the sum over k of matrix[k, r] * x[k]. `start` holds floats or vectors, and may be `out`."""
    for row in range(0, rows, ROWS):
        _product_tile(out + row, start + row, matrix + row, rows, min(ROWS, rows - row), x, depth)


def _totals(builder: Any, values: list[Any]) -> Any:
    """A short vector that holds the sum of the lanes of each of four registers."""

    def add_neighbours(left: Any, right: Any) -> Any:
        """x86's horizontal add: of each four lanes, two take sums of neighbours in `left`, and two in `right`."""
        even = [quad + lane for quad in range(0, WIDTH, 4) for lane in (0, 2, WIDTH, WIDTH + 2)]
        odd = [lane + 1 for lane in even]
        return add(builder, shuffle(builder, left, right, even), shuffle(builder, left, right, odd))

    value = add_neighbours(add_neighbours(*values[:2]), add_neighbours(*values[2:]))
    while value.type.count > WIDE:
        half = value.type.count // 2
        lower = shuffle(builder, value, value, range(half))
        upper = shuffle(builder, value, value, range(half, 2 * half))
        value = add(builder, lower, upper)
    return value


@instruction(void(floats, intp, intp, intp, vectors, intp, vectors, intp, intp))
def _outer_tile(
    builder: Any, out: Any, stride: Any, rows: Any, columns: Any, d: Any, d_step: Any, x: Any, x_step: Any, steps: Any
) -> None:
    """out[r, c] += the sum over steps and lanes of d[step, r] * x[step, c], for up to TALL rows and WIDE columns."""
    register = ir.VectorType(ir.FloatType(), WIDTH)
    parts = LANES // WIDTH  # registers in a vector
    sums = [[cgutils.alloca_once_value(builder, register(None)) for _ in range(WIDE)] for _ in range(TALL)]
    with cgutils.for_range(builder, steps) as loop:
        d = builder.bitcast(shift(builder, d, builder.mul(loop.index, d_step)), register.as_pointer())
        x = builder.bitcast(shift(builder, x, builder.mul(loop.index, x_step)), register.as_pointer())
        for part in range(parts):
            gradients = [_load(builder, d, r * parts + part) for r in range(TALL)]
            for c in range(WIDE):
                value = _load(builder, x, c * parts + part)
                for r, gradient in enumerate(gradients):
                    _accumulate(builder, sums[r][c], gradient, value)

    # The tile is always computed whole. Only the rows and columns that exist are added to `out`.
    wanted = ir.VectorType(ir.IntType(1), WIDE)(None)
    for c in range(WIDE):
        wanted = builder.insert_element(wanted, builder.icmp_signed("<", I64(c), columns), I32(c))
    for r, row in enumerate(sums):
        with builder.if_then(builder.icmp_signed("<", I64(r), rows)):
            totals = _totals(builder, [builder.load(sum_) for sum_ in row])
            place = builder.bitcast(shift(builder, out, builder.mul(stride, I64(r))), totals.type.as_pointer())
            old = builder.load(place, align=4)
            builder.store(builder.select(wanted, add(builder, old, totals), old), place, align=4)


@inner
def add_gradients(
    weight: Any, bias: Any, d: Any, d_step: int, rows: int, x: Any, x_step: int, columns: int, steps: int
) -> None:
    """Add the gradients of a linear map's weight [rows, columns] and bias, from its inputs `x` and its outputs' `d`.

    Tiles overrun the last row and column and drop what comes of it, so `weight` too needs room after it.
    """
    for row in range(0, rows, TALL):
        for column in range(0, columns, WIDE):
            out = weight + (row * columns + column)
            _outer_tile(out, columns, rows - row, columns - column, d + row, d_step, x + column, x_step, steps)
        for r in range(row, min(rows, row + TALL)):
            sum_ = splat(0.0)
            for step in range(steps):
                sum_ = sum_ + d[step * d_step + r]
            bias[r] += total(sum_)


@instruction(void(floats, intp, floats, intp))
def _transpose_tile(builder: Any, out: Any, out_stride: Any, matrix: Any, stride: Any) -> None:
    """Transpose a square of LANES floats a side, by interleaving the halves of its rows log2(LANES) times."""

    def row(pointer: Any, stride: Any, index: int) -> Any:
        return as_vectors(builder, shift(builder, pointer, builder.mul(stride, I64(index))))

    values = [builder.load(row(matrix, stride, index), align=4) for index in range(LANES)]
    half = LANES // 2
    for _ in range(half.bit_length()):
        values = [
            shuffle(builder, left, right, [first + lane // 2 + lane % 2 * LANES for lane in range(LANES)])
            for left, right in zip(values[:half], values[half:], strict=True)
            for first in (0, half)
        ]
    for index, value in enumerate(values):
        builder.store(value, row(out, out_stride, index), align=4)


@inner
def transpose(out: Any, out_stride: int, matrix: Any, stride: int, rows: int, columns: int) -> None:
    """out[c, r] = matrix[r, c], for floats. The last tile of each side overlaps its neighbour."""
    if min(rows, columns) < LANES:
        for r in range(rows):
            for c in range(columns):
                out[c * out_stride + r] = matrix[r * stride + c]
        return
    for row in range(0, rows, LANES):
        for column in range(0, columns, LANES):
            r = min(row, rows - LANES)
            c = min(column, columns - LANES)
            _transpose_tile(out + (c * out_stride + r), out_stride, matrix + (r * stride + c), stride)


@inner
def clear(out: Any, count: int) -> None:
    """Set `count` vectors to zero."""
    for index in range(count):
        out[index] = splat(0.0)
