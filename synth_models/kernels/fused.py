"""The compiled stack as one node of torch's autograd."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from synth_models.kernels.blocks import Shape, sizes_of
from synth_models.kernels.simd import LANES
from synth_models.kernels.workspace import workspace


class Fused(torch.autograd.Function):
    """x [batch, steps, inputs] to y [batch, steps, outputs]. A backward pass can follow only with `keep_tape`."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weights: Tensor, shape: Shape, keep_tape: bool) -> Tensor:
        weights = weights.contiguous()
        sizes = sizes_of(shape, weights.numel())
        tape = workspace.acquire_tape(sizes) if keep_tape else None
        y = x.new_empty(shape.batch, shape.steps, shape.outputs)
        workspace.run_pass(shape, sizes, backward=False, weights=weights, x=x.contiguous(), y=y, tape=tape)
        ctx.shape = shape
        ctx.sizes = sizes
        ctx.save_for_backward(weights, tape)
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, Tensor | None, None, None]:
        weights, tape = ctx.saved_tensors
        shape = ctx.shape
        needs_dx, needs_dweights, _, _ = ctx.needs_input_grad
        dx = dweights = None
        if needs_dx:
            dx = dy.new_empty(shape.batch, shape.steps, shape.inputs)
        if needs_dweights:
            whole_vectors = dy.new_empty(ctx.sizes.weights * LANES)
            dweights = whole_vectors[: weights.numel()]
        workspace.run_pass(
            shape, ctx.sizes, backward=True, weights=weights, x=dx, y=dy.contiguous(), tape=tape, dweights=dweights
        )
        return dx, dweights, None, None
