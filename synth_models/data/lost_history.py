"""What a new download lacks of the one before. A file that was cut short reads like any other, and lowers the risk."""

import numpy as np

from synth_models.data.returns import Returns
from synth_models.data.revisions import MAX_JITTER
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
    losses += _filled_forward(new, previous)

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


def _filled_forward(new: Returns, previous: Returns) -> list[str]:
    """Symbols whose price stands still on days when it moved before, as when a gap is filled with the last price."""
    shared = [name for name in new.symbols if name in previous.symbols]
    days, new_rows, previous_rows = np.intersect1d(new.dates, previous.dates, return_indices=True)
    still = new.select(shared).values[new_rows] == 0
    moved = np.abs(previous.select(shared).values[previous_rows]) > MAX_JITTER
    found = [
        f"{name} on {lost.sum():,} days from {days[lost][0]}"
        for name, lost in zip(shared, (still & moved).T, strict=True)
        if lost.sum() > MAX_MISSING
    ]
    return [f"prices that moved now stand still: {some(found)}"] if found else []
