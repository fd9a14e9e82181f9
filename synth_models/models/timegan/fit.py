"""TimeGAN's training loop."""

import math
from collections.abc import Iterator

import torch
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

# On the annealed schedule: each optimiser's multiple of the learning rate, and the betas of the two adversaries.
SPEEDS = {"autoencoder": 5, "supervisor": 2.5, "generator": 1, "embedder": 0.1, "discriminator": 2}
ADVERSARIAL_BETAS = (0.5, 0.99)
MAX_SPREAD = 2  # times that of the scaled training rows


@reproducible()
def fit_timegan(data: Sequences, cfg: TimeGANSettings, seed: int, device_name: str | None, monitor: Monitor) -> Arrays:
    device = training_device(device_name)
    rng = torch.Generator(device).manual_seed(seed)
    rows = torch.tensor(data.rows, dtype=torch.float32, device=device)
    windows = rows.unfold(0, data.window, data.stride).transpose(1, 2)
    batches = Batches(len(windows), cfg.batch_size, rng)

    nets = Networks(rows.shape[1], cfg, rng)
    embedder, recovery, supervisor = nets.embedder, nets.recovery, nets.supervisor
    moment_loss = JointMomentLoss(windows) if cfg.moments == "joint" else DailyMomentLoss()
    annealed = cfg.schedule == "annealed"
    betas = ADVERSARIAL_BETAS if annealed else (0.9, 0.999)
    optimizers = {
        "autoencoder": Adam(embedder, recovery),
        "supervisor": Adam(supervisor),
        "generator": Adam(nets.noise, nets.generator, supervisor, betas=betas),
        "embedder": Adam(embedder, recovery),
        "discriminator": Adam(nets.discriminator, betas=betas),
    }
    phases = dict.fromkeys(("embedding", "supervisor"), math.ceil(cfg.pretraining * cfg.steps))
    phases["joint"] = cfg.steps
    trainer = Trainer(monitor, phases, nets=nets, rng=rng, batches=batches, moments=moment_loss, **optimizers)

    def batch() -> torch.Tensor:
        return windows.index_select(0, next(batches))

    def steps(phase: str) -> Iterator[int]:
        for step in trainer.steps(phase):
            left = min(1, 2 * (1 - step / phases[phase]))
            for name, optimizer in optimizers.items():
                optimizer.lr = cfg.learning_rate * (SPEEDS[name] * left if annealed else 1)
            yield step

    # Phase 1: the embedder and the recovery learn a latent space, as an autoencoder.
    for _ in steps("embedding"):
        x = batch()
        reconstruction = mse_loss(recovery(embedder(x)), x).sqrt()
        optimizers["autoencoder"].minimize(10 * reconstruction)
        trainer.log(reconstruction=reconstruction)

    # Phase 2: the supervisor learns to forecast the next latent.
    for _ in steps("supervisor"):
        h = embedder(batch(), frozen=True)
        supervised = supervised_loss(h, supervisor(h))
        optimizers["supervisor"].minimize(supervised)
        trainer.log(supervised=supervised)

    # Phase 3: updates of the generator and of the embedder, then at most one of the discriminator.
    for _ in steps("joint"):
        for _ in range(cfg.updates):
            x = batch()
            h, generated = embedder(x), nets.generate(len(x), data.window, rng)
            x_hat = nets.recover(generated)
            fakes = nets.exhibits(generated, x_hat)
            adversarial = sum(cross_entropy(nets.judge(fake, frozen=True), real=True) for fake in fakes)
            if cfg.supervision == "real":
                supervised = supervised_loss(h.detach(), supervisor(h.detach()))
            else:
                supervised = supervised_loss(*generated)
            moments = moment_loss(x, x_hat)
            generator_loss = adversarial + 100 * supervised.sqrt() + cfg.moment_weight * moments
            optimizers["generator"].minimize(generator_loss)

            reconstruction = mse_loss(recovery(h), x).sqrt()
            embedder_loss = 10 * reconstruction + 0.1 * supervised_loss(h, supervisor(h, frozen=True))
            optimizers["embedder"].minimize(embedder_loss)

        x = batch()
        with torch.no_grad():
            h, fakes = embedder(x), nets.exhibits(nets.generate(len(x), data.window, rng))
        discriminator_loss = cross_entropy(nets.judge(h), real=True)
        discriminator_loss += sum(cross_entropy(nets.judge(fake), real=False) for fake in fakes)
        if discriminator_loss > cfg.gate:
            optimizers["discriminator"].minimize(discriminator_loss)
        trainer.log(generator=generator_loss, discriminator=discriminator_loss)
        trainer.log(supervised=supervised, moments=moments, reconstruction=reconstruction)

    if cfg.activation != "sigmoid":  # a GRU's states are bounded, so its losses stay finite however far it strays
        drawn = nets.recover(nets.generate(cfg.batch_size, data.window, rng))
        if (spread := (drawn - rows.mean(0)).square().mean().sqrt() / rows.std()) > MAX_SPREAD:
            raise SynthError(
                f"the fit diverged: its paths spread {spread:.1f} times too wide; try a lower learning rate"
            )
    return state_of(nets)
