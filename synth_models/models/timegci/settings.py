"""The settings of `tforcing` and `timegci`."""

from dataclasses import dataclass

from synth_models.models.settings import Settings, bounded


@dataclass(frozen=True, kw_only=True)
class TForcingSettings(Settings):
    steps: int = bounded(1000, 1, 1_000_000)
    """Of the likelihood phase."""
    hidden: int = bounded(16, 1, 256)
    """Units in each GRU."""
    learning_rate: float = bounded(0.01, 1e-8, 1)
    """Adam's at the start of the likelihood steps. It falls to zero."""


@dataclass(frozen=True, kw_only=True)
class TimeGCISettings(TForcingSettings):
    warmup_steps: int = bounded(150, 1, 1_000_000)
    """Steps in which the energy learns alone, and then as many for the critic."""
    joint_steps: int = bounded(1000, 1, 1_000_000)
    """Steps in which energy, critic and policy all learn."""
    policy_rate: float = bounded(1e-3, 1e-8, 1)
    """The policy's learning rate at the start of the joint steps. It falls to zero."""
    energy_rate: float = bounded(2e-3, 1e-8, 1)
    """The learning rate of the energy. The critic's is three times that."""
    kappa: float = bounded(0.3, 0, 1_000)
    """The weight of the real days' likelihood in the policy's loss."""
