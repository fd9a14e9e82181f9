"""Between a model's scaled rows and the standard units in which its policy computes.

In standard units each asset's latent returns (see stale.py) have mean 0 and variance 1 over the training period.
"""

from typing import NamedTuple

import numpy as np

from synth_models.models.policy.halts import fill_halts, find_halts, usual_runs
from synth_models.models.policy.stale import band_widths, latent_returns, observed_returns


class Standardiser(NamedTuple):
    """Each field is [assets], and is stored among the weights."""

    zero: np.ndarray
    """A return of zero, scaled."""
    bands: np.ndarray
    """Half the width of the band in which a latent return is observed as zero."""
    still_share: np.ndarray
    """The share of days without a move, halts aside."""
    usual_run: np.ndarray
    """The longest run of still days that is no halt."""
    centre: np.ndarray
    """The mean of the scaled latent returns."""
    unit: np.ndarray
    """Their standard deviation."""

    def halts(self, scaled: np.ndarray) -> np.ndarray:
        """Whether each asset is halted on each day of scaled rows [days, assets]."""
        return find_halts(scaled - self.zero, self.usual_run)

    def transform(self, scaled: np.ndarray) -> np.ndarray:
        """Scaled returns [..., assets] in standard units."""
        latent = latent_returns(scaled - self.zero, self.bands, self.still_share) + self.zero
        return self.standardise(latent)

    def standardise(self, latent: np.ndarray) -> np.ndarray:
        """Scaled latent returns [..., assets] in standard units."""
        return ((latent - self.centre) / self.unit).astype(np.float32)

    def inverse(self, standard: np.ndarray) -> np.ndarray:
        """Scaled returns from `standard` [..., assets], which is overwritten to spare a copy of many paths."""
        latent = standard
        latent *= self.unit
        latent += self.centre
        if not self.bands.any():
            return latent
        return observed_returns(latent - self.zero, self.bands) + self.zero


def fit_standardiser(scaled: np.ndarray, zero: np.ndarray) -> tuple[Standardiser, np.ndarray]:
    """The standardiser of scaled training rows [days, assets], and those rows in its units, with halts filled."""
    moves = scaled - zero
    usual_run = usual_runs(moves)
    moves = fill_halts(moves, find_halts(moves, usual_run))
    bands = band_widths(moves)
    still_share = (moves == 0).mean(0)
    latent = latent_returns(moves, bands, still_share) + zero
    standardiser = Standardiser(zero, bands, still_share, usual_run, centre=latent.mean(0), unit=latent.std(0))
    return standardiser, standardiser.standardise(latent)
