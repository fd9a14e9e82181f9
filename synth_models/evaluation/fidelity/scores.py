"""How closely synthetic windows match the training period, and the four gates that follow from it."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from synth_models.data.sequences import windows
from synth_models.evaluation.card import HEADLINE, Card, Check, judge
from synth_models.evaluation.fidelity import facts
from synth_models.evaluation.fidelity.classifier import blocked_auc
from synth_models.evaluation.fidelity.neighbours import two_nearest
from synth_models.evaluation.inputs import synthetic_windows, training_returns
from synth_models.evaluation.noise import band, block_resamples
from synth_models.files import Arrays

DIVERSITY_WINDOWS = 512
CLUSTERED = 0.03
CURVES = ("tails", "acf", "abs_acf", "leverage")


def headline(paths: Any, train: Any, *, seed: int = 0, auc: bool = True) -> dict[str, float]:
    """The six headline scores, without bands. `auc=False` leaves out the classifier, which takes most of the time."""
    paths, real = _prepare(paths, train, seed)
    scores = facts.compare(real.measure(paths / real.unit), real.facts)
    scores = {name: score for name, score in scores.items() if name in HEADLINE}
    return {"auc": blocked_auc(real.windows, paths / real.unit, seed)[0]} | scores if auc else scores


def fidelity(paths: Any, train: Any, *, seed: int = 0) -> Card:
    """Every fidelity score, with the band of scores that resamples of the real data get in the paths' place."""
    paths, real = _prepare(paths, train, seed)
    auc, noise = blocked_auc(real.windows, paths / real.unit, seed)
    return Card({"auc": auc}, bands={"auc": noise}) | real.score(paths)


class Reference:
    """The training period in units of each asset's volatility: its facts, and how they vary among its resamples."""

    def __init__(self, train: np.ndarray, window: int, seed: int = 0) -> None:
        self.unit, self.window, self.seed = train.std(0), window, seed
        self.train = train / self.unit
        self.windows = windows(self.train, window)
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(facts.window_sums(self.train.T[:, None], window))))
        self.axes = axes[:, variances >= facts.TINY * variances[-1]][:, -2:]
        self.facts = self.measure(self.train[None])
        self.resamples = block_resamples(len(train), np.random.default_rng(seed), least=2 * window)

    def measure(self, runs: np.ndarray) -> Arrays:
        """The facts of standardised runs [runs, days, assets]."""
        return facts.measure(np.ascontiguousarray(runs.transpose(2, 0, 1)), self.window, self.axes)

    @cached_property
    def resampled(self) -> tuple[Arrays, Arrays]:
        """Each score over the resamples, and the band of each curve."""
        series, trials, curves = self.train.T.astype(np.float32, order="C"), [], []
        for days in self.resamples:
            resample = facts.measure(series.take(days, axis=1), self.window, self.axes)
            trials.append(facts.compare(resample, self.facts))
            curves.append(_curves(resample))
        bands = {f"{name}_band": np.quantile([c[name] for c in curves], [0.025, 0.975], axis=0) for name in curves[0]}
        return {name: np.array([trial[name] for trial in trials]) for name in trials[0]}, bands

    def score(self, paths: np.ndarray) -> Card:
        """The card of windows [windows, days, assets] in real units, without the classifier."""
        standard, (trials, details) = paths / self.unit, self.resampled
        fake = self.measure(standard)
        scores = facts.compare(fake, self.facts)
        # A finite set of paths adds noise of its own, as a real sample of that many days would; and resamples of few
        # blocks vary too little, by Bessel's factor.
        blocks = self.resamples.shape[1]
        widen = np.sqrt((1 + self.train.size / paths.size) * blocks / (blocks - 1))
        noise = {name: _linear(name, values) * widen for name, values in trials.items()}
        scores["diversity_ratio"], noise["diversity_ratio"] = self._diversity(standard)
        checks = [
            _beyond_noise(check, noise[check.metric]) for check in tolerances(self.facts) if check.metric in noise
        ]
        details = details | _pictures("real", self.facts, self.windows @ self.unit / len(self.unit))
        details |= _pictures("synthetic", fake, paths.mean(2))
        bands = {name: _band(name, values) for name, values in noise.items()}
        return judge(scores, checks) | Card(bands=bands, details=details)

    def _diversity(self, paths: np.ndarray) -> tuple[float, np.ndarray]:
        """The median distance from a window to the nearest other, synthetic over real, and the noise of its log."""
        rng, samples = np.random.default_rng(self.seed), (paths, self.windows[:: self.window])
        count = min(DIVERSITY_WINDOWS, *map(len, samples))
        points = (sample[np.sort(rng.permutation(len(sample))[:count])].reshape(count, -1) for sample in samples)
        fake, real = (two_nearest(sample, sample)[1] + facts.TINY for sample in points)
        medians = np.log(np.median(real[block_resamples(count, rng)], axis=(1, 2)))
        return np.median(fake) / np.median(real), medians - rng.permutation(medians)


