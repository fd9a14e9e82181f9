"""The notebook's suite and its projections, on laws whose answers are known."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from threadpoolctl import threadpool_limits

from synth_models import SynthError
from synth_models.data.sequences import windows
from synth_models.evaluation.literature.notebook import notebook_scores, ordered_split
from synth_models.evaluation.literature.projections import project


def autoregressive(paths, days, phi, seed):
    shocks = np.random.default_rng(seed).normal(0, 0.01, (paths, days, 2))
    for day in range(1, days):
        shocks[:, day] = phi * shocks[:, day - 1] + np.sqrt(1 - phi**2) * shocks[:, day]
    return shocks


def test_the_true_law_passes_and_one_without_its_memory_fails():
    train, holdout = autoregressive(2, 1000, 0.8, 0)
    true, forgetful = (notebook_scores(autoregressive(1000, 8, phi, 1), train, holdout) for phi in (0.8, 0))
    assert true["discriminative_accuracy"] < 0.62 < 0.85 < forgetful["discriminative_accuracy"]
    assert true["tstr_ratio"] == pytest.approx(1, abs=0.05)
    assert forgetful["tstr_ratio"] == pytest.approx(1 / np.sqrt(1 - 0.8**2), abs=0.15)


def test_the_classifier_is_tested_on_later_days_that_it_never_saw():
    (early, first), (late, last) = ordered_split(np.arange(500.0)[:, None], np.zeros((300, 24, 1)))
    assert (early.min(), early.max() + 1, late.max()) == (0, late.min(), 499)
    assert (len(early), len(late)) == (len(first), len(last)) == (240, 60)


def test_one_asset_works_and_too_little_is_refused(returns):
    train, holdout = returns[:200, :1], returns[200:300, :1]
    paths = windows(returns[300:400, :1], 24)
    assert np.isfinite(list(notebook_scores(paths, train, holdout, quick=True).values())).all()
    assert np.isfinite(project(paths, train).synthetic_tsne).all()
    with pytest.raises(SynthError, match="at least 5 paths"):
        notebook_scores(paths[:4], train, holdout)


@pytest.mark.parametrize("scale", [0, 0.1])
def test_a_collapsed_generator_shows_in_both_projections(returns, scale):
    planes = project(scale * windows(returns, 24), returns, quick=True)
    np.testing.assert_allclose(planes.synthetic_pca.std(0) / planes.real_pca.std(0), scale, atol=0.03)
    nearest = squareform(pdist(np.vstack([planes.real_tsne, planes.synthetic_tsne]))).argsort(1)[:, 1]
    count = len(planes.real_tsne)
    assert np.mean(nearest[count:] >= count) > 0.9


def test_tsne_mixes_the_true_law_with_the_real_windows_alike_on_any_number_of_threads():
    train, paths = autoregressive(1, 3000, 0, 0)[0], autoregressive(200, 4, 0, 1)
    embeddings = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            planes = project(paths, train, quick=True)
        embeddings.append(np.vstack([planes.real_tsne, planes.synthetic_tsne]))
    np.testing.assert_array_equal(*embeddings)
    nearest, count = squareform(pdist(embeddings[0])).argsort(1)[:, 1], len(planes.real_tsne)
    assert 0.3 < np.mean(nearest[count:] >= count) < 0.7
