"""The coverage gate, on holdouts whose breaches are put where each test wants them."""

import re

import numpy as np
import pytest
from scipy import stats

import synth_models as sm
from benchmarks.generators import read_returns
from benchmarks.scorecard import Trial
from synth_models.data.split import split
from synth_models.evaluation import scorecard

DAYS = 1175
STANDARDS = ["conditional", "unconditional"]
RATES = "breaches|outside"
BOOK = "breaches_99_1d_long_only"


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(0, 0.01, shape)


def holdout_with(breaches, days=DAYS):
    """One asset that breaches the 99% VaR of `normal` on its first days alone, and is otherwise calibrated."""
    rest = stats.norm.ppf(np.linspace(0.012, 0.999, days - breaches), 0, 0.01)
    return np.r_[np.full(breaches, -0.04), np.random.default_rng(0).permutation(rest)][:, None]


def scattered(holdout):
    return np.random.default_rng(1).permutation(holdout)


def constant_forecast(origins, paths, horizon):
    draws = normal(paths, horizon, 1)
    return (draws for _ in origins)


@pytest.mark.parametrize(
    "asked", [{}, {"standard": "conditional"}, {"forecast": constant_forecast}], ids=["paths", "asked", "forecast"]
)
def test_a_hundred_breaches_fail_whether_in_a_row_or_scattered(returns, asked):
    in_a_row, apart = (
        scorecard.risk(normal(500, 24, 1), returns[:, :1], holdout, **asked)
        for holdout in (holdout_with(100), scattered(holdout_with(100)))
    )
    standard = "conditional" if asked else "unconditional"
    assert set(faults(apart)) <= set(faults(in_a_row))
    assert in_a_row.standard == standard
    assert apart.reasons["coverage"].startswith(f"by the {standard} standard, the 99% VaR")
    assert "breached on 8.51% of days" in apart.reasons["coverage"]


@pytest.mark.parametrize(("breaches", "passed"), [(26, True), (27, False)])
def test_the_conditional_limit_is_where_the_basel_red_zone_starts(returns, breaches, passed):
    assert (stats.binom.sf(breaches - 1, DAYS, 0.01) > 1e-4) == passed
    card = scorecard.risk(normal(500, 24, 1), returns[:, :1], holdout_with(breaches), standard="conditional")
    assert card.metrics[BOOK] == breaches / DAYS
    assert (card.metrics[BOOK] <= card.limits[BOOK][1]) == passed


def test_no_breach_at_all_fails_against_a_limit_that_can_be_read(returns):
    card = scorecard.risk(normal(500, 24, 1), returns[:, :1], holdout_with(0, days=918), standard="conditional")
    assert "breached on 0.00% of days (limit 0.05%)" in card.reasons["coverage"]


@pytest.mark.parametrize("standard", STANDARDS)
def test_no_arrangement_of_the_same_breaches_turns_a_fail_into_a_pass(returns, standard):
    rng, paths, verdicts = np.random.default_rng(0), normal(200, 5, 3), set()
    for scale in (0.6, 1, 1.3, 1.5, 2):
        holdout = rng.normal(0, 0.01 * scale, (250, 3))
        card = scorecard.risk(paths, returns, holdout, standard=standard)
        verdicts.add(card.gates["coverage"])

        worst_days_first = holdout[holdout.mean(1).argsort()]
        for days in worst_days_first, rng.permutation(holdout):
            other = scorecard.risk(paths, returns, days, standard=standard)
            assert (other.limits, other.bands) == (card.limits, card.bands)
            assert faults(other, RATES) == faults(card, RATES)

        # Bunching keeps each asset's breaches, and changes those of the books.
        bunched = np.sort(holdout, axis=0)
        for days in bunched, rng.permutation(bunched):
            other = scorecard.risk(paths, returns, days, standard=standard)
            assert (other.limits, other.bands) == (card.limits, card.bands)
            assert faults(other, "assets") == faults(card, "assets")
    assert verdicts == {True, False}


def faults(card, pattern=""):
    limits = {name: limits for name, limits in card.limits.items() if re.search(pattern, name)}
    return [name for name, (low, high) in limits.items() if not low <= card.metrics[name] <= high]


@pytest.mark.parametrize(("breaches", "passed"), [(9, True), (10, False)])
def test_the_right_count_of_breaches_fails_the_conditional_standard_if_they_come_together(returns, breaches, passed):
    def gate(holdout, standard):
        return scorecard.risk(normal(2000, 24, 1), returns[:, :1], holdout, standard=standard).gates["coverage"]

    holdout = holdout_with(breaches)
    holdout[breaches:] = holdout[breaches:].clip(max=0.02)  # one asset's long-short book is short
    holdout[100::100] = 0.04
    assert gate(holdout, "conditional") == passed
    assert gate(holdout, "unconditional") and gate(scattered(holdout), "conditional")


def test_the_true_law_of_a_stock_that_is_nearly_always_still_passes():
    def thin(*shape):
        return normal(*shape) * (np.random.default_rng(shape).random(shape) < 0.1)

    card = scorecard.risk(thin(2000, 24, 1), thin(2000, 1), thin(DAYS, 1), standard="conditional")
    assert card.gates["coverage"] and card.metrics["outside_80_1d_assets"] == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("standard", STANDARDS)
def test_a_model_cannot_buy_wider_limits_with_its_own_dependence(returns, standard):
    honest = normal(200, 5, 3)
    lockstep = np.sort(honest.reshape(-1, 3), axis=0).reshape(honest.shape)
    one, other = (scorecard.risk(paths, returns, normal(250, 3), standard=standard) for paths in (honest, lockstep))
    assert one.limits == other.limits


def test_few_paths_and_clustered_training_days_widen_only_the_unconditional_limits(returns):
    def limit(paths, train, standard):
        return scorecard.risk(normal(paths, 5, 3), train, normal(250, 3), standard=standard).limits[BOOK][1]

    cases = [(2000, scattered(returns)), (2000, returns), (20, returns)]
    assert len({limit(*case, "conditional") for case in cases}) == 1
    calm, clustered, few = (limit(*case, "unconditional") for case in cases)
    assert calm < clustered < few


def test_twins_count_as_one_asset_and_strangers_as_many():
    def band(train):
        card = scorecard.risk(normal(200, 5, 4), train, normal(250, 4), standard="conditional")
        return card.bands["outside_80_1d_assets"]

    for train, days in (normal(2000, 1).repeat(4, 1), 250), (normal(2000, 4), 1000):
        assert band(train) == pytest.approx(stats.binom.ppf([0.025, 0.975], days, 0.2) / days, abs=0.004)


def test_gaussian_fails_on_the_demo():
    train, holdout = (period.values for period in split(read_returns()))
    card = scorecard.risk(sm.create("gaussian").fit(train).sample(4096), train, holdout, standard="conditional")
    assert "the 99% VaR of single assets is breached" in card.reasons["coverage"]


def test_the_true_forecast_passes_where_half_of_it_fails():
    trial = Trial("nearly integrated", seed=2, paths=8)
    data = trial.paths, trial.train, trial.holdout[:150]

    def halved(*request):
        return (draws / 2 for draws in trial.forecast(*request))

    assert scorecard.risk(*data, forecast=trial.forecast).gates["coverage"]
    assert not scorecard.risk(*data, forecast=halved).gates["coverage"]
