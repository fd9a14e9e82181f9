"""Fast recurrent networks behind one torch interface."""

from synth_models.kernels.adam import Adam
from synth_models.kernels.batches import Batches
from synth_models.kernels.stack import Stack
from synth_models.kernels.workspace import reproducible, use_threads

__all__ = ["Adam", "Batches", "Stack", "reproducible", "use_threads"]
