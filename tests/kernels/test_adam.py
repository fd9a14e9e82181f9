"""The optimiser, against torch's."""

import copy

import torch
from torch import nn

from synth_models.kernels import Adam


def test_adam_follows_torchs_also_when_gradients_come_back_as_views():
    rng = torch.Generator().manual_seed(0)
    ours = nn.ParameterList(torch.randn(shape, generator=rng) for shape in [(3, 5), (7,), ()])
    theirs, target = copy.deepcopy(ours), torch.randn(5, 3, generator=rng)

    def loss(matrix, vector, scalar):
        return (matrix.T.contiguous() - target).square().sum() + vector.sum() * scalar

    adam, twin = Adam(ours, lr=0.05, betas=(0.5, 0.9)), torch.optim.Adam(theirs, lr=0.05, betas=(0.5, 0.9))
    for _ in range(20):
        adam.minimize(loss(*ours))
        twin.zero_grad()
        loss(*theirs).backward()
        twin.step()
    torch.testing.assert_close(list(ours), list(theirs))


def test_a_resumed_adam_counts_on_for_every_parameter():
    def step(adam, parameters):
        adam.minimize(sum(parameter.square().sum() for parameter in parameters))

    steady = nn.ParameterList([torch.ones(3), torch.ones(2)])
    adam = Adam(steady, lr=0.1)
    for _ in range(3):
        step(adam, steady)
    resumed = copy.deepcopy(steady)
    second = Adam(resumed, lr=0.1)
    second.load_state_dict(adam.state_dict())
    step(adam, steady)
    step(second, resumed)
    assert all(map(torch.equal, steady, resumed))
