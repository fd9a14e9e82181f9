"""The forecasters, against scikit-learn's least squares."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from synth_models.data.sequences import windows
from synth_models.evaluation import scorecard


def test_the_forecaster_of_returns_is_least_squares(returns):
    train, holdout = returns[:900, :1], returns[900:, :1]
    fit, test = (windows(rows / train.std(), 24)[..., 0] for rows in (train, np.vstack([train[-19:], holdout])))
    errors = LinearRegression().fit(fit[:, 14:19], fit[:, 21]).predict(test[:, 14:19]) - test[:, 21]
    metrics = scorecard.utility(windows(train, 24), train, holdout).metrics
    assert metrics["step3_rmse_real"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert metrics["step3_tstr_ratio"] == pytest.approx(1)
