"""Filtered historical simulation: a GJR-GARCH(1,1) with Student-t shocks per asset, driven by whole residual days.

    return[t]       = mean + shock[t],    shock[t] = sqrt(variance[t]) residual[t]
    variance[t + 1] = omega + (alpha + gamma [shock[t] < 0]) shock[t]**2 + beta variance[t]

Glosten, Jagannathan and Runkle (1993) give the variance; Barone-Adesi, Giannopoulos and Vosper (1999) the resampling,
which keeps the dependence between assets without a model of it.

An asset's variance is updated only on days when its price moves. A likelihood that counted still days would grow
without limit as their variance fell to zero, and make the next move a residual of thousands.
"""

from typing import Any, NamedTuple

import numpy as np

from synth_models.data.sequences import Sequences
from synth_models.files import Arrays
from synth_models.models.capabilities import Capability
from synth_models.models.monitor import Monitor
from synth_models.models.stepwise import Stepwise
from synth_models.models.weights import read_record

LEAST_MOVE = 1e-4  # of the largest. A smaller return is the rounding of a price that stood still
FEWEST_MOVES = 50  # for a likelihood. With fewer, an asset starts from the textbook's parameters
TEXTBOOK_ALPHA = 0.06
TEXTBOOK_BETA = 0.9
TEXTBOOK_OMEGA = 0.04  # of the sample variance: 1 - alpha - beta, which makes that the long-run one
MAX_ITERATIONS = 1000  # of the optimiser
MAX_BETA = 0.995  # a variance must forget where it began

# The ranges, as multiples of the training volatility, in which that of paths must lie. Narrower ones blunt forecasts.
FIRST_DAY_RANGE = (0.6, 1.5)
LONG_RUN_RANGE = (0.55, 1.25)
DAMPINGS = np.linspace(1, 0, 101)  # shares of the fitted response to shocks, tried in this order

# A simulated shock is held to the larger of two bounds. Wider ones allow moves that no market makes.
HEADROOM = 1.5  # in multiples of the asset's largest shock in training
STRESS_BOUND = 6  # in first-day standard deviations, so that a turbulent start is not cut off
STRESS_DECAY = 0.99  # of that bound, each day


class Parameters(NamedTuple):
    """Of the equations above, in scaled units: numbers for one asset, or arrays [assets] for all."""

    mean: Any
    omega: Any
    alpha: Any
    gamma: Any
    beta: Any
    start: Any
    """The variance of the first day."""

    def next_variance(self, variance: np.ndarray, shock: np.ndarray, moved: np.ndarray) -> np.ndarray:
        response = self.alpha + self.gamma * (shock < 0)
        return np.where(moved, self.omega + response * shock**2 + self.beta * variance, variance)

    def variances(self, rows: np.ndarray, moved: np.ndarray) -> np.ndarray:
        """The variances [days + 1, assets] before each of the scaled `rows`, and after the last."""
        variances = [self.start]
        for shock, moved_today in zip(rows - self.mean, moved, strict=True):
            variances.append(self.next_variance(variances[-1], shock, moved_today))
        return np.array(variances)


class Resampling(NamedTuple):
    """The training days that drive paths."""

    least_move: np.ndarray
    """[assets]: the log return up to which a price counts as still."""
    still: np.ndarray
    """[assets]: a return of zero, scaled."""
    moved: np.ndarray
    """[days, assets]: whether the price moved."""
    residuals: np.ndarray
    """[days, assets]: shocks over their standard deviations, and zero on still days."""
    bound: np.ndarray
    """[assets]: the usual bound on a simulated shock."""


