"""TimeGAN's losses. Batches are [windows, days, features]."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import l1_loss, softplus

LAGS = 8
MEMORY = 10  # updates over which the gaps in the joint moments are averaged
MEASURED_VALUES = 2**20  # of the training windows at a time


def cross_entropy(logits: Tensor, *, real: bool) -> Tensor:
    """Binary cross-entropy against the label "real" or "fake" at every step."""
    return softplus(-logits if real else logits).mean()


class _SupervisedLoss(torch.autograd.Function):
    """`mse_loss(forecasts[:, :-1], latents[:, 1:])`, without the many passes over memory that slices take."""

    @staticmethod
    def forward(ctx: Any, latents: Tensor, forecasts: Tensor) -> Tensor:
        ctx.shape = paths, days, width = latents.shape
        ctx.errors = errors = latents.new_empty(paths * days + 1, width)  # on each day, and on one more at the end
        torch.sub(forecasts.flatten(0, 1)[:-1], latents.flatten(0, 1)[1:], out=errors[1:-1])
        errors[::days] = 0  # a first day has no forecast
        ctx.count = paths * (days - 1) * width
        return errors.view(-1) @ errors.view(-1) / ctx.count

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor | None, Tensor]:
        slopes = ctx.errors * (slope * (2 / ctx.count))
        return -slopes[:-1].view(ctx.shape) if ctx.needs_input_grad[0] else None, slopes[1:].view(ctx.shape)


def supervised_loss(latents: Tensor, forecasts: Tensor) -> Tensor:
    """The mean squared error of the supervisor's forecasts of each next latent."""
    return _SupervisedLoss.apply(latents, forecasts)


class DailyMomentLoss(nn.Module):
    """The authors': the gaps between two batches in mean and in standard deviation, averaged over days and assets."""

    def forward(self, real: Tensor, fake: Tensor) -> Tensor:
        return 2 * l1_loss(_daily_moments(fake), _daily_moments(real))


def _daily_moments(x: Tensor) -> Tensor:
    mean = x.sum(0) / len(x)
    centred = x - mean  # `var` and `square` are several times slower than this
    return torch.stack([mean, ((centred * centred).sum(0) / (len(x) - 1) + 1e-6).sqrt()])


class JointMomentLoss(nn.Module):
    """The squared gap between the generator's `joint_moments` and those of all the training windows.

    One batch's squared gap includes its noise, which a generator lowers by shrinking. So the batch's gap is multiplied
    by the running mean of the gaps, which gives nearly the gradient of the true gap's square.
    """

    def __init__(self, windows: Tensor) -> None:
        super().__init__()
        chunks = windows.split(max(1, MEASURED_VALUES // windows[0].numel()))
        self.target = torch.stack([joint_moments(chunk) * (len(chunk) / len(windows)) for chunk in chunks]).sum(0)
        self.gap: Tensor = nn.Buffer(torch.zeros_like(self.target))

    def forward(self, real: Tensor, fake: Tensor) -> Tensor:
        gap = joint_moments(fake) - self.target
        self.gap = self.gap.lerp(gap.detach(), 1 / MEMORY)
        return self.gap @ gap


def joint_moments(x: Tensor) -> Tensor:
    """Means of functions of roughly standard normal windows, as one vector in which each group has its own weight."""
    _, days, assets = x.shape
    sizes = (x.abs() - 0.8) / 0.6  # standardised
    series = torch.cat([x, sizes], 2)
    daily = torch.cat([series, x * x.abs() / 2], 2).flatten(0, 1)  # signed squares stress the large days
    power = torch.view_as_real(torch.fft.rfft(series.mT, 2 * days)).square().sum(0).sum(-1)
    autocovariances = torch.fft.irfft(power, 2 * days)[:, 1:days] / len(daily)
    # Least squares for the rise of a line over all the lags, each weighted by its pairs of days.
    rise = (torch.arange(1, days, device=x.device) - (days + 1) / 3) * (36 / days**2)
    totals, signed = x.sum(1), torch.cat([x, -x], 2).flatten(0, 1)
    groups = [
        (1, daily.mean(0)),
        (2, daily.T @ daily / len(daily)),
        (2, autocovariances[:, :LAGS]),
        (1, autocovariances[assets:] @ rise),  # how volatility shocks fade
        (2, sizes.mean((0, 2))),  # each day's volatility: from a zero state, a GRU's first days are too calm
        (1, totals.T @ totals / len(daily)),
        (5, (signed - 1.5).relu().square().mean(0)),  # each tail, and then its far end
        (20, (signed - 2.5).relu().square().mean(0)),
    ]
    return torch.cat([group.flatten() * (weight / math.sqrt(group.numel())) for weight, group in groups])
