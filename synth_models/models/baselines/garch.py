"""Filtered historical simulation: a GJR-GARCH(1,1) with Student-t shocks per asset, driven by whole residual days.

    variance[t + 1] = omega + (alpha + gamma [shock[t] < 0]) shock[t]**2 + beta variance[t]

Glosten, Jagannathan and Runkle (1993) give the variance; Barone-Adesi, Giannopoulos and Vosper (1999) the resampling,
which keeps the dependence between assets without a model of it.

An asset's clock runs only on days when its price moves. A likelihood that counted still days would grow without limit
as their variance fell to zero, and make the next move a residual of thousands.
"""

from typing import NamedTuple

import numpy as np

from synth_models.data.sequences import Sequences
from synth_models.files import Arrays
from synth_models.models.capabilities import Capability
from synth_models.models.monitor import Monitor
from synth_models.models.stepwise import Stepwise

LEAST_MOVE = 1e-4  # of the largest. A smaller return is the rounding of a price that stood still
FEWEST_MOVES = 50  # for a likelihood. With fewer, an asset starts from the textbook's parameters
MAX_BETA = 0.995  # a variance must forget where it began
# The ranges, as multiples of the training volatility, in which that of paths must lie. Narrower ones blunt forecasts.
FIRST_DAY, LONG_RUN = (0.6, 1.5), (0.55, 1.25)
DAMPINGS = np.linspace(1, 0, 101)  # shares of the fitted response to shocks, tried in this order
HEADROOM = 1.5  # the bound on a simulated shock, in multiples of the asset's largest in training
STORM_BOUND, STORM_FADE = 6, 0.99  # or, if more, in first-day standard deviations, fading by this much a day


class Parameters(NamedTuple):
    """Of one asset."""

    mean: float
    omega: float
    alpha: float
    gamma: float
    beta: float
    start: float
    """The variance of the first day."""


class Garch(Stepwise):
    version = 2
    capabilities = Stepwise.capabilities | {Capability.VOLATILITY}

    def _train(self, data: Sequences, monitor: Monitor) -> Arrays:
        sizes = np.abs(self.scaler.inverse(data.rows))
        least_move = LEAST_MOVE * sizes.max(0)
        moved = sizes > least_move
        still = self.scaler.transform(np.zeros((1, len(least_move))))[0]
        fits = []
        for column, days, zero in zip(data.rows.T, moved.T, still, strict=True):
            moves = column[days]
            fits.append(_stationary(_estimate(moves, zero), moves))
            monitor.progress(len(fits), len(still), {})
        weights = dict(zip(Parameters._fields, np.array(fits).T, strict=True))
        variances = _variances(weights, data.rows, moved)
        shocks = np.where(moved, data.rows - weights["mean"], 0)
        return weights | {
            "least_move": least_move,
            "still": still,
            "moved": moved,
            "residuals": shocks / np.sqrt(variances[:-1]),
            "bound": HEADROOM * np.abs(shocks).max(0),
            "starts": variances[:-1],
            "last": variances[-1:],
        }

    def _filter(self, rows: np.ndarray) -> np.ndarray:
        return _variances(self.weights, rows, np.abs(self.scaler.inverse(rows)) > self.weights["least_move"])

    def _scale_volatility(self, state: np.ndarray, factor: float) -> np.ndarray:
        return state * factor**2

    def _rollout(self, states: np.ndarray, origins: np.ndarray, horizon: int, rng: np.random.Generator) -> np.ndarray:
        weights, variance = self.weights, states[origins]
        days = rng.integers(len(weights["residuals"]), size=(horizon, len(origins)))
        shocks, moved = weights["residuals"].take(days, axis=0), weights["moved"].take(days, axis=0)
        storm = STORM_BOUND * np.sqrt(variance)
        for day in range(horizon):
            if day:
                variance = _next_variance(weights, variance, shocks[day - 1], moved[day - 1])
            bound = np.maximum(weights["bound"], storm * STORM_FADE**day)
            shocks[day] = (shocks[day] * np.sqrt(variance)).clip(-bound, bound)
        return np.ascontiguousarray(np.where(moved, shocks + weights["mean"], weights["still"]).swapaxes(0, 1))


def _next_variance(weights: Arrays, variance: np.ndarray, shock: np.ndarray, moved: np.ndarray) -> np.ndarray:
    response = weights["alpha"] + weights["gamma"] * (shock < 0)
    return np.where(moved, weights["omega"] + response * shock**2 + weights["beta"] * variance, variance)


def _variances(weights: Arrays, rows: np.ndarray, moved: np.ndarray) -> np.ndarray:
    variances = [weights["start"]]
    for shock, moving in zip(rows - weights["mean"], moved, strict=True):
        variances.append(_next_variance(weights, variances[-1], shock, moving))
    return np.array(variances)


def _estimate(moves: np.ndarray, still: float) -> Parameters:
    """The maximum likelihood estimate from one asset's scaled returns on the days when it moved."""
    from arch import arch_model

    unit = moves.std()  # the optimiser needs values near 1, whatever the scaler
    if len(moves) < FEWEST_MOVES or unit < LEAST_MOVE * np.abs(moves).max():
        variance = np.mean((moves - still) ** 2)
        return Parameters(mean=still, omega=0.04 * variance, alpha=0.06, gamma=0, beta=0.9, start=variance)
    model = arch_model(moves / unit, p=1, o=1, q=1, dist="t", rescale=False)
    fit = model.fit(disp="off", show_warning=False, options={"maxiter": 1000})
    mean, omega, alpha, gamma, beta = fit.params.iloc[:5]
    # The optimiser may stop outside its constraints, and still report success.
    return Parameters(
        mean=np.clip(mean * unit, *np.quantile(moves, [0.25, 0.75])),
        omega=omega * unit**2,
        alpha=alpha,
        gamma=max(gamma, -alpha),
        beta=min(beta, MAX_BETA),
        start=(fit.conditional_volatility[0] * unit) ** 2,
    )


def _stationary(fit: Parameters, moves: np.ndarray) -> Parameters:
    """Variance targeting: the fit with as much of its response to shocks as keeps paths at the training volatility.

    The likelihood assumes Student-t shocks, while paths are driven by the residuals, whose own second moments decide
    whether the variance settles. What is taken from the response goes to the constant, and with none left the variance
    is the sample's.
    """
    from scipy.signal import lfilter

    shocks = moves - fit.mean
    sample_variance = np.mean(shocks**2)
    response = fit.alpha + fit.gamma * (shocks < 0)
    for share in DAMPINGS:
        omega = share * fit.omega + (1 - share) * (1 - fit.beta) * sample_variance
        start = share * fit.start + (1 - share) * sample_variance
        news = omega + share * response * shocks**2
        variances = lfilter([1], [1, -fit.beta], np.append(start, news[:-1]))
        squares = shocks**2 / variances  # of the residuals
        persistence = fit.beta + share * np.mean(response * squares)
        if persistence >= 1:
            continue
        first_day = np.sqrt(variances.mean() * squares.mean() / sample_variance)
        long_run = np.sqrt(omega / (1 - persistence) * squares.mean() / sample_variance)
        if FIRST_DAY[0] < first_day < FIRST_DAY[1] and LONG_RUN[0] < long_run < LONG_RUN[1]:
            break
    return fit._replace(omega=omega, alpha=share * fit.alpha, gamma=share * fit.gamma, start=start)
