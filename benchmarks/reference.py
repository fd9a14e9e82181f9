"""TimeGAN as the notebook trains it, in ordinary PyTorch: the yardstick for speed, and the twin for correctness.

It has one `nn.GRU` for each layer, a `DataLoader`, `torch.optim.Adam`, and `backward()` through everything. Only the
first weights come from the product, so that with one seed both meet the same batches and noise.
"""

import itertools

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from synth_models.models.monitor import Monitor
from synth_models.models.timegan.networks import Networks

# The notebook's constants.
RECONSTRUCTION_WEIGHT = 10
SUPERVISED_DIVISOR = 10  # in the embedder's loss
GENERATOR_WEIGHT = 100  # of its supervised and moment losses, beside the adversarial ones
VARIANCE_FLOOR = 1e-6
GENERATOR_UPDATES = 2  # for each of the discriminator's


class Plain(nn.Module):
    """A copy of a GRU stack, ending in a sigmoid."""

    def __init__(self, stack):
        super().__init__()
        parts = stack.parts()
        widths = [stack.inputs] + [stack.hidden] * (stack.layers - 1)
        self.layers = nn.ModuleList(nn.GRU(width, stack.hidden, batch_first=True) for width in widths)
        for index, layer in enumerate(self.layers):
            layer.load_state_dict({name: parts[name.replace("l0", f"l{index}")] for name in layer.state_dict()})
        self.head = nn.Linear(stack.hidden, stack.outputs)
        self.head.load_state_dict({"weight": parts["head_weight"], "bias": parts["head_bias"]})

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)[0]
        return self.head(x).sigmoid()


class Shuffle:
    """A sampler that draws each epoch's order as `Batches` does."""

    def __init__(self, count, rng):
        self.count = count
        self.rng = rng

    def __iter__(self):
        yield from torch.randperm(self.count, generator=self.rng, device=self.rng.device).tolist()


class Losses(Monitor):
    """Collects every loss of every step."""

    def __init__(self):
        self.values = []

    def progress(self, done, total, losses):
        self.values += [float(losses[name]) for name in sorted(losses)]


def loss_gap(model, returns):
    """The largest relative gap between any loss of `model`'s fit and the same loss of this loop."""
    ours, theirs = Losses(), Losses()
    model.fit(returns, ours)
    fit(model, returns, theirs)
    return np.abs(np.divide(ours.values, theirs.values) - 1).max()


def fit(model, returns, monitor):
    """Train with the sizes, seed and device of a `timegan_notebook`, telling `monitor` the losses of every step."""
    cfg = model.settings
    device = model.device
    windows = model.sequences(returns, model.fit_scaler(returns)).windows
    rng = torch.Generator(device).manual_seed(model.seed)
    _, *stacks = Networks(windows.shape[2], cfg, rng).children()
    embed, recover, supervise, generate, discriminate = (Plain(stack).to(device) for stack in stacks)
    dataset = TensorDataset(torch.tensor(windows, dtype=torch.float32))
    loader = DataLoader(dataset, cfg.batch_size, sampler=Shuffle(len(dataset), rng))
    stream = (batch.to(device) for _ in itertools.count() for (batch,) in loader)
    mse = nn.functional.mse_loss
    done = itertools.count(1)

    def adam(*nets):
        return torch.optim.Adam(nn.ModuleList(nets).parameters(), lr=cfg.learning_rate)

    def update(optimizer, loss):
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    def adversarial(latents, label):
        chances = discriminate(latents)
        return nn.functional.binary_cross_entropy(chances, torch.full_like(chances, label))

    def report(phase, **losses):
        monitor.progress(next(done), 3 * cfg.steps, {f"{phase}/{name}": loss.detach() for name, loss in losses.items()})

    optimizer = adam(embed, recover)
    for real in itertools.islice(stream, cfg.steps):
        error = mse(recover(embed(real)), real) ** 0.5
        update(optimizer, RECONSTRUCTION_WEIGHT * error)
        report("embedding", reconstruction=error)

    optimizer = adam(supervise)
    for real in itertools.islice(stream, cfg.steps):
        with torch.no_grad():
            latents = embed(real)
        supervised = mse(latents[:, 1:], supervise(latents)[:, :-1])
        update(optimizer, supervised)
        report("supervisor", supervised=supervised)

    for_generator = adam(generate, supervise)
    for_embedder = adam(embed, recover)
    for_discriminator = adam(discriminate)
    for _ in range(cfg.steps):
        for real in itertools.islice(stream, GENERATOR_UPDATES):
            raw = generate(torch.rand(real.shape, generator=rng, device=device))
            refined = supervise(raw)
            supervised = mse(raw[:, 1:], refined[:, :-1])
            fake = recover(refined)
            if cfg.supervision == "real":  # the authors' code, where it differs from the notebook
                latents = embed(real)
                supervised = mse(latents[:, 1:], supervise(latents)[:, :-1])
            deviations = [(side.var(dim=0) + VARIANCE_FLOOR) ** 0.5 for side in (real, fake)]
            moments = nn.functional.l1_loss(fake.mean(dim=0), real.mean(dim=0)) + nn.functional.l1_loss(*deviations)
            generator_loss = (
                adversarial(refined, 1) + adversarial(raw, 1) + GENERATOR_WEIGHT * (supervised**0.5 + moments)
            )
            update(for_generator, generator_loss)

            latents = embed(real)
            error = mse(recover(latents), real) ** 0.5
            latent_supervised = mse(latents[:, 1:], supervise(latents)[:, :-1])
            update(for_embedder, RECONSTRUCTION_WEIGHT * error + latent_supervised / SUPERVISED_DIVISOR)

        real = next(stream)
        with torch.no_grad():
            latents = embed(real)
            raw = generate(torch.rand(real.shape, generator=rng, device=device))
            refined = supervise(raw)
        discriminator_loss = adversarial(latents, 1) + adversarial(refined, 0) + adversarial(raw, 0)
        if discriminator_loss.item() > cfg.gate:
            update(for_discriminator, discriminator_loss)
        report(
            "joint",
            generator=generator_loss,
            discriminator=discriminator_loss,
            supervised=supervised,
            moments=moments,
            reconstruction=error,
        )
