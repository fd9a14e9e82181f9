"""What a new download lacks of the one before. A file that was cut short reads like any other, and lowers the risk."""

import numpy as np

from synth_models.data.returns import Returns
from synth_models.data.settings import DataSettings
from synth_models.wording import count, some

MAX_ROLL = 10  # days by which the start may move on further than the end does, as a vendor's rolling window may
MAX_MISSING = 6  # returns that may go from the middle: those around three prices that a vendor has withdrawn


def lost_history(new: Returns, previous: Returns, settings: DataSettings) -> list[str]:
    """A phrase for each way in which `new` holds less than `previous`. What `settings` leave out is no loss."""
    losses = []
    gone = [name for name in previous.symbols if settings.wants(name) and name not in new.symbols]
    if gone:
        losses.append(f"{some(gone)} {'has' if len(gone) == 1 else 'have'} no prices any more")

    # The period's first day has a price, but no return.
    after_first = previous.dates > np.datetime64(settings.period.first)
    up_to_last = previous.dates <= np.datetime64(settings.period.last)
    expected = previous.dates[after_first & up_to_last]
    if not len(expected):
        return losses

    start, end = new.dates[[0, -1]]
    lost = np.setdiff1d(expected, new.dates)
    early = lost[lost < start]
    between = lost[(lost > start) & (lost < end)]
    late = lost[lost > end]
    gained = np.count_nonzero(new.dates > expected[-1])
    if len(early) > gained + MAX_ROLL:
        losses.append(f"the returns start on {start}, not {expected[0]}, which loses {count(len(early), 'day')}")
    if len(between) > MAX_MISSING:
        losses.append(f"{len(between):,} returns from {between[0]} to {between[-1]} are gone")
    if len(late):
        losses.append(f"the returns end on {end}, not {expected[-1]}, which loses {count(len(late), 'day')}")
    return losses
