"""The order in which examples are met."""

import torch
from torch import Tensor


class Batches:
    """Endless batches of indices, as a shuffling `DataLoader` gives them: an epoch may end on a short batch.

    A last batch of one is left out, since it has no variance.

    Args:
        count: Examples in all.
        size: Examples in a batch.
        rng: Shuffles each epoch. The indices are on its device.

    >>> batches = Batches(10, 4, torch.Generator())
    >>> [len(next(batches)) for _ in range(4)], batches.per_epoch
    ([4, 4, 2, 4], 3)
    """

    def __init__(self, count: int, size: int, rng: torch.Generator) -> None:
        self.count = count
        self.size = size
        self.rng = rng
        whole, rest = divmod(count, size)
        self.per_epoch = max(1, whole + 1 if rest > 1 else whole)
        self.order = torch.arange(count, device=rng.device)
        self.taken = 0

    def __next__(self) -> Tensor:
        start = (self.taken % self.per_epoch) * self.size
        if start == 0:
            self.order = torch.randperm(self.count, generator=self.rng, device=self.rng.device)
        self.taken += 1
        return self.order[start : start + self.size]

    def state_dict(self) -> dict[str, Tensor]:
        """The place in the epoch, for a checkpoint. The state of `rng` is its owner's to save."""
        return {"order": self.order, "taken": torch.tensor(self.taken)}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        """Resume from a `state_dict`."""
        self.order = state["order"].to(self.rng.device)
        self.taken = int(state["taken"])
