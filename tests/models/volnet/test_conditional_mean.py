from synth_models.models.volnet.conditional_mean import fit_drift, fit_sparse_var


def test_unpredictable_returns_are_given_no_expectation(returns):
    rows = returns / returns.std(0)
    assert not fit_drift(rows).slope.any() and not fit_sparse_var(rows).lead.any()
