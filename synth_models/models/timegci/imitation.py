"""TimeGCI's Algorithm 1: an energy learns by contrast with the policy's rollouts, and rewards the next ones."""

from copy import deepcopy
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss, pad, softplus

from synth_models.data.sequences import Sequences
from synth_models.files import Arrays, nest
from synth_models.kernels import Adam, reproducible
from synth_models.models.base import Generator
from synth_models.models.monitor import Monitor
from synth_models.models.policy.arrays import flatten_days
from synth_models.models.policy.fit import BETAS, maximize_likelihood, numpy_rng, training_rng
from synth_models.models.timegci.energy import Energy, TransitionNetwork, Transitions
from synth_models.models.timegci.fit import TrainableRecurrent
from synth_models.models.timegci.policy import RecurrentPolicy
from synth_models.models.timegci.settings import TimeGCISettings
from synth_models.models.training import Trainer, state_of

BATCH_CELLS = 4_608  # days x assets x paths. More give steadier gradients, and a slower fit
LEAST_BATCH = 4  # paths, however wide the panel
ROLLOUT_BATCHES = 8  # that are rolled out together, which costs little more than one. More would be staler when used
BUFFER_BATCHES = 32  # of rollouts that are kept for replay
POLYAK = 0.05  # the share of the critic that its target takes on at each step. Less is steadier, and slower
CRITIC_SPEED = 3  # its learning rate over the energy's, so that it keeps up with the reward
SEED_MASK = 0x5EED  # any number but zero: it turns the fit's seed into that of imitation's own random stream


@reproducible()
def fit_imitation(model: Generator, data: Sequences, monitor: Monitor) -> Arrays:
    """Train the recurrent policy by likelihood, then by contrastive imitation, with the settings of `model`."""
    settings: TimeGCISettings = model.settings
    rng = training_rng(model)
    actor = TrainableRecurrent(data, settings, rng)
    adam = Adam(actor, lr=settings.learning_rate, betas=BETAS)
    # Imitation draws from a stream of its own, so that the likelihood phase ends on the control's very weights.
    imitation = Imitation(actor, settings, torch.Generator(rng.device).manual_seed(model.seed ^ SEED_MASK))
    phases = {
        "likelihood": settings.steps,
        "energy": settings.warmup_steps,
        "critic": settings.warmup_steps,
        "joint": settings.joint_steps,
    }
    trainer = Trainer(
        monitor,
        phases,
        run=imitation,
        adam=adam,
        rng=rng,
        draws=imitation.rng,
        for_energy=imitation.energy_adam,
        for_critic=imitation.critic_adam,
        for_actor=imitation.actor_adam,
    )

    maximize_likelihood(actor, adam, trainer, rng)
    for step in trainer.steps("energy"):
        if step == 0:
            imitation.reference.load_state_dict(actor.state_dict())
        trainer.log(**imitation.update_energy(imitation.next_rollouts()))
    for _ in trainer.steps("critic"):
        trainer.log(**imitation.soft_actor_critic(update_actor=False))
    for step in trainer.steps("joint"):
        annealing = min(1, 2 - 2 * step / settings.joint_steps)  # to zero over the second half
        imitation.actor_adam.lr = settings.policy_rate * annealing
        trainer.log(**imitation.update_energy(imitation.next_rollouts()))
        trainer.log(**imitation.soft_actor_critic(update_actor=True))

    weights = nest("policy", actor.arrays())
    weights |= nest("reference", imitation.reference.arrays())
    weights |= nest("energy", state_of(imitation.energy))
    return weights


class Rollouts(NamedTuple):
    """Paths that the policy drew after real histories."""

    origins: Tensor
    """[paths]: the training row that each one stands in for on its first day."""
    days: Tensor
    """[horizon, assets, paths]"""


