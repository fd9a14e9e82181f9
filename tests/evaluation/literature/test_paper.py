"""The authors' protocol, on generators whose scores are known."""

import numpy as np
import pytest

from synth_models import SynthError
from synth_models.evaluation.literature.paper import paper_scores, read_table, sines


def test_fresh_sines_score_as_the_real_ones_do_in_the_paper_and_backward_days_do_not():
    data, fresh = sines(2000), sines(2000, seed=1).windows
    true, backward = (paper_scores(data, lambda _, days=days: fresh[:, days], 1) for days in (np.s_[:], np.s_[::-1]))
    assert true["discriminative"][0] < 0.05 and backward["discriminative"][0] > 0.4
    assert true["predictive"][0] == pytest.approx(0.094, abs=0.005)
    assert backward["predictive"][0] > true["predictive"][0] + 0.01


def test_a_table_keeps_its_order_in_time_and_is_scaled_over_all_rows(tmp_path):
    np.savetxt(tmp_path / "set.csv.gz", np.arange(402).reshape(201, 2), delimiter=",", header="a,b")
    windows = read_table(tmp_path / "set.csv.gz").windows
    assert windows.shape == (178, 24, 2)
    np.testing.assert_allclose(windows[0, :, 1], np.arange(24) / 200)


@pytest.mark.parametrize(
    ("text", "message"), [("date,a\n2020-01-02,1\n", "not a CSV of numbers"), ("a\n1\n2\n", "200")]
)
def test_a_bad_table_is_refused(text, message, tmp_path):
    (tmp_path / "set.csv").write_text(text)
    with pytest.raises(SynthError, match=message):
        read_table(tmp_path / "set.csv")


def test_too_few_windows_are_refused():
    with pytest.raises(SynthError, match="shaped"):
        paper_scores(sines(100), lambda data: data.windows[:50])
