"""Windows of consecutive days."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def windows(rows: np.ndarray, length: int, stride: int = 1) -> np.ndarray:
    """Sliding windows of `length` days over `rows` [days, assets], each `stride` days after the one before.

    The result [windows, length, assets] is a read-only view, which takes no memory of its own.
    """
    return sliding_window_view(rows, length, axis=0)[::stride].swapaxes(1, 2)


@dataclass(frozen=True, eq=False)
class Sequences:
    """What a generator trains on: scaled rows, and the windows over them.

    With `stride` equal to `window`, the rows are separate series laid end to end.
    """

    rows: np.ndarray  # [days, assets]
    window: int  # days in each
    stride: int = 1  # days from the start of one to that of the next

    @property
    def windows(self) -> np.ndarray:
        """A read-only view [windows, window, assets] of the rows."""
        return windows(self.rows, self.window, self.stride)
