"""The worker threads and the memory on which passes run. No result depends on the number of threads."""

import threading
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from synth_models.kernels.blocks import Shape, Sizes
from synth_models.kernels.simd import VECTOR_BYTES, new_vectors
from synth_models.kernels.work_queue import CALLER, JOB, MAX_TASKS, QUEUE_LENGTH, Buffers, run_worker

MAX_FREE_TAPES = 8
"""Tapes kept for reuse. More would hold memory; fewer than a training step uses at once would cost fresh pages."""


class Workspace(threading.local):
    """Each calling thread has its own. Memory is reused, since fresh pages cost about as much as the pass itself."""

    def __init__(self) -> None:
        self.threads = 0  # set within `reproducible`; elsewhere 0, and torch's count applies
        self.queue = np.zeros(QUEUE_LENGTH, np.int64)
        self.workers: dict[int, threading.Thread] = {}  # by number, without the caller
        self.free_memory()

    def free_memory(self) -> None:
        self.scratch = new_vectors(0)
        self.free_tapes: deque[np.ndarray] = deque(maxlen=MAX_FREE_TAPES)

    def acquire_tape(self, sizes: Sizes) -> Tensor:
        """Memory for the tapes of a whole batch. It becomes free again when autograd lets go of it."""
        size = sizes.blocks * sizes.tape
        memory = self.free_tapes.pop() if self.free_tapes else None
        if memory is None or len(memory) < size:
            memory = new_vectors(size)
        view = memory.view()
        weakref.finalize(view, self.free_tapes.append, memory)
        return torch.from_numpy(view)

    def run_pass(
        self,
        shape: Shape,
        sizes: Sizes,
        *,
        backward: bool,
        weights: Tensor,
        x: Tensor | None,
        y: Tensor,
        tape: Tensor | None,
        dweights: Tensor | None = None,
    ) -> None:
        """Run one pass over a batch, in place. The tensors are those of `Buffers`, contiguous and in float32."""
        self._start_workers(sizes.blocks)
        private = (1 + len(self.workers)) * (sizes.scratch + sizes.tape)
        size = private + sizes.weights * MAX_TASKS
        if len(self.scratch) < size:
            self.scratch = new_vectors(size)
        scratch = self.scratch.ctypes.data
        addresses = [0 if tensor is None else tensor.data_ptr() for tensor in (weights, x, y, tape, dweights)]
        buffers = Buffers(scratch, scratch + private * VECTOR_BYTES, *addresses)
        self.queue[JOB:] = backward, *shape, *sizes, *buffers
        run_worker(self.queue, CALLER)

    def _start_workers(self, blocks: int) -> None:
        """Have as many threads as are allowed and can be kept busy."""
        threads = self.threads or torch.get_num_threads()
        if len(self.workers) >= threads:
            # Too many. They keep the old queue, which stays empty, and so they exit.
            self.queue = np.zeros_like(self.queue)
            self.workers = {}
        for number in range(1, min(threads, blocks, MAX_TASKS)):
            if number not in self.workers or not self.workers[number].is_alive():
                self.workers[number] = threading.Thread(target=run_worker, args=(self.queue, number), daemon=True)
                self.workers[number].start()


workspace = Workspace()


def use_threads(threads: int) -> None:
    """Run stacks on this many threads, 1 or more. Unlike torch's own setter, it is safe within `reproducible`."""
    if workspace.threads:
        workspace.threads = threads
    else:
        torch.set_num_threads(threads)


@contextmanager
def reproducible() -> Iterator[None]:
    """A context within which torch's threads go to the stacks, and its own operations run on one.

    Torch's sums round differently on each number of threads, and its threads stall one another when a core is busy.
    On leaving, the thread counts are restored and the stacks' spare memory is freed.
    """
    torch_threads = torch.get_num_threads()
    outer_threads = workspace.threads
    workspace.threads = outer_threads or torch_threads
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(torch_threads)
        workspace.threads = outer_threads
        workspace.free_memory()
