"""TimeGCI's Algorithm 1: an energy learns by contrast with the policy's rollouts, and rewards the next ones."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss, pad, softplus

from synth_models.data.sequences import Sequences
from synth_models.files import Arrays, nest
from synth_models.kernels import Adam, reproducible
from synth_models.models.base import Generator
from synth_models.models.monitor import Monitor
from synth_models.models.policy.actor import BETAS, Actor, climb, numpy_rng, seeded
from synth_models.models.policy.base import flat
from synth_models.models.timegci.energy import Correction, Energy, Transitions
from synth_models.models.training import Trainer, state_of

BATCH_CELLS = 4_608  # days x assets x paths
ROUND = 8  # batches that are rolled out together, which costs little more than one
BUFFER = 32  # batches of rollouts that are kept for replay
POLYAK = 0.05  # the share of the critic that its target takes on at each step


@reproducible()
def fit_imitation(kind: Callable[..., Actor], model: Generator, data: Sequences, monitor: Monitor) -> Arrays:
    """Train any kind of actor by likelihood, then by contrastive imitation."""
    cfg, rng = model.settings, seeded(model)
    actor = kind(data, cfg, rng)
    # The rest draws from a stream of its own, so that the likelihood phase ends on the control's very weights.
    run = Imitation(actor, cfg, torch.Generator(rng.device).manual_seed(model.seed ^ 0x5EED))
    adam = Adam(actor, lr=cfg.learning_rate, betas=BETAS)
    phases = {"likelihood": cfg.steps, "energy": cfg.warmup_steps, "critic": cfg.warmup_steps, "joint": cfg.joint_steps}
    trainer = Trainer(monitor, phases, run=run, adam=adam, rng=rng, draws=run.rng, **run.adams)

    climb(actor, adam, trainer, rng)
    for step in trainer.steps("energy"):
        if step == 0:
            run.reference.load_state_dict(actor.state_dict())
        trainer.log(**run.contrast(*run.explore()))
    for _ in trainer.steps("critic"):
        trainer.log(**run.reinforce(improve=False))
    for step in trainer.steps("joint"):
        run.adams["for_actor"].lr = cfg.policy_rate * min(1, 2 - 2 * step / cfg.joint_steps)
        trainer.log(**run.contrast(*run.explore()), **run.reinforce(improve=True))
    return (
        nest("policy", actor.arrays())
        | nest("reference", run.reference.arrays())
        | nest("energy", state_of(run.energy))
    )


class Imitation(nn.Module):
    """The networks, the replay buffer and the three updates. Paths are [horizon, assets, paths]."""

    def __init__(self, actor: Actor, cfg: Any, rng: torch.Generator) -> None:
        super().__init__()
        self.actor, self.reference, self.kappa, self.rng = actor, deepcopy(actor), cfg.kappa, rng
        self.energy, self.critic = Energy(cfg.hidden, rng), Correction(cfg.hidden, rng)
        self.target = deepcopy(self.critic).requires_grad_(False)
        self.adams = {
            "for_energy": Adam(self.energy, lr=cfg.energy_rate, betas=BETAS),
            "for_critic": Adam(self.critic, lr=cfg.energy_rate * 3, betas=BETAS),
            "for_actor": Adam(actor, betas=BETAS),
        }
        self.horizon, assets = actor.window, actor.rows.shape[1]
        self.batch = max(4, BATCH_CELLS // (self.horizon * assets))
        self.origins = nn.Buffer(torch.zeros(BUFFER * self.batch, dtype=torch.long, device=rng.device))
        self.rollouts = nn.Buffer(actor.rows.new_zeros(self.horizon, assets, len(self.origins)))
        self.explored = nn.Buffer(torch.tensor(0))

    def explore(self) -> tuple[Tensor, Tensor]:
        """Origins and rollouts from them that the energy has not met. New ones replace the buffer's oldest."""
        actor, count = self.actor, ROUND * self.batch
        rounds, turn = divmod(int(self.explored), ROUND)
        newest = slice(first := rounds * count % len(self.origins), first + count)
        if turn == 0:
            origins = self.origins[newest] = actor.origins(count, self.horizon, self.rng, actor.context)
            days = actor.view(actor.arrays()).rollout(actor.states(origins), count, self.horizon, numpy_rng(self.rng))
            self.rollouts[..., newest] = actor.tensor(days)
        self.explored.add_(1)
        return self.origins[newest][turn::ROUND], self.rollouts[..., newest][..., turn::ROUND]

    def contrast(self, origins: Tensor, fake: Tensor) -> dict[str, Tensor]:
        """Update the energy through the structured classifier, sigmoid(F - log Z - log p_policy)."""
        days, origins = torch.cat([self.actor.windows(origins, self.horizon), fake], -1), origins.repeat(2)
        with torch.no_grad():
            paths = Transitions.of(self.reference.laws(origins, days), flat(days), self.horizon)
            log_policy = self.actor.laws(origins, days).log_prob(flat(days)).view(self.horizon, -1).sum(0)
        quality = self.energy(paths).sum(0)
        real_odds, fake_odds = (quality - self.energy.log_z - log_policy).chunk(2)
        loss = (softplus(-real_odds) + softplus(fake_odds)).mean() / 2
        # Without a prior, the energy learns the few real windows by heart.
        prior = sum(weights.square().sum() for weights in self.energy.correction.parameters()) / len(self.actor.rows)
        self.adams["for_energy"].minimize(loss + prior)
        return {"classifier": loss, "quality_difference": torch.sub(*quality.chunk(2)).mean()}

    def reinforce(self, *, improve: bool) -> dict[str, Tensor]:
        """Soft actor-critic on replayed rollouts, with f as the reward: update the critic, and if asked the policy."""
        filled = min(int(self.explored), BUFFER) * self.batch
        chosen = torch.randint(filled, (self.batch,), generator=self.rng, device=self.rng.device)
        origins, days = self.origins[chosen], self.rollouts[..., chosen]
        with torch.no_grad():
            reference = self.reference.laws(origins, days)
            taken = Transitions.of(reference, flat(days), self.horizon)
        with torch.set_grad_enabled(improve):
            law = self.actor.laws(origins, days)
            x = law.sample(self.horizon * self.batch, self.rng)
            # The gradient reaches the policy through x alone. The part left out has mean zero, and is all noise.
            tried, entropy = (
                Transitions.of(reference, x, self.horizon),
                -law.detach().log_prob(x).view(self.horizon, -1),
            )

        with torch.no_grad():
            values = self.target(self.target.recall(taken), tried) + entropy
            wanted = self.energy(taken) + pad(values[1:], (0, 0, 0, 1))  # nothing follows the last day
        recalled = self.critic.recall(taken)
        losses = {"critic": mse_loss(self.critic(recalled, taken), wanted)}
        if improve:
            nll, rest = self.actor.loss(self.rng)
            losses |= {"actor": -(self.critic(recalled.detach(), tried) + entropy).mean(), "nll": nll / days.shape[1]}
            self.adams["for_actor"].minimize(losses["actor"] + self.kappa * (nll + rest))
        self.adams["for_critic"].minimize(losses["critic"])
        for slow, fast in zip(self.target.parameters(), self.critic.parameters(), strict=True):
            slow.lerp_(fast.detach(), POLYAK)
        return losses
