"""Tell a vendor's jitter, which should retrain nothing, from a revision of the returns.

Jitter is rounding in prices. It moves one return up and the next one down, so it does not add up. A revision does.
"""

import numpy as np

from synth_models.data.returns import Returns

# The most by which jitter moves a log return. Lower, re-adjustment retrains models; higher, it hides corrections.
MAX_JITTER = 1e-4  # vendors' re-adjustment moves each price by about 1e-5
JITTER_SHARE = 0.1  # of the asset's mean absolute deviation, which binds for bill funds and pegs
MIN_JITTER = 3e-7  # four prices in single precision
# Standard deviations by which changes may add up by chance. They do across dropped days, and where the recorded
# returns come from many downloads, since the rounding of a price then enters one return and not the next.
NOISE_DEVIATIONS = 4


def keep_previous(new: Returns, previous: Returns) -> Returns:
    """`new`, with the previous value of each return that has moved by no more than re-adjustment jitter.

    A corrected price changes only the returns that it touches; a drift renews all of its asset's. The comparison is
    with the value that was kept, so small changes cannot add up unseen.
    """
    _, new_rows, old_rows = np.intersect1d(new.dates, previous.dates, return_indices=True)
    _, new_assets, old_assets = np.intersect1d(new.symbols, previous.symbols, return_indices=True)
    if not len(new_rows):
        return new
    values = new.values.copy()
    for new_asset, old_asset in zip(new_assets, old_assets, strict=True):
        old = previous.values[old_rows, old_asset]
        kept = is_jitter(values[new_rows, new_asset], old)
        values[new_rows[kept], new_asset] = old[kept]
    return Returns(new.dates, new.symbols, values)


def is_jitter(new: np.ndarray, old: np.ndarray) -> np.ndarray:
    """Which of one asset's log returns [days] differ from their old values by jitter alone; none, if they drift."""
    mean_deviation = np.abs(old - old.mean()).mean()
    tolerance = np.clip(JITTER_SHARE * mean_deviation, MIN_JITTER, MAX_JITTER)
    changes = new - old
    small = np.abs(changes) <= tolerance
    if _drifts(changes[small], tolerance):
        return np.zeros_like(small)
    return small


def _drifts(changes: np.ndarray, tolerance: float) -> bool:
    """A scan statistic: whether the changes d [days] add up, either way, in any window of 2, 4, 8, ... or all days.

        sum(d) > tolerance + NOISE_DEVIATIONS * sqrt(2 * sum(min(d, 0)^2))

    The noise is measured on the changes of the other sign, so that a revision cannot raise its own threshold. It is
    at least that of an average window, since a short one may hold none of them by chance.
    """
    if np.abs(changes).sum() <= tolerance:
        return False
    widths = [min(2**power, len(changes)) for power in range(1, len(changes).bit_length() + 1)]
    for signed in (changes, -changes):
        sums = np.pad(signed, (1, 0)).cumsum()
        variances = np.pad(2 * np.minimum(signed, 0) ** 2, (1, 0)).cumsum()
        for width in widths:
            window_sums = sums[width:] - sums[:-width]
            window_variances = variances[width:] - variances[:-width]
            mean_variance = variances[-1] * width / len(changes)
            noise = np.sqrt(np.maximum(window_variances, mean_variance))
            if (window_sums > tolerance + NOISE_DEVIATIONS * noise).any():
                return True
    return False
