"""TimeGAN's training, in the paper's three phases.

As there, x is a batch of real windows, h its latents, and x_hat a batch of generated windows.
"""

import math
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from synth_models.data.sequences import Sequences
from synth_models.errors import SynthError
from synth_models.files import Arrays
from synth_models.kernels import Adam, Batches, reproducible
from synth_models.models.monitor import Monitor
from synth_models.models.timegan.losses import DailyMomentLoss, JointMomentLoss, cross_entropy, supervised_loss
from synth_models.models.timegan.networks import Networks
from synth_models.models.timegan.settings import TimeGANSettings
from synth_models.models.training import Trainer, state_of, training_device

# The weights in the authors' code.
RECONSTRUCTION_WEIGHT = 10  # of the root mean squared error of the autoencoder
GENERATOR_SUPERVISION_WEIGHT = 100  # of the root of the supervised loss, against the adversarial one
EMBEDDER_SUPERVISION_WEIGHT = 0.1  # of the supervised loss. More makes latents predictable, and less faithful

DEFAULT_BETAS = (0.9, 0.999)
# On the annealed schedule: each optimiser's multiple of the learning rate, and the betas of the two adversaries.
SPEEDS = {"autoencoder": 5, "supervisor": 2.5, "generator": 1, "embedder": 0.1, "discriminator": 2}
ADVERSARIAL_BETAS = (0.5, 0.99)

MAX_SPREAD = 2  # times that of the scaled training rows. A generator that ends wider has diverged


@reproducible()
def fit_timegan(
    data: Sequences, settings: TimeGANSettings, seed: int, device_name: str | None, monitor: Monitor
) -> Arrays:
    """The weights of the five networks, from scaled rows."""
    device = training_device(device_name)
    rng = torch.Generator(device).manual_seed(seed)
    rows = torch.tensor(data.rows, dtype=torch.float32, device=device)
    windows = rows.unfold(0, data.window, data.stride).transpose(1, 2)
    batches = Batches(len(windows), settings.batch_size, rng)

    nets = Networks(rows.shape[1], settings, rng)
    embedder, recovery, supervisor = nets.embedder, nets.recovery, nets.supervisor
    moment_loss = JointMomentLoss(windows) if settings.moments == "joint" else DailyMomentLoss()
    betas = ADVERSARIAL_BETAS if settings.schedule == "annealed" else DEFAULT_BETAS
    optimizers = {
        "autoencoder": Adam(embedder, recovery),
        "supervisor": Adam(supervisor),
        "generator": Adam(nets.noise, nets.generator, supervisor, betas=betas),
        "embedder": Adam(embedder, recovery),
        "discriminator": Adam(nets.discriminator, betas=betas),
    }
    pretraining_steps = math.ceil(settings.pretraining * settings.steps)
    phases = {"embedding": pretraining_steps, "supervisor": pretraining_steps, "joint": settings.steps}
    trainer = Trainer(monitor, phases, nets=nets, rng=rng, batches=batches, moments=moment_loss, **optimizers)

    def batch() -> Tensor:
        return windows.index_select(0, next(batches))

    def steps(phase: str) -> Iterator[int]:
        for step in trainer.steps(phase):
            for name, optimizer in optimizers.items():
                optimizer.lr = _learning_rate(settings, name, step / phases[phase])
            yield step

    # Phase 1: the embedder and the recovery learn a latent space, as an autoencoder.
    for _ in steps("embedding"):
        x = batch()
        reconstruction = mse_loss(recovery(embedder(x)), x).sqrt()
        optimizers["autoencoder"].minimize(RECONSTRUCTION_WEIGHT * reconstruction)
        trainer.log(reconstruction=reconstruction)

    # Phase 2: the supervisor learns to forecast the next latent.
    for _ in steps("supervisor"):
        h = embedder(batch(), frozen=True)
        supervised = supervised_loss(h, supervisor(h))
        optimizers["supervisor"].minimize(supervised)
        trainer.log(supervised=supervised)

    # Phase 3: updates of the generator and of the embedder, then at most one of the discriminator.
    for _ in steps("joint"):
        for _ in range(settings.updates):
            x = batch()
            h = embedder(x)
            generated = nets.generate(len(x), data.window, rng)
            x_hat = nets.recover(generated)
            fakes = nets.fake_latents(generated, x_hat)
            adversarial = sum(cross_entropy(nets.discriminate(fake, frozen=True), real=True) for fake in fakes)
            if settings.supervision == "real":
                supervised = supervised_loss(h.detach(), supervisor(h.detach()))
            else:
                supervised = supervised_loss(*generated)
            moments = moment_loss(x, x_hat)
            generator_loss = (
                adversarial + GENERATOR_SUPERVISION_WEIGHT * supervised.sqrt() + settings.moment_weight * moments
            )
            optimizers["generator"].minimize(generator_loss)

            reconstruction = mse_loss(recovery(h), x).sqrt()
            embedder_loss = RECONSTRUCTION_WEIGHT * reconstruction
            embedder_loss += EMBEDDER_SUPERVISION_WEIGHT * supervised_loss(h, supervisor(h, frozen=True))
            optimizers["embedder"].minimize(embedder_loss)

        x = batch()
        with torch.no_grad():
            h = embedder(x)
            fakes = nets.fake_latents(nets.generate(len(x), data.window, rng))
        discriminator_loss = cross_entropy(nets.discriminate(h), real=True)
        discriminator_loss += sum(cross_entropy(nets.discriminate(fake), real=False) for fake in fakes)
        if discriminator_loss > settings.gate:
            optimizers["discriminator"].minimize(discriminator_loss)
        trainer.log(generator=generator_loss, discriminator=discriminator_loss)
        trainer.log(supervised=supervised, moments=moments, reconstruction=reconstruction)

    if settings.activation != "sigmoid":  # which cannot leave the range of the rows
        _check_spread(nets.recover(nets.generate(settings.batch_size, data.window, rng)), rows)
    return state_of(nets)


def _learning_rate(settings: TimeGANSettings, optimizer: str, progress: float) -> float:
    """When a share `progress` of a phase is done. Annealed, it falls to zero over the second half."""
    if settings.schedule == "constant":
        return settings.learning_rate
    annealing = min(1, 2 * (1 - progress))
    return settings.learning_rate * (SPEEDS[optimizer] * annealing)


def _check_spread(drawn: Tensor, rows: Tensor) -> None:
    """A GRU's states are bounded, so its losses stay finite however far its windows are from the training rows."""
    spread = (drawn - rows.mean(0)).square().mean().sqrt() / rows.std()
    if spread > MAX_SPREAD:
        raise SynthError(f"the fit diverged: its paths spread {spread:.1f} times too wide; try a lower learning rate")
