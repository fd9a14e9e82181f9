"""The part of a day's return that the past plainly foretells. For most assets there is none, and these give zeros.

Rows are standard returns [days, assets]. Regressions weigh days by their precision, and an effect is kept only if it
is `EVIDENCE` robust standard errors from zero.
"""

import numpy as np

EVIDENCE = 5.5
HALF_LIVES = (1, 3, 8, 21, 63, 250)
LEADERS = 3


def averages(rows: np.ndarray, half_life: float, start: np.ndarray | float) -> np.ndarray:
    """For each day, the moving average of the days before it."""
    from scipy.signal import lfilter

    keep = 0.5 ** (1 / half_life)
    return lfilter([0, 1 - keep], [1, -keep], rows - start, axis=0) + start


def recent_size(rows: np.ndarray) -> np.ndarray:
    """For each day, the mean absolute value of the last month or so."""
    usual = np.abs(rows).mean(0)
    return averages(np.abs(rows), 21, usual) + 0.02 * usual


def drifts(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A mean that wanders, such as a bill fund's, whose return is the interest rate.

    Gives each asset's coefficient on its moving average, that average's half-life, and the rows that are left.
    """
    assets, weight = rows.shape[1], recent_size(rows) ** -2
    best, pull, life, left = np.full(assets, EVIDENCE), np.zeros(assets), np.ones(assets), rows
    for half_life in HALF_LIVES:
        past = averages(rows, half_life, 0)
        score = (weight * past * rows).sum(0)
        slope = (score / (weight * past**2).sum(0)).clip(0, 0.999)
        evidence = score / np.sqrt((((rows - slope * past) * weight * past) ** 2).sum(0) + 1e-12)
        won = evidence > best
        best, pull, life = np.where(won, evidence, best), np.where(won, slope, pull), np.where(won, half_life, life)
        left = np.where(won, rows - slope * past, left)
    return pull, life, left


def leads(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Yesterday's echo: of a market that closes later, or of an asset's own bounce between bid and ask.

    Gives a sparse matrix [followers, leaders], chosen one leader at a time, and the surprises that are left.
    """
    assets, weight = rows.shape[1], recent_size(rows) ** -2
    last, lead, left = np.vstack([np.zeros(assets), rows[:-1]]), np.zeros((assets, assets)), rows.astype(float)
    for _ in range(LEADERS):
        evidence = np.abs((weight * left).T @ last) / np.sqrt(((weight * left) ** 2).T @ last**2 + 1e-12)
        for follower in np.flatnonzero(evidence.max(1) > EVIDENCE):
            leaders, root = (
                np.union1d(lead[follower].nonzero(), evidence[follower].argmax()),
                weight[:, follower] ** 0.5,
            )
            lead[follower, leaders] = np.linalg.lstsq(last[:, leaders] * root[:, None], rows[:, follower] * root)[0]
            left[:, follower] = rows[:, follower] - last[:, leaders] @ lead[follower, leaders]
    lead /= max(1, np.abs(np.linalg.eigvals(lead)).max() / 0.9)  # an echo must die away
    return lead, rows - last @ lead.T
