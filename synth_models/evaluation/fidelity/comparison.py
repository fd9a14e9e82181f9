"""How two samples differ in their stylised facts, each of which `facts.py` defines.

The end of a score's name gives its kind:

    error           mean |synthetic - real| over assets, pairs or lags; a `worst_` one is the greatest. Ideally 0
    gap             synthetic - real. Ideally 0
    ratio, spread   synthetic / real, as a geometric mean over assets. Ideally 1
"""

import numpy as np

from synth_models.evaluation.fidelity.facts import SHORT_LAGS, TINY, Dynamics, Facts


def compare(synthetic: Facts, real: Facts) -> dict[str, float]:
    """Every score that the facts allow: one day has no dynamics, and one asset no dependence."""
    scores = _distribution_scores(synthetic, real)
    scores["correlation_error"] = 0.0  # a headline score, so one asset has it too
    if synthetic.dynamics and real.dynamics:
        scores |= _dynamics_scores(synthetic.dynamics, real.dynamics)
    if len(real.mean) > 1:
        scores |= _dependence_scores(synthetic, real)
    return {name: float(score) for name, score in scores.items()}


def is_error(metric: str) -> bool:
    """Whether a score is an absolute difference, which noise can only raise."""
    return metric.endswith("error")


def is_ratio(metric: str) -> bool:
    """Whether a score is ideally 1, with noise that multiplies it."""
    return metric.endswith(("ratio", "spread"))


def _distribution_scores(synthetic: Facts, real: Facts) -> dict[str, float]:
    """Of single days, and of whole windows."""
    volatility = _ratio(synthetic.volatility, real.volatility)
    window_volatility = _ratio(synthetic.window_volatility, real.window_volatility)
    lower_es, upper_es = _ratio(synthetic.es, real.es)
    return {
        "pca_spread": _ratio(synthetic.principal_volatility, real.principal_volatility).min(),
        "window_spread": _geometric_mean(window_volatility),
        "volatility_ratio": _geometric_mean(volatility),
        "move_ratio": _geometric_mean(_ratio(synthetic.mean_deviation, real.mean_deviation)),
        "lowest_volatility_ratio": volatility.min(),
        "highest_volatility_ratio": volatility.max(),
        "mean_error": _error(synthetic.mean, real.mean),
        "marginal_error": _error(synthetic.percentiles, real.percentiles),  # the Wasserstein-1 distance
        "skew_error": _error(synthetic.skew, real.skew),
        "kurtosis_ratio": _geometric_mean(_ratio(synthetic.kurtosis, real.kurtosis)),
        "es_error": np.abs(lower_es - 1).mean(),  # relative to the real ES
        "es_ratio": _geometric_mean(lower_es),
        "upper_es_ratio": _geometric_mean(upper_es),
        "tail_shape_ratio": _geometric_mean(np.sqrt(lower_es * upper_es) / volatility),
        "multiday_tail_ratio": _geometric_mean(_ratio(synthetic.window_tails, real.window_tails)),
        "drawdown_ratio": synthetic.mean_drawdown / real.mean_drawdown,
        "deep_drawdown_ratio": synthetic.deep_drawdown / real.deep_drawdown,
        # Lo and MacKinlay's variance ratio, var(R) / (days var(r)), of one side over that of the other.
        "multiday_variance_ratio": _geometric_mean(window_volatility / volatility) ** 2,
    }


def _dynamics_scores(synthetic: Dynamics, real: Dynamics) -> dict[str, float]:
    short = np.s_[:, :SHORT_LAGS]
    scores = {
        "acf_error": np.abs(synthetic.acf - real.acf)[short].mean(),
        "abs_acf_error": np.abs(synthetic.abs_acf - real.abs_acf)[short].mean(),
        "leverage_error": np.abs(synthetic.leverage - real.leverage)[short].mean(),
        "worst_lag_error": np.abs(synthetic.robust_acf - real.robust_acf).mean(0).max(),
        "lead_lag_error": np.abs(synthetic.lead_lag - real.lead_lag).max(),
        "regime_spread": _ratio(synthetic.log_volatility_spread, real.log_volatility_spread)[0],
        "clustering_gap": synthetic.clustering - real.clustering,
        "decay_gap": synthetic.decay - real.decay,
    }
    if synthetic.stress_correlation is not None and real.stress_correlation is not None:
        scores["stress_correlation_gap"] = synthetic.stress_correlation - real.stress_correlation
    return scores


def _dependence_scores(synthetic: Facts, real: Facts) -> dict[str, float]:
    pairs = np.triu_indices(len(real.mean), 1)
    robust_errors = np.abs(synthetic.robust_correlation - real.robust_correlation)[pairs]
    return {
        "correlation_error": _error(synthetic.correlation[pairs], real.correlation[pairs]),
        "robust_correlation_error": robust_errors.mean(),
        "worst_pair_error": robust_errors.max(),
        "volatility_correlation_error": _error(
            synthetic.volatility_correlation[pairs], real.volatility_correlation[pairs]
        ),
        "tail_dependence_error": _error(synthetic.lower_dependence[pairs], real.lower_dependence[pairs]),
        "upper_tail_dependence_error": _error(synthetic.upper_dependence[pairs], real.upper_dependence[pairs]),
    }


def _error(synthetic: np.ndarray, real: np.ndarray) -> float:
    return np.abs(synthetic - real).mean()


def _ratio(synthetic: np.ndarray, real: np.ndarray) -> np.ndarray:
    return synthetic.clip(TINY) / real.clip(TINY)


def _geometric_mean(ratios: np.ndarray) -> float:
    return np.exp(np.log(ratios).mean())
