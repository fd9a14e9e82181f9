"""The callback through which a fit reports losses and checkpoints."""

from collections.abc import Mapping

from synth_models.files import Arrays


class Monitor:
    """By default it ignores losses and asks for no checkpoints. Override what you need."""

    def progress(self, done: int, total: int, losses: Mapping[str, float]) -> None:
        """Called as the fit advances, with the steps `done` of its `total`, and losses named `phase/loss`."""

    def wants_checkpoint(self) -> bool:
        """Whether `checkpoint` should be called now. Asked after every step."""
        return False

    def checkpoint(self, state: Arrays) -> None:
        """Keep all that the fit needs to go on: networks, optimisers, buffers and random state."""

    def resume(self) -> Arrays | None:
        """The checkpoint to go on from, if any."""
        return None