class Imitation(nn.Module):
    """The networks, the replay buffer and the three updates. Its modules and buffers are named in checkpoints."""

    def __init__(self, actor: TrainableRecurrent, settings: TimeGCISettings, rng: torch.Generator) -> None:
        super().__init__()
        self.rng = rng
        self.kappa = settings.kappa
        self.horizon = actor.window
        self.batch = max(LEAST_BATCH, BATCH_CELLS // (self.horizon * actor.assets))

        self.actor = actor
        self.reference = deepcopy(actor)
        self.energy = Energy(settings.hidden, rng)
        self.critic = TransitionNetwork(settings.hidden, rng)
        self.target = deepcopy(self.critic).requires_grad_(False)
        self.energy_adam = Adam(self.energy, lr=settings.energy_rate, betas=BETAS)
        self.critic_adam = Adam(self.critic, lr=settings.energy_rate * CRITIC_SPEED, betas=BETAS)
        self.actor_adam = Adam(actor, betas=BETAS)

        # The replay buffer: a ring of rollouts, and the count of batches that the energy has taken from it.
        capacity = BUFFER_BATCHES * self.batch
        self.origins = nn.Buffer(torch.zeros(capacity, dtype=torch.long, device=rng.device))
        self.rollouts = nn.Buffer(actor.rows.new_zeros(self.horizon, actor.assets, capacity))
        self.explored = nn.Buffer(torch.tensor(0))

    def next_rollouts(self) -> Rollouts:
        """A batch that the energy has not met. When those run out, new ones replace the buffer's oldest."""
        count = ROLLOUT_BATCHES * self.batch
        refills, turn = divmod(int(self.explored), ROLLOUT_BATCHES)
        first = refills * count % len(self.origins)
        newest = slice(first, first + count)
        if turn == 0:
            fresh = self._roll_out(count)
            self.origins[newest] = fresh.origins
            self.rollouts[..., newest] = fresh.days
        self.explored.add_(1)
        batch = slice(first + turn, first + count, ROLLOUT_BATCHES)  # from all over the training period
        return Rollouts(self.origins[batch], self.rollouts[..., batch])

    def update_energy(self, fake: Rollouts) -> dict[str, Tensor]:
        """One step of noise-contrastive estimation, against the real days from the same origins. Gives the losses.

        The structured classifier calls a path real with probability sigmoid(F - log Z - log policy(path)).
        """
        days = torch.cat([self.actor.windows(fake.origins, self.horizon), fake.days], -1)
        origins = fake.origins.repeat(2)
        x = flatten_days(days)
        with torch.no_grad():
            transitions = Transitions.of(self.reference.laws(origins, days), x, self.horizon)
            log_policy = self.actor.laws(origins, days).log_prob(x).view(self.horizon, -1).sum(0)
        quality = self.energy(transitions).sum(0)  # the paper's name for F
        real_logits, fake_logits = (quality - self.energy.log_z - log_policy).chunk(2)
        cross_entropy = (softplus(-real_logits) + softplus(fake_logits)).mean() / 2
        # Without a prior, the energy learns the few real windows by heart.
        prior = sum(weights.square().sum() for weights in self.energy.correction.parameters()) / len(self.actor.rows)
        self.energy_adam.minimize(cross_entropy + prior)
        real_quality, fake_quality = quality.chunk(2)
        return {"classifier": cross_entropy, "quality_difference": (real_quality - fake_quality).mean()}

    def soft_actor_critic(self, *, update_actor: bool) -> dict[str, Tensor]:
        """One step on replayed rollouts, with f as the reward and no discount. Gives the losses.

        With x a replayed day that leads from the history h to h', and a, a' fresh draws of the policy from those:

            critic    E (Q(h, x) - f(h, x) - Q_target(h', a') + log policy(a' | h'))**2
            actor     E (log policy(a | h) - Q(h, a)) + kappa (its loss on real days)
        """
        origins, days = self._replay()
        with torch.no_grad():
            reference = self.reference.laws(origins, days)
            replayed = Transitions.of(reference, flatten_days(days), self.horizon)
        with torch.set_grad_enabled(update_actor):
            law = self.actor.laws(origins, days)
            actions = law.sample(self.horizon * self.batch, self.rng)
            drawn = Transitions.of(reference, actions, self.horizon)
            # The gradient reaches the policy through its draws alone. The rest has mean zero, and is all noise.
            entropy = -law.detach().log_prob(actions).view(self.horizon, -1)

        with torch.no_grad():
            soft_values = self.target(self.target.encode(replayed), drawn) + entropy
            next_values = pad(soft_values[1:], (0, 0, 0, 1))  # nothing follows the last day
            bellman_target = self.energy(replayed) + next_values
        histories = self.critic.encode(replayed)
        critic_loss = mse_loss(self.critic(histories, replayed), bellman_target)
        losses = {"critic": critic_loss}
        if update_actor:
            on_real_days = self.actor.loss(self.rng)
            actor_loss = -(self.critic(histories.detach(), drawn) + entropy).mean()
            self.actor_adam.minimize(actor_loss + self.kappa * (on_real_days.nll + on_real_days.auxiliary))
            losses |= {"actor": actor_loss, "nll": on_real_days.nll / self.actor.assets}
        self.critic_adam.minimize(critic_loss)
        for target, current in zip(self.target.parameters(), self.critic.parameters(), strict=True):
            target.lerp_(current.detach(), POLYAK)
        return losses

    def _roll_out(self, count: int) -> Rollouts:
        """New paths from the current policy, drawn without torch."""
        origins = self.actor.draw_origins(count, self.horizon, self.rng, first=self.actor.context)
        policy = RecurrentPolicy(self.actor.arrays())
        days = policy.rollout(self.actor.states(origins), count, self.horizon, numpy_rng(self.rng))
        return Rollouts(origins, self.actor.tensor(days))

    def _replay(self) -> Rollouts:
        """A random batch from the buffer."""
        filled = min(int(self.explored), BUFFER_BATCHES) * self.batch
        chosen = torch.randint(filled, (self.batch,), generator=self.rng, device=self.rng.device)
        return Rollouts(self.origins[chosen], self.rollouts[..., chosen])
