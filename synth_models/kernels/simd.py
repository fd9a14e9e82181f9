"""A Numba type for a SIMD vector of float32, and pointers to floats and to such vectors.

Vectors take `+ - * /` with each other and with numbers. Pointers take `[index]` and `+ offset`, unchecked. Numba's own
vectoriser is no substitute: it cannot keep a tile of sums in registers, and gives up on arrays that may overlap.

The type and its operators rest on Numba's low-level extension API, which may change in any release. `cgutils` and
`typing.templates` are internal: Numba has no public way to give a function a list of signatures and let it pick among
them, with casts, short of compiling a wrapper for each operator.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import lower_builtin, models, register_model
from numba.types import CPointer, Function, Type, float32, int32, intp, void  # type: ignore[attr-defined]

from synth_models.kernels.compiler import FEATURES, inner

LANES = 16  # one register of AVX-512; LLVM splits a vector over narrower ones
FLOAT_BYTES = 4
VECTOR_BYTES = LANES * FLOAT_BYTES
VECTOR = ir.VectorType(ir.FloatType(), LANES)
I32 = ir.IntType(32)
I64 = ir.IntType(64)
NO_DENORMALS = 0x8040  # x86's flags for flush-to-zero and denormals-are-zero
TANH_RANGE = 9.0  # beyond it, tanh is 1 to float32's rounding


class Vector(Type):
    """LANES floats."""


class Pointer(CPointer):
    """A type of its own, so that the operators below leave other users' pointers alone."""


register_model(Vector)(partial(models.PrimitiveModel, be_type=VECTOR))
register_model(Pointer)(models.PointerModel)
vector = Vector("Vector")
floats = Pointer(float32)
vectors = Pointer(vector)  # must be aligned to VECTOR_BYTES