class Garch(Stepwise):
    """Its state is each asset's variance for the next day."""

    version = 2
    capabilities = Stepwise.capabilities | {Capability.VOLATILITY}

    def _train(self, data: Sequences, monitor: Monitor) -> Arrays:
        assets = data.rows.shape[1]
        sizes = np.abs(self.scaler.inverse(data.rows))
        least_move = LEAST_MOVE * sizes.max(0)
        moved = sizes > least_move
        still = self.scaler.transform(np.zeros((1, assets)))[0]

        fits = []
        for asset in range(assets):
            moves = data.rows[moved[:, asset], asset]
            fits.append(_target_variance(_estimate(moves, still[asset]), moves))
            monitor.progress(len(fits), assets, {})
        parameters = Parameters(*np.array(fits).T)

        variances = parameters.variances(data.rows, moved)
        shocks = np.where(moved, data.rows - parameters.mean, 0)
        residuals = shocks / np.sqrt(variances[:-1])
        resampling = Resampling(least_move, still, moved, residuals, bound=HEADROOM * np.abs(shocks).max(0))
        return parameters._asdict() | resampling._asdict() | {"starts": variances[:-1], "last": variances[-1:]}

    def _filter(self, rows: np.ndarray) -> np.ndarray:
        moved = np.abs(self.scaler.inverse(rows)) > read_record(Resampling, self.weights).least_move
        return read_record(Parameters, self.weights).variances(rows, moved)

    def _scale_volatility(self, state: np.ndarray, factor: float) -> np.ndarray:
        return state * factor**2

    def _rollout(self, states: np.ndarray, origins: np.ndarray, horizon: int, rng: np.random.Generator) -> np.ndarray:
        parameters = read_record(Parameters, self.weights)
        resampling = read_record(Resampling, self.weights)
        picked = rng.integers(len(resampling.residuals), size=(horizon, len(origins)))
        moved = resampling.moved.take(picked, axis=0)
        shocks = resampling.residuals.take(picked, axis=0)  # scaled in place below, a day at a time

        variance = states[origins]
        stress_bound = STRESS_BOUND * np.sqrt(variance)
        for day in range(horizon):
            if day > 0:
                variance = parameters.next_variance(variance, shocks[day - 1], moved[day - 1])
            bound = np.maximum(resampling.bound, stress_bound * STRESS_DECAY**day)
            shocks[day] = (shocks[day] * np.sqrt(variance)).clip(-bound, bound)
        returns = np.where(moved, shocks + parameters.mean, resampling.still)
        return np.ascontiguousarray(returns.swapaxes(0, 1))


def _estimate(moves: np.ndarray, still: float) -> Parameters:
    """The maximum likelihood estimate from one asset's scaled returns on the days when it moved."""
    from arch import arch_model  # sampling needs numpy alone

    unit = moves.std()  # the optimiser needs values near 1, whatever the scaler
    if len(moves) < FEWEST_MOVES or unit < LEAST_MOVE * np.abs(moves).max():
        variance = np.mean((moves - still) ** 2)
        omega = TEXTBOOK_OMEGA * variance
        return Parameters(mean=still, omega=omega, alpha=TEXTBOOK_ALPHA, gamma=0, beta=TEXTBOOK_BETA, start=variance)
    model = arch_model(moves / unit, p=1, o=1, q=1, dist="t", rescale=False)
    fit = model.fit(disp="off", show_warning=False, options={"maxiter": MAX_ITERATIONS})
    mean, omega, alpha, gamma, beta = fit.params.iloc[:5]
    # The optimiser may stop outside its constraints, and still report success.
    lower_quartile, upper_quartile = np.quantile(moves, [0.25, 0.75])
    return Parameters(
        mean=np.clip(mean * unit, lower_quartile, upper_quartile),
        omega=omega * unit**2,
        alpha=alpha,
        gamma=max(gamma, -alpha),
        beta=min(beta, MAX_BETA),
        start=(fit.conditional_volatility[0] * unit) ** 2,
    )


def _target_variance(fit: Parameters, moves: np.ndarray) -> Parameters:
    """Variance targeting: the fit with as much of its response to shocks as keeps paths at the training volatility.

    The likelihood assumes Student-t shocks, while paths are driven by the residuals, whose own second moments decide
    whether the variance settles. What is taken from the response goes to the constant, and with none left the variance
    is the sample's.
    """
    from scipy.signal import lfilter  # sampling needs numpy alone

    shocks = moves - fit.mean
    sample_variance = np.mean(shocks**2)
    response = fit.alpha + fit.gamma * (shocks < 0)
    for share in DAMPINGS:
        omega = share * fit.omega + (1 - share) * (1 - fit.beta) * sample_variance
        start = share * fit.start + (1 - share) * sample_variance
        news_impact = omega + share * response * shocks**2
        variances = lfilter([1], [1, -fit.beta], np.append(start, news_impact[:-1]))
        squared_residuals = shocks**2 / variances
        persistence = fit.beta + share * np.mean(response * squared_residuals)
        if persistence >= 1:
            continue
        first_day = np.sqrt(variances.mean() * squared_residuals.mean() / sample_variance)
        long_run = np.sqrt(omega / (1 - persistence) * squared_residuals.mean() / sample_variance)
        if FIRST_DAY_RANGE[0] < first_day < FIRST_DAY_RANGE[1] and LONG_RUN_RANGE[0] < long_run < LONG_RUN_RANGE[1]:
            break
    return fit._replace(omega=omega, alpha=share * fit.alpha, gamma=share * fit.gamma, start=start)
