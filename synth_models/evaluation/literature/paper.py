"""The benchmark of Yoon, Jarrett and van der Schaar (NeurIPS 2019), as their code runs it.

It has no holdout, and its random split puts overlapping windows on both sides. It serves to compare with published
figures, and the scorecard does not use it.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from synth_models.data.scalers import fit_scaler
from synth_models.data.sequences import Sequences
from synth_models.errors import SynthError
from synth_models.evaluation.literature.scorers import discriminative_score, predictive_score

WINDOW = 24
"""The paper's, in rows."""
MIN_ROWS = 200
"""Fewer leave the scorers too few windows to test on."""
SINE_FEATURES = 5
SINE_RANGE = 0.1
"""The greatest frequency and phase, in radians, as in the authors' code."""
SCORES = {"discriminative": discriminative_score, "predictive": predictive_score}


def sines(count: int = 10_000, seed: int = 0) -> Sequences:
    """The paper's Sines set: `count` windows [24, 5] of (sin(frequency t + phase) + 1) / 2.

    Each window and feature has its own frequency and phase, uniform on (0, 0.1).
    """
    frequency, phase = np.random.default_rng(seed).uniform(0, SINE_RANGE, (2, count, 1, SINE_FEATURES))
    waves = (np.sin(frequency * np.arange(WINDOW)[:, None] + phase) + 1) / 2
    return Sequences(waves.reshape(-1, SINE_FEATURES), WINDOW, stride=WINDOW)


def read_table(path: str | Path) -> Sequences:
    """Windows of a CSV of numbers under one header row, oldest first, with each column scaled to [0, 1]."""
    try:
        rows = np.loadtxt(Path(path).resolve(), delimiter=",", skiprows=1, ndmin=2)
    except (OSError, ValueError) as error:
        raise SynthError(f"{path} is not a CSV of numbers under one header row ({error})") from error
    if len(rows) < MIN_ROWS or not np.isfinite(rows).all() or not np.ptp(rows, axis=0).all():
        raise SynthError(f"{path} needs {MIN_ROWS} rows or more of finite numbers, and no constant column")
    return Sequences(fit_scaler("minmax", rows).transform(rows), WINDOW)


def paper_scores(
    data: Sequences, generate: Callable[[Sequences], np.ndarray], repeats: int = 10
) -> dict[str, tuple[float, float]]:
    """The mean and standard deviation of the "discriminative" and the "predictive" score. Lower is better.

    Args:
        data: Real windows scaled to [0, 1], as `sines` and `read_table` give them.
        generate: Learns from the data, and gives synthetic windows in the shape and units of `data.windows`.
        repeats: How many scorers of each kind are trained, with seeds from 0.
    """
    real = data.windows
    synthetic = generate(data)
    if synthetic.shape != real.shape or not np.isfinite(synthetic).all():
        raise SynthError(f"the generator must give finite windows shaped {real.shape}, not {synthetic.shape}")
    summary = {}
    for name, score in SCORES.items():
        values = [score(synthetic, real, seed) for seed in range(repeats)]
        summary[name] = float(np.mean(values)), float(np.std(values))
    return summary
