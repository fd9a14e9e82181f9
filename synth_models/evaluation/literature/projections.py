"""Real and synthetic window means in two planes: by PCA, and by t-SNE."""

from dataclasses import dataclass

import numpy as np
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from synth_models.data.scalers import fit_scaler
from synth_models.data.sequences import windows
from synth_models.errors import SynthError

POINTS = 1000
"""Windows of each kind. More would hide each other in the figure."""
QUICK_POINTS = 200
TSNE_SHARE = 0.25
"""Of those windows, how many t-SNE embeds. Its time grows faster than their number."""
MIN_TSNE_POINTS = 50
"""Of each kind, where there are so many. Fewer form no cloud."""
TSNE_ITERATIONS = 500
"""Half of scikit-learn's default. The first 250 form the clusters; later ones only spread them out."""
TSNE_START_SPREAD = 1e-4
"""The standard deviation of the first coordinates, as in scikit-learn's own start from PCA."""
PERPLEXITY = 40
"""The notebook's: about how many neighbours each point keeps near. Small samples take fewer."""


@dataclass(frozen=True, eq=False)
class Projections:
    """Coordinates [points, 2]. With one asset the second is zero."""

    real_pca: np.ndarray
    synthetic_pca: np.ndarray
    real_tsne: np.ndarray
    synthetic_tsne: np.ndarray


def project(paths: np.ndarray, train: np.ndarray, *, seed: int = 0, quick: bool = False) -> Projections:
    """Project the mean returns of up to 1,000 paths and as many real windows. t-SNE takes a quarter of each.

    As in the notebook, each asset is scaled to its training range, and the PCA axes are those of the real windows.

    Args:
        paths: Daily log returns [paths, horizon, assets].
        train: Daily log returns [days, assets].
        seed: Chooses the windows.
        quick: Take up to 200 of each kind.
    """
    horizon = paths.shape[1]
    count = min(QUICK_POINTS if quick else POINTS, len(paths), len(train) - horizon + 1)
    if count < 2:
        raise SynthError(f"a projection needs at least 2 paths and {horizon + 1} training days")
    rng = np.random.default_rng(seed)
    scaler = fit_scaler("minmax", train)
    real = scaler.transform(_sampled_means(windows(train, horizon), count, rng))
    synthetic = scaler.transform(_sampled_means(paths, count, rng))
    means = np.vstack([real, synthetic]) - real.mean(0)
    plane = _principal_plane(means, reference=means[:count])

    # The windows are in random order, so the first of each kind are a fair sample.
    embedded_count = min(count, max(MIN_TSNE_POINTS, round(TSNE_SHARE * count)))
    chosen = np.r_[:embedded_count, count : count + embedded_count]
    embedded = _tsne(means[chosen], plane[chosen], seed)
    return Projections(plane[:count], plane[count:], embedded[:embedded_count], embedded[embedded_count:])


def _sampled_means(sample: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The means over days [count, assets] of windows drawn without replacement."""
    return sample[rng.choice(len(sample), count, replace=False)].mean(1)


def _principal_plane(points: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """`points` on the two leading principal axes of the centred `reference`."""
    axes = np.linalg.svd(reference, full_matrices=False).Vh[:2]
    return np.pad(points @ axes.T, [(0, 0), (0, 2 - len(axes))])


def _tsne(points: np.ndarray, plane: np.ndarray, seed: int) -> np.ndarray:
    """t-SNE (van der Maaten and Hinton, 2008) of `points` [n, assets], which start in the pattern of `plane` [n, 2]."""
    start = plane * TSNE_START_SPREAD / (plane[:, 0].std() or 1)
    perplexity = min(PERPLEXITY, max(2, len(points) // 8))
    tsne = TSNE(perplexity=perplexity, max_iter=TSNE_ITERATIONS, init=start.astype(np.float32), random_state=seed)
    with threadpool_limits(1):  # its sums round differently on each number of threads
        return tsne.fit_transform(points)