def new_vectors(count: int) -> np.ndarray:
    """Aligned memory [count, LANES]. NumPy asks Linux for huge pages from 4 MB, which speeds up a pass over a tape."""
    memory = np.empty((count + 1) * LANES, np.float32)
    start = (-memory.ctypes.data // FLOAT_BYTES) % LANES
    return memory[start : start + count * LANES].reshape(count, LANES)


def instruction(*signatures: Any, name: Any = None) -> Callable[[Callable[..., Any]], Any]:
    """Let kernels call `emit(builder, *values)`, which writes LLVM IR in place, by its own name or as `name`."""

    def register(emit: Callable[..., Any]) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            result = emit(builder, *values)
            return context.get_dummy_value() if result is None else result

        key = name or emit
        template = type("Instruction", (ConcreteTemplate,), {"key": key, "cases": signatures})
        infer_global(key, Function(template))
        for signature in signatures:
            lower_builtin(key, *signature.args)(lower)
        return emit

    return register


def shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    """The chosen lanes of two vectors laid end to end."""
    lanes = list(lanes)
    return builder.shuffle_vector(first, second, ir.VectorType(I32, len(lanes))(lanes))


@instruction(vector(float32))
def splat(builder: Any, value: Any) -> Any:
    """A number in every lane."""
    if isinstance(value.type, ir.VectorType):
        return value
    lone = builder.insert_element(VECTOR(None), value, I32(0))
    return shuffle(builder, lone, lone, [0] * LANES)


def _arithmetic(method: str, builder: Any, left: Any, right: Any) -> Any:
    """The flag lets LLVM fuse a product and a sum into one instruction."""
    return getattr(builder, method)(splat(builder, left), splat(builder, right), flags=["contract"])


add = partial(_arithmetic, "fadd")
multiply = partial(_arithmetic, "fmul")
BINARY = vector(vector, vector), vector(vector, float32), vector(float32, vector)
instruction(*BINARY, name=operator.add)(add)
instruction(*BINARY, name=operator.mul)(multiply)
instruction(*BINARY, name=operator.sub)(partial(_arithmetic, "fsub"))
instruction(*BINARY, name=operator.truediv)(partial(_arithmetic, "fdiv"))


@instruction(floats(floats, intp), vectors(vectors, intp), name=operator.add)
def shift(builder: Any, pointer: Any, offset: Any) -> Any:
    """The pointer, moved on by `offset` of its elements."""
    return builder.gep(pointer, [I64(offset) if isinstance(offset, int) else offset])


@instruction(floats(intp), floats(vectors))
def as_floats(builder: Any, address: Any) -> Any:
    """An address, or a pointer to vectors, as a pointer to floats."""
    cast = builder.inttoptr if address.type == I64 else builder.bitcast
    return cast(address, ir.FloatType().as_pointer())


@instruction(vectors(intp), vectors(floats))
def as_vectors(builder: Any, address: Any) -> Any:
    """An address, or a pointer to floats, as a pointer to vectors."""
    cast = builder.inttoptr if address.type == I64 else builder.bitcast
    return cast(address, VECTOR.as_pointer())


@instruction(void(vectors))
def _prefetch(builder: Any, pointer: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [pointer.type, I32, I32, I32])
    hint = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
    builder.call(hint, [pointer, I32(0), I32(2), I32(1)])  # to read, into the second level, as data


@inner
def prefetch(pointer: Any, group: int, size: int) -> None:
    """Start to bring a group of `size` vectors into the cache. Nothing is read, so any address will do."""
    for index in range(size):
        _prefetch(pointer + (group * size + index))


@instruction(float32(vector))
def total(builder: Any, value: Any) -> Any:
    """The sum of the lanes."""
    half = LANES // 2
    while half:
        swapped = shuffle(builder, value, value, [lane ^ half for lane in range(LANES)])
        value = add(builder, value, swapped)
        half //= 2
    return builder.extract_element(value, I32(0))


@instruction(vector(vector, float32, float32))
def clip(builder: Any, value: Any, low: Any, high: Any) -> Any:
    """Each lane, held between two numbers. NaN stays NaN."""
    for beyond, bound in ("<", splat(builder, low)), (">", splat(builder, high)):
        value = builder.select(builder.fcmp_ordered(beyond, value, bound), bound, value)
    return value


def _mxcsr(builder: Any, operation: str, flags: Any) -> None:
    """Store ("st") x86's floating-point flags at the pointer `flags`, or load ("ld") them from it."""
    kind = ir.FunctionType(ir.VoidType(), [flags.type])
    builder.call(builder.module.declare_intrinsic(f"llvm.x86.sse.{operation}mxcsr", fnty=kind), [flags])


@instruction(int32())
def flush_denormals(builder: Any) -> Any:
    """Have this thread treat denormals as zero, and give its old mode. Fading gradients are very slow otherwise."""
    if "+sse" not in FEATURES:
        return I32(0)
    flags = cgutils.alloca_once(builder, I32)
    _mxcsr(builder, "st", flags)
    mode = builder.load(flags)
    builder.store(builder.or_(mode, I32(NO_DENORMALS)), flags)
    _mxcsr(builder, "ld", flags)
    return mode


@instruction(void(int32))
def restore_float_mode(builder: Any, mode: Any) -> None:
    """Put back the mode that `flush_denormals` gave."""
    if "+sse" in FEATURES:
        _mxcsr(builder, "ld", cgutils.alloca_once_value(builder, mode))


@inner
def tanh(x: Any) -> Any:
    """A minimax rational fit, x P(x^2) / Q(x^2). Its own error, 2e-8, is below float32's rounding."""
    x = clip(x, -TANH_RANGE, TANH_RANGE)
    s = x * x
    numerator = (((1.34198263e-08 * s + 2.06612655e-05) * s + 0.00349899625) * s + 0.133839804) * s + 1.0
    denominator = (((7.80473112e-07 * s + 0.000329103866) * s + 0.025890207) * s + 0.467173019) * s + 1.0
    return x * numerator / denominator


@inner
def sigmoid(x: Any) -> Any:
    """1 / (1 + exp(-x)), through tanh."""
    return 0.5 * tanh(0.5 * x) + 0.5
