"""A lock-free work queue in shared memory, which spreads one pass over a batch among threads.

The caller writes a job into the queue, an array of integers. Its blocks are dealt out in turn to a few tasks, which
threads claim through an atomic counter. A task's results do not depend on the thread that takes it, and the tasks'
gradients are added in a fixed order. The caller works too, and waits only for tasks that were claimed, so a worker that
gets no core holds nothing up.
"""

import sys
from typing import Any, NamedTuple

from numba.types import ExternalFunction, int32, intp, void  # type: ignore[attr-defined]

from synth_models.kernels.blocks import Shape, Sizes, backward, forward, transpose_weights
from synth_models.kernels.compiler import inner, kernel
from synth_models.kernels.matrices import clear
from synth_models.kernels.simd import (
    I64,
    VECTOR_BYTES,
    as_floats,
    as_vectors,
    flush_denormals,
    instruction,
    restore_float_mode,
)

MAX_TASKS = 8
"""More tasks could use more cores, but each has a gradient of its own, which one thread must add up."""
IDLE_POLLS = 10_000
"""Polls of an empty queue before a worker exits, a few milliseconds. More burn a core; fewer start more threads."""
CALLER = 0
"""The number of the thread that submits the job."""


class Buffers(NamedTuple):
    """Addresses; 0 for one that is not wanted. In a backward pass `x` and `y` are those of their gradients."""

    scratch: int  # for each thread, scratch space and then a tape that is used when none is kept
    work: int  # forward, the transposed weights; backward, a gradient of the weights for each task
    weights: int
    x: int
    y: int
    tape: int
    dweights: int


class Job(NamedTuple):
    is_backward: bool
    shape: Shape
    sizes: Sizes
    buffers: Buffers


# Places in the queue: two counters of tasks, each in a cache line of its own, and then the fields of the job.
UNCLAIMED = 0
UNFINISHED = 8
JOB = 16
SHAPE = JOB + 1
SIZES = SHAPE + len(Shape._fields)
BUFFERS = SIZES + len(Sizes._fields)
QUEUE_LENGTH = BUFFERS + len(Buffers._fields)

_yield_core = ExternalFunction("SwitchToThread" if sys.platform == "win32" else "sched_yield", int32())


def _counter(builder: Any, queue: Any, place: Any) -> Any:
    return builder.gep(builder.inttoptr(queue, I64.as_pointer()), [place])


@instruction(intp(intp, intp, intp))
def _atomic_add(builder: Any, queue: Any, place: Any, amount: Any) -> Any:
    """Add to a counter of the queue at this address, and give what it held before."""
    return builder.atomic_rmw("add", _counter(builder, queue, place), amount, "seq_cst")


@instruction(intp(intp, intp))
def _atomic_load(builder: Any, queue: Any, place: Any) -> Any:
    return builder.load_atomic(_counter(builder, queue, place), "seq_cst", align=8)


@instruction(void(intp, intp, intp))
def _atomic_store(builder: Any, queue: Any, place: Any, value: Any) -> None:
    builder.store_atomic(value, _counter(builder, queue, place), "seq_cst", align=8)


@inner
def _read_job(queue: Any) -> Job:
    batch, steps, inputs, hidden, outputs, layers, gates, activation = queue[SHAPE:SIZES]
    shape = Shape(batch, steps, inputs, hidden, outputs, layers, gates, activation)
    blocks, weights, record, gate_gradients, tape, scratch = queue[SIZES:BUFFERS]
    sizes = Sizes(blocks, weights, record, gate_gradients, tape, scratch)
    scratch, work, weights, x, y, tape, dweights = queue[BUFFERS:QUEUE_LENGTH]
    buffers = Buffers(scratch, work, weights, x, y, tape, dweights)
    return Job(queue[JOB] != 0, shape, sizes, buffers)


@inner
def _submit(address: int, job: Job) -> None:
    """Open the job's tasks to all threads."""
    if not job.is_backward:
        transpose_weights(job.shape, as_floats(job.buffers.weights), as_floats(job.buffers.work))
    tasks = min(MAX_TASKS, job.sizes.blocks)
    _atomic_store(address, UNFINISHED, tasks)
    _atomic_store(address, UNCLAIMED, tasks)


@inner
def _claim_task(address: int) -> int:
    """The number of a task that no other thread has, or a negative one if there is none."""
    if _atomic_load(address, UNCLAIMED) <= 0:
        return -1
    return _atomic_add(address, UNCLAIMED, -1) - 1


@inner
def _add_task_gradients(job: Job) -> None:
    """Write `dweights`: the sum of the tasks' gradients, in the order of their numbers."""
    out = as_vectors(job.buffers.dweights)
    parts = as_vectors(job.buffers.work)
    for j in range(job.sizes.weights):
        sum_ = parts[j]
        for task in range(1, min(MAX_TASKS, job.sizes.blocks)):
            sum_ = sum_ + parts[task * job.sizes.weights + j]
        out[j] = sum_


@kernel
def run_worker(queue: Any, worker: int) -> None:
    """Run tasks. The CALLER submits the job that it wrote, and returns when it is done; others return when idle."""
    address = queue.ctypes.data
    mode = flush_denormals()
    if worker == CALLER:
        _submit(address, _read_job(queue))

    polls = 0
    while polls < IDLE_POLLS:
        if worker == CALLER and _atomic_load(address, UNFINISHED) <= 0:
            break
        task = _claim_task(address)
        if task < 0:
            if worker != CALLER:
                polls += 1
            _yield_core()
            continue

        is_backward, shape, sizes, buffers = _read_job(queue)
        scratch = as_vectors(buffers.scratch) + worker * (sizes.scratch + sizes.tape)
        weights = as_floats(buffers.weights)
        y = as_floats(buffers.y)
        gradient = 0
        if buffers.dweights:
            gradient = buffers.work + task * sizes.weights * VECTOR_BYTES
            clear(as_vectors(gradient), sizes.weights)
        for block in range(task, sizes.blocks, MAX_TASKS):
            tape = as_vectors(buffers.tape) + block * sizes.tape if buffers.tape else scratch + sizes.scratch
            if is_backward:
                backward(shape, sizes, block, weights, gradient, buffers.x, y, tape, scratch)
            else:
                forward(shape, sizes, block, weights, as_floats(buffers.work), as_floats(buffers.x), y, tape, scratch)
        _atomic_add(address, UNFINISHED, -1)
        polls = 0

    if worker == CALLER:
        job = _read_job(queue)
        if job.buffers.dweights:
            _add_task_gradients(job)
    restore_float_mode(mode)
