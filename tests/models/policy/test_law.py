"""The law of one day: its draws, its density and its conditional draws must be one and the same law."""

import numpy as np
import pytest
import torch

from synth_models.models.policy.innovations import Innovations, initial_innovations
from synth_models.models.policy.law import Law


def make_law(convert=np.asarray, market=(0.6, -0.3)):
    """Two assets with skewed margins, a skewed market and a correlation that is not the usual one."""
    fixed, trained = initial_innovations(
        np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 500)
    )
    weights = fixed | trained | {"market_tails": np.array(market)[:, None]}
    mean, volatility, coupling = np.array([[[0.1], [-0.2]], [[1.0], [2.0]], [[0.3], [-0.1]]])
    tails = np.array([[[0.8], [0.0]], [[-0.2], [0.5]]])
    innovations = Innovations({name: convert(array) for name, array in weights.items()})
    return Law(convert(mean), convert(volatility), convert(coupling), convert(tails), innovations)


@pytest.fixture(scope="module")
def draws():
    return make_law().sample(1_000_000, np.random.default_rng(0))


def test_the_density_has_mass_one_and_is_that_of_the_draws(draws):
    edges = np.sinh(np.linspace(-5, 5, 601))
    centres, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    grid = np.stack(np.meshgrid(centres, centres, indexing="ij")).reshape(2, -1)
    mass = np.exp(make_law().log_prob(grid)).reshape(600, 600) * np.outer(widths, widths)
    assert mass.sum() == pytest.approx(1, abs=1e-3)
    shares = np.histogram2d(*draws, [edges[::30]] * 2)[0] / draws.shape[1]
    np.testing.assert_allclose(shares, mass.reshape(20, 30, 20, 30).sum((1, 3)), rtol=0.03, atol=1e-4)


def test_with_an_unskewed_market_draws_have_the_stated_mean_volatility_and_covariance():
    law, book = make_law(market=(0.0, 0.0)), np.array([[0.7], [0.3]])
    draws = law.sample(1_000_000, np.random.default_rng(0))
    np.testing.assert_allclose(draws.mean(1), [0.1, -0.2], atol=0.01)
    np.testing.assert_allclose(draws.std(1), [1, 2], rtol=0.01)
    np.testing.assert_allclose(law.covariance(book), np.cov(draws) @ book, rtol=0.015)


@pytest.mark.parametrize("known", [-3.0, 0.5])
def test_conditional_draws_are_the_draws_that_meet_the_condition(draws, known):
    kept = draws[1, np.abs(draws[0] - known) < 0.15]
    given = make_law().sample_given({0: known}, 50_000, np.random.default_rng(1))
    np.testing.assert_allclose(given[0], known)
    levels = [0.1, 0.5, 0.9]
    np.testing.assert_allclose(np.quantile(given[1], levels), np.quantile(kept, levels), atol=0.25)


def test_torch_and_numpy_give_the_same_law(draws):
    twin = make_law(torch.tensor)
    np.testing.assert_allclose(twin.log_prob(torch.tensor(draws[:, :100])), make_law().log_prob(draws[:, :100]))
    other, levels = twin.sample(200_000, torch.Generator().manual_seed(0)), [0.01, 0.5, 0.99]
    np.testing.assert_allclose(np.quantile(other, levels, axis=1), np.quantile(draws, levels, axis=1), 0.04, 0.02)
