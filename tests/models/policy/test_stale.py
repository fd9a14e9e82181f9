import numpy as np

from synth_models.models.policy.stale import band_widths, latent_returns, observed_returns


def test_latent_returns_are_observed_as_the_real_ones_and_depend_on_no_later_row(returns):
    rows = returns.copy()
    rows[np.random.default_rng(1).random(len(rows)) < 0.4, 1] = 0
    bands, shares = band_widths(rows), (rows == 0).mean(0)
    latent = latent_returns(rows, bands, shares)
    assert latent.all()
    np.testing.assert_allclose(observed_returns(latent, bands), rows, atol=1e-15)
    np.testing.assert_array_equal(latent_returns(rows[:500], bands, shares), latent[:500])
