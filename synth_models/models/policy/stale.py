"""Stale prices, which often stand still, by rounding or for want of trades. Rows are [days, assets], zero if still.

A density cannot give one value a share of the days. So each such asset has a latent return, of which a band around zero
is observed as no move at all (the limited dependent variable model of Lesmond, Ogden and Trzcinka, 1999):

    observed = latent - clip(latent, -width, width)
"""

import numpy as np

LEAST_SHARE = 0.1  # of days without a move, for an asset to have a band. Fewer hardly distort a density
FLAT_SHARE = 1e-9  # stands in for a share of zero, where the law within the band tends to a uniform one


def band_widths(rows: np.ndarray) -> np.ndarray:
    """Half the band of each asset [assets]: the one that makes its latent returns about logistic. For most it is zero.

    A logistic law has a share p of its mass within c arctanh(p) of zero. The still share gives the band's edge, the
    median move lies at (1 + share) / 2, and the distance between the two gives c.

    What never falls, such as cash, has no band: its returns lie on one side of zero.
    """
    still = rows == 0
    share = still.mean(0)
    median_move = np.nanmedian(np.where(still, np.nan, np.abs(rows)), axis=0)
    edge = np.arctanh(share)
    median = np.arctanh((1 + share) / 2)
    no_band = (share < LEAST_SHARE) | (rows.min(0) >= 0)
    return np.where(no_band, 0, median_move * edge / (median - edge))


def latent_returns(rows: np.ndarray, widths: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Returns that would be observed as `rows`. A still day gets a place in the band that depends on its row number.

    The places are those of a logistic law with `shares` [assets] of its mass in the band.
    """
    uniform = np.random.default_rng(0).uniform(-1, 1, rows.shape)
    shares = np.maximum(shares, FLAT_SHARE)
    places = np.arctanh(uniform * shares) / np.arctanh(shares)
    return rows + widths * np.where(rows == 0, places, np.sign(rows))


def observed_returns(latent: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """The equation above, for `latent` [..., assets]."""
    return latent - latent.clip(-widths, widths)
