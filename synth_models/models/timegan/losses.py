"""TimeGAN's losses. Batches are [windows, days, features]."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import l1_loss, softplus

VARIANCE_FLOOR = 1e-6  # the authors', which keeps the gradient of a standard deviation finite

LAGS = 8  # of the autocovariances that are matched one by one
MEMORY = 10  # updates over which the gaps in the joint moments are averaged. More are less noisy, and staler
MEASURED_VALUES = 2**20  # of the training windows at a time, which bounds memory
SIZE_MEAN = 0.8  # of the absolute value of a standard normal
SIZE_SD = 0.6
TAIL = 1.5  # where a tail begins, in standard deviations
FAR_TAIL = 2.5

# The weight of each group of joint moments. More brings it closer, at the cost of the rest. Those of the tails are
# large because their moments are small.
MEAN_WEIGHT = 1
COVARIANCE_WEIGHT = 2
AUTOCOVARIANCE_WEIGHT = 2
DECAY_WEIGHT = 1
DAILY_VOLATILITY_WEIGHT = 2
TOTAL_WEIGHT = 1
TAIL_WEIGHT = 5
FAR_TAIL_WEIGHT = 20


def cross_entropy(logits: Tensor, *, real: bool) -> Tensor:
    """Binary cross-entropy against the label "real" or "fake" at every step."""
    return softplus(-logits if real else logits).mean()


class _SupervisedLoss(torch.autograd.Function):
    """`mse_loss(forecasts[:, :-1], latents[:, 1:])`, without the many passes over memory that slices take."""

    @staticmethod
    def forward(ctx: Any, latents: Tensor, forecasts: Tensor) -> Tensor:
        paths, days, width = latents.shape
        errors = latents.new_empty(paths * days + 1, width)  # on each day, and on one more at the end
        torch.sub(forecasts.flatten(0, 1)[:-1], latents.flatten(0, 1)[1:], out=errors[1:-1])
        errors[::days] = 0  # a first day has no forecast
        ctx.shape = latents.shape
        ctx.errors = errors
        ctx.count = paths * (days - 1) * width
        return errors.view(-1) @ errors.view(-1) / ctx.count

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, Tensor]:
        gradients = ctx.errors * (upstream * (2 / ctx.count))
        to_latents = -gradients[:-1].view(ctx.shape) if ctx.needs_input_grad[0] else None
        to_forecasts = gradients[1:].view(ctx.shape)
        return to_latents, to_forecasts


def supervised_loss(latents: Tensor, forecasts: Tensor) -> Tensor:
    """The mean squared error of the supervisor's forecasts of each next latent."""
    return _SupervisedLoss.apply(latents, forecasts)


class DailyMomentLoss(nn.Module):
    """The authors': the gaps between two batches in mean and in standard deviation, averaged over days and assets."""

    def forward(self, real: Tensor, fake: Tensor) -> Tensor:
        return 2 * l1_loss(_daily_moments(fake), _daily_moments(real))  # the sum of the two kinds' means


def _daily_moments(x: Tensor) -> Tensor:
    mean = x.sum(0) / len(x)
    centred = x - mean  # `var` and `square` are several times slower than this
    variance = (centred * centred).sum(0) / (len(x) - 1)
    return torch.stack([mean, (variance + VARIANCE_FLOOR).sqrt()])


class JointMomentLoss(nn.Module):
    """The squared gap between the generator's `joint_moments` and those of all the training windows.

    One batch's squared gap includes its noise, which a generator lowers by shrinking. So the batch's gap is multiplied
    by the running mean of the gaps, which gives nearly the gradient of the true gap's square.
    """

    def __init__(self, windows: Tensor) -> None:
        super().__init__()
        chunks = windows.split(max(1, MEASURED_VALUES // windows[0].numel()))
        shares = [joint_moments(chunk) * (len(chunk) / len(windows)) for chunk in chunks]
        self.target = torch.stack(shares).sum(0)
        self.gap: Tensor = nn.Buffer(torch.zeros_like(self.target))

    def forward(self, real: Tensor, fake: Tensor) -> Tensor:
        gap = joint_moments(fake) - self.target
        self.gap = self.gap.lerp(gap.detach(), 1 / MEMORY)
        return self.gap @ gap


def joint_moments(x: Tensor) -> Tensor:
    """Means of functions of roughly standard normal windows, as one vector.

    Each group is multiplied by its weight over the root of its length, so that a wide panel does not shift the balance.
    """
    _, days, assets = x.shape
    sizes = (x.abs() - SIZE_MEAN) / SIZE_SD
    series = torch.cat([x, sizes], 2)
    signed_squares = x * x.abs() / 2  # which stress the large days
    daily = torch.cat([series, signed_squares], 2).flatten(0, 1)
    count = len(daily)

    # By the Wiener-Khinchin theorem, with padding so that no lag wraps round.
    power = torch.view_as_real(torch.fft.rfft(series.mT, 2 * days)).square().sum(0).sum(-1)
    autocovariances = torch.fft.irfft(power, 2 * days)[:, 1:days] / count
    # Least squares for the rise of a line over all the lags, each weighted by its pairs of days.
    mean_lag = (days + 1) / 3
    rise = (torch.arange(1, days, device=x.device) - mean_lag) * (36 / days**2)

    totals = x.sum(1)
    both_tails = torch.cat([x, -x], 2).flatten(0, 1)
    groups = [
        _Group(MEAN_WEIGHT, daily.mean(0)),
        _Group(COVARIANCE_WEIGHT, daily.T @ daily / count),
        _Group(AUTOCOVARIANCE_WEIGHT, autocovariances[:, :LAGS]),
        _Group(DECAY_WEIGHT, autocovariances[assets:] @ rise),  # how volatility shocks fade
        _Group(DAILY_VOLATILITY_WEIGHT, sizes.mean((0, 2))),  # from a zero state, a GRU's first days are too calm
        _Group(TOTAL_WEIGHT, totals.T @ totals / count),
        _Group(TAIL_WEIGHT, (both_tails - TAIL).relu().square().mean(0)),
        _Group(FAR_TAIL_WEIGHT, (both_tails - FAR_TAIL).relu().square().mean(0)),
    ]
    return torch.cat([group.weighted() for group in groups])


class _Group(NamedTuple):
    weight: float
    moments: Tensor

    def weighted(self) -> Tensor:
        return self.moments.flatten() * (self.weight / math.sqrt(self.moments.numel()))
