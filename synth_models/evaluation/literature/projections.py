"""Real and synthetic window means in two planes: by PCA, and by t-SNE."""

from dataclasses import dataclass

import numpy as np

from synth_models.data.scalers import fit_scaler
from synth_models.data.sequences import windows
from synth_models.errors import SynthError
from synth_models.evaluation.literature.tsne import tsne

POINTS = 1000  # of each kind
QUICK_POINTS = 200


@dataclass(frozen=True, eq=False)
class Projections:
    """Coordinates [points, 2]. With one asset the second PCA coordinate is zero."""

    real_pca: np.ndarray
    synthetic_pca: np.ndarray
    real_tsne: np.ndarray
    synthetic_tsne: np.ndarray


def project(paths: np.ndarray, train: np.ndarray, *, seed: int = 0, quick: bool = False) -> Projections:
    """Project the means of up to 1,000 `paths` [n, horizon, assets] and as many windows of `train` [days, assets].

    As in the notebook, each asset is scaled to its training range, and the PCA axes are those of the real windows.
    """
    horizon = paths.shape[1]
    count = min(QUICK_POINTS if quick else POINTS, len(paths), len(train) - horizon + 1)
    if count < 2:
        raise SynthError(f"a projection needs at least 2 paths and {horizon + 1} training days")
    rng, scaler = np.random.default_rng(seed), fit_scaler("minmax", train)
    real, synthetic = (
        scaler.transform(kind[rng.choice(len(kind), count, replace=False)].mean(1))
        for kind in (windows(train, horizon), paths)
    )
    means = np.vstack([real, synthetic]) - real.mean(0)
    plane = _principal_plane(means, means[:count])
    embedded = tsne(means, plane, perplexity=min(40, max(2, count // 4)))
    return Projections(plane[:count], plane[count:], embedded[:count], embedded[count:])


def _principal_plane(points: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """`points` on the two leading axes of the centred `reference`."""
    axes = np.linalg.svd(reference, full_matrices=False).Vh[:2]
    return np.pad(points @ axes.T, [(0, 0), (0, 2 - len(axes))])
