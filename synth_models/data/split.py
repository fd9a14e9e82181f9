"""The cut in time between the rows that a model sees and the rows that judge it."""

from datetime import date

import numpy as np

from synth_models.data.returns import Returns
from synth_models.errors import SynthError

MIN_DAYS = 60  # on either side: about a quarter, below which neither a fit nor a score means much


def split(returns: Returns, holdout: float = 0.2, train_end: date | None = None) -> tuple[Returns, Returns]:
    """The training rows, and the holdout rows that follow them.

    Args:
        returns: All rows.
        holdout: The least share of the rows to hold out, between 0 and 1. The cut moves back to a month's end, since
            one that moved with each new day would retrain every model daily.
        train_end: The last day of training, in place of `holdout`.
    """
    if train_end:
        holdout_start = np.datetime64(train_end) + 1
    else:
        latest_start = returns.dates[int(len(returns) * (1 - holdout))]
        holdout_start = latest_start.astype("datetime64[M]").astype("datetime64[D]")
    cut = int(np.searchsorted(returns.dates, holdout_start))
    if min(cut, len(returns) - cut) < MIN_DAYS:
        raise SynthError(
            f"too few rows: training up to {holdout_start - 1} leaves {cut} training and {len(returns) - cut} holdout "
            f"returns, and each needs at least {MIN_DAYS}"
        )
    return returns[:cut], returns[cut:]