def tolerances(real: Arrays) -> list[Check]:
    """The smallest faults that matter. A score fails only if it is also outside the noise."""
    clustering, decay = (max(fact(real), 0) if "acf" in real else 0 for fact in (facts.clustering, facts.decay))
    spread, links, time, tails, inf = "not_collapsed", "dependence", "dynamics", "tails", np.inf
    # Noise can hardly quadruple a decay that is there, so its check needs less room; without clustering there is none.
    lost_decay = -decay * 3 / 4 if clustering > CLUSTERED else -inf
    return [
        Check(spread, "volatility_ratio", 0.8, inf, "daily volatility is {:.0%} of the real one"),
        Check(spread, "move_ratio", 0.8, inf, "ordinary days move {:.0%} as far as real ones"),
        Check(spread, "lowest_volatility_ratio", 0.5, inf, "one asset has {:.0%} of its real volatility"),
        Check(spread, "window_spread", 2 / 3, inf, "whole paths spread {:.0%} as widely as real ones"),
        Check(spread, "diversity_ratio", 0.4, inf, "paths lie {:.0%} as far from each other as real ones"),
        Check(links, "correlation_error", -inf, 0.2, "correlations are off by {:.2f} on average"),
        Check(links, "robust_correlation_error", -inf, 0.1, "correlations on ordinary days are off by {:.2f}"),
        Check(links, "worst_pair_error", -inf, 0.3, "one pair's correlation is off by {:.2f}"),
        Check(links, "tail_dependence_error", -inf, 0.2, "the chance of crashing together is off by {:.2f}"),
        Check(time, "worst_lag_error", -inf, 0.1, "the autocorrelation of returns is off by {:.2f} at one lag"),
        Check(time, "lead_lag_error", -inf, 0.2, "how one return foretells the next day's is off by {:.2f}"),
        Check(time, "multiday_variance_ratio", 0.5, 2, "variance builds up over a path {:.2f} times as fast as real"),
        Check(time, "regime_spread", 2 / 3, inf, "calm and stormy paths differ {:.0%} as much as real ones"),
        Check(time, "clustering_gap", -clustering / 2, clustering + 0.1, "volatility clustering is off by {:+.3f}"),
        Check(time, "decay_gap", lost_decay, decay + 0.15, "the fading of volatility shocks is off by {:+.3f}", 2),
        # The true law holds crises that one history never met, so only ordinary days bound it tightly from above.
        Check(tails, "move_ratio", -inf, 1.25, "ordinary days move {:.0%} as far as real ones"),
        Check(tails, "volatility_ratio", -inf, 1.5, "daily volatility is {:.0%} of the real one"),
        Check(tails, "highest_volatility_ratio", -inf, 2, "one asset has {:.0%} of its real volatility"),
        Check(tails, "es_ratio", 0.75, 1.75, "the worst 1% of days lose {:.0%} of what real ones do"),
        Check(tails, "mean_error", -inf, 0.1, "mean daily returns are off by {:.2f} standard deviations"),
        Check(tails, "tail_shape_ratio", 0.85, 1.25, "for their volatility, tails are {:.0%} as long as real ones"),
        Check(tails, "drawdown_ratio", 2 / 3, 1.5, "drawdowns are {:.0%} as deep as real ones"),
    ]


def _prepare(paths: Any, train: Any, seed: int) -> tuple[np.ndarray, Reference]:
    train, _ = training_returns(train)
    paths = synthetic_windows(paths, train, seed)
    return paths, Reference(train, paths.shape[1], seed)


def _is_ratio(metric: str) -> bool:
    return metric.endswith(("ratio", "spread"))


def _linear(metric: str, values: np.ndarray) -> np.ndarray:
    """Scores on the scale where the ideal is 0 and noise adds up."""
    return np.log(values) if _is_ratio(metric) else values


def _natural(metric: str, ends: Any) -> tuple[float, float]:
    low, high = np.exp(ends) if _is_ratio(metric) else ends
    return float(low), float(high)


def _band(metric: str, noise: np.ndarray) -> tuple[float, float]:
    """A signed score's band is symmetric: resamples can lose a crash but never find a larger one, as the truth can."""
    if metric.endswith("error"):
        return 0.0, float(np.quantile(noise, 0.95))
    reach = np.abs(band(noise)).max()
    return _natural(metric, (-reach, reach))


def _beyond_noise(check: Check, noise: np.ndarray) -> Check:
    centre = noise.mean() if check.metric.endswith("error") else 0
    reach = check.deviations * np.sqrt(np.mean((noise - centre) ** 2))
    low, high = _natural(check.metric, (centre - reach, centre + reach))
    return replace(check, low=min(check.low, low), high=max(check.high, high))


def _curves(measured: Arrays) -> Arrays:
    return {name: measured[name].mean(0) for name in CURVES if name in measured}


def _pictures(side: str, measured: Arrays, book: np.ndarray) -> Arrays:
    """What the figures show of one side. `book` holds the equal-weight book's returns [windows, days]."""
    pictures = _curves(measured)
    pictures["correlation"] = measured["correlation"].astype(np.float32)
    pictures["fan"] = np.quantile(book.cumsum(1), facts.FAN_LEVELS, axis=0)
    return {f"{side}_{name}": array for name, array in pictures.items()}
