"""The fidelity section of the scorecard: how closely synthetic windows match the training period."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from synth_models.data.sequences import windows
from synth_models.evaluation.card import HEADLINE, Card, judge
from synth_models.evaluation.fidelity.classifier import blocked_auc
from synth_models.evaluation.fidelity.comparison import compare
from synth_models.evaluation.fidelity.facts import FAN_LEVELS, TINY, Facts, measure, window_sums
from synth_models.evaluation.fidelity.gates import fidelity_checks, noise_band, to_additive
from synth_models.evaluation.fidelity.neighbours import two_nearest
from synth_models.evaluation.inputs import synthetic_windows, training_returns
from synth_models.evaluation.noise import BAND_LEVELS, block_resamples
from synth_models.files import Arrays

DIVERSITY_WINDOWS = 512
"""Of each kind, at most. The time of their distances grows with the square of this."""


def fidelity(paths: Any, train: Any, *, seed: int = 0) -> Card:
    """Every fidelity score, and the gates `not_collapsed`, `dependence`, `dynamics` and `tails`.

    A score's band is where it falls when block-bootstrap resamples of the training period stand in for the paths.

    Args:
        paths: Daily log returns [paths, horizon, assets].
        train: The daily log returns [days, assets] that the paths should resemble.
        seed: Of the resamples, and of the choice among a great many paths.
    """
    paths, reference = _prepare(paths, train, seed)
    auc, auc_band = blocked_auc(reference.windows, paths / reference.unit, seed)
    return Card({"auc": auc}, bands={"auc": auc_band}) | reference.score(paths)


def headline(paths: Any, train: Any, *, seed: int = 0, auc: bool = True) -> dict[str, float]:
    """The six headline scores of `fidelity`, which has the same arguments, without bands or gates.

    `auc=False` leaves out the classifier, which takes most of the time.
    """
    paths, reference = _prepare(paths, train, seed)
    standardised = paths / reference.unit
    scores = {}
    if auc:
        scores["auc"], _ = blocked_auc(reference.windows, standardised, seed)
    compared = compare(reference.measure(standardised), reference.facts)
    return scores | {name: score for name, score in compared.items() if name in HEADLINE}


class Bootstrap(NamedTuple):
    """What resamples of the training period give in the place of paths."""

    scores: Arrays
    """Each score [resamples]."""
    curve_bands: Arrays
    """The lower and upper edge [2, points] of each curve in the figures."""


class Reference:
    """The training period in units of each asset's volatility: its facts, and how they vary among its resamples.

    Args:
        train: Daily log returns [days, assets].
        window: Days in each of the windows that will be scored.
        seed: Of the resamples.
    """

    def __init__(self, train: np.ndarray, window: int, seed: int = 0) -> None:
        self.window = window
        self.seed = seed
        self.unit = train.std(0)
        self.train = train / self.unit
        self.windows = windows(self.train, window)
        self.axes = _principal_axes(self.train, window)
        self.facts = self.measure(self.train[None])
        self.resamples = block_resamples(len(train), np.random.default_rng(seed), least=2 * window)

    def measure(self, runs: np.ndarray) -> Facts:
        """The facts of standardised runs [runs, days, assets]."""
        return measure(np.ascontiguousarray(runs.transpose(2, 0, 1)), self.window, self.axes)

    @cached_property
    def bootstrap(self) -> Bootstrap:
        """Computed once, however many sets of paths are scored."""
        series = self.train.T.astype(np.float32, order="C")
        scores = []
        curves = []
        for days in self.resamples:
            resample = measure(series.take(days, axis=1), self.window, self.axes)
            scores.append(compare(resample, self.facts))
            curves.append(_curves(resample))
        bands = {f"{name}_band": np.quantile(values, BAND_LEVELS, axis=0) for name, values in _stacked(curves).items()}
        return Bootstrap(_stacked(scores), bands)

    def score(self, paths: np.ndarray) -> Card:
        """The card of windows [windows, days, assets] in real units, without the classifier."""
        standardised = paths / self.unit
        synthetic = self.measure(standardised)
        scores = compare(synthetic, self.facts)
        noise = self._noise(paths)
        scores["diversity_ratio"], noise["diversity_ratio"] = self._diversity(standardised)
        bands = {name: noise_band(name, values) for name, values in noise.items()}

        real_book = self.windows @ self.unit / len(self.unit)
        details = self.bootstrap.curve_bands | _figure_details("real", self.facts, real_book)
        details |= _figure_details("synthetic", synthetic, paths.mean(2))
        return judge(scores, fidelity_checks(self.facts, noise)) | Card(bands=bands, details=details)

    def _noise(self, paths: np.ndarray) -> Arrays:
        """Each score's resamples on the additive scale, widened twice.

        A finite set of paths adds noise of its own, as a real sample of that many days would. And resamples of few
        blocks vary too little, by Bessel's factor.
        """
        blocks = self.resamples.shape[1]
        widening = np.sqrt((1 + self.train.size / paths.size) * blocks / (blocks - 1))
        return {name: to_additive(name, values) * widening for name, values in self.bootstrap.scores.items()}

    def _diversity(self, standardised: np.ndarray) -> tuple[float, np.ndarray]:
        """The median distance from a window to the nearest other, synthetic over real, and the noise of its log."""
        rng = np.random.default_rng(self.seed)
        disjoint = self.windows[:: self.window]
        count = min(DIVERSITY_WINDOWS, len(standardised), len(disjoint))
        synthetic = _neighbour_distances(standardised, count, rng)
        real = _neighbour_distances(disjoint, count, rng)
        medians = np.log(np.median(real[block_resamples(count, rng)], axis=(1, 2)))
        return np.median(synthetic) / np.median(real), medians - rng.permutation(medians)


def _prepare(paths: Any, train: Any, seed: int) -> tuple[np.ndarray, Reference]:
    train, _ = training_returns(train)
    paths = synthetic_windows(paths, train, seed)
    return paths, Reference(train, paths.shape[1], seed)


def _principal_axes(train: np.ndarray, window: int) -> np.ndarray:
    """The two leading principal axes [assets, 2] of whole-window returns; one, if they vary along no more."""
    covariance = np.atleast_2d(np.cov(window_sums(train.T[:, None], window)))
    variances, axes = np.linalg.eigh(covariance)
    varying = variances >= TINY * variances[-1]
    return axes[:, varying][:, -2:]


def _neighbour_distances(sample: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Among `count` random windows, kept in their order, the distance from each to the nearest other."""
    chosen = np.sort(rng.permutation(len(sample))[:count])
    points = sample[chosen].reshape(count, -1)
    _itself, nearest = two_nearest(points, points)
    return nearest + TINY


def _stacked(records: list[dict[str, Any]]) -> Arrays:
    return {name: np.array([record[name] for record in records]) for name in records[0]}


def _curves(facts: Facts) -> Arrays:
    """The facts that are drawn as curves, averaged over assets."""
    curves = {"tails": facts.tails}
    if facts.dynamics:
        curves |= {"acf": facts.dynamics.acf, "abs_acf": facts.dynamics.abs_acf, "leverage": facts.dynamics.leverage}
    return {name: curve.mean(0) for name, curve in curves.items()}


def _figure_details(side: str, facts: Facts, book: np.ndarray) -> Arrays:
    """What the figures show of one side. `book` holds the equal-weight book's returns [windows, days]."""
    details = _curves(facts)
    details["correlation"] = facts.correlation.astype(np.float32)
    details["fan"] = np.quantile(book.cumsum(1), FAN_LEVELS, axis=0)
    return {f"{side}_{name}": array for name, array in details.items()}
