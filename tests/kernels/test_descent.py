"""The compiled training loop, against a plain one."""

import copy

import numpy as np
import pytest
import torch
from torch import nn

from synth_models import SynthError
from synth_models.kernels import Adam, Batches, Stack
from synth_models.kernels.descent import descend


@pytest.mark.parametrize(
    ("loss", "twin", "days"),
    [
        ("absolute_error", nn.functional.l1_loss, 6),
        ("cross_entropy", nn.functional.binary_cross_entropy_with_logits, 1),
    ],
)
@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_compiled_epochs_end_on_the_weights_of_a_plain_loop(loss, twin, days, cell):
    rng = torch.Generator().manual_seed(0)
    ours = Stack(3, 5, 2, 2, cell=cell, rng=rng)
    x, y = torch.randn(90, 6, 3, generator=rng), torch.rand(90, days, 2, generator=rng)
    theirs = copy.deepcopy(ours)
    descend(ours, x.numpy(), y.numpy(), loss, batch=40, steps=11, rng=rng.manual_seed(1))
    adam, batches = Adam(theirs), Batches(90, 40, rng.manual_seed(1))
    for chosen in (next(batches) for _ in range(11)):
        adam.minimize(twin(theirs.plain(x[chosen])[:, -days:], y[chosen]))
    torch.testing.assert_close(ours.weights, theirs.weights, rtol=0, atol=1e-5)


@pytest.mark.parametrize("targets", [(9, 6, 2), (10, 7, 2), (10, 6, 3), (10, 6)])
def test_targets_that_do_not_fit_the_stack_are_refused(targets):
    stack = Stack(3, 5, 2, rng=(rng := torch.Generator()))
    with pytest.raises(SynthError, match="cannot learn"):
        descend(stack, np.zeros((10, 6, 3)), np.zeros(targets), "absolute_error", batch=4, steps=1, rng=rng)
