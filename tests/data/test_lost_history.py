from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synth_models.data.lost_history import lost_history
from synth_models.data.returns import Returns
from synth_models.data.settings import DataSettings

DATES = np.busday_offset("2015-01-01", np.arange(2000))
WHOLE = Returns(DATES, ("AAA", "BBB"), np.full((2000, 2), 0.01))
BEFORE = WHOLE[:1500]  # to 2020-09-30
ONLY_AAA = Returns(BEFORE.dates, ("AAA",), BEFORE.values[:, :1])
FILLED = Returns(DATES, WHOLE.symbols, np.vstack([WHOLE.values[:1300], WHOLE.values[1300:] * [1, 0]]))


@pytest.mark.parametrize(
    ("new", "words"),
    [
        (WHOLE[:1100], "end on 2019-03-20, not 2020-09-30, which loses 400 days"),
        (WHOLE[:1499], "loses 1 day"),
        (WHOLE[1250:1505], "start on 2019-10-17, not 2015-01-01, which loses 1,250 days"),
        (WHOLE[np.r_[:1300, 1320:1505]], "20 returns from 2019-12-26 to 2020-01-22 are gone"),
        (ONLY_AAA, "BBB has no prices"),
        (FILLED, "stand still: BBB on 200 days from 2019-12-26"),
    ],
)
def test_each_loss_is_named(new, words):
    (loss,) = lost_history(new, BEFORE, DataSettings())
    assert words in loss


@given(st.integers(0, 500), st.integers(0, 5), st.integers(600, 1400))
def test_a_window_that_rolls_and_a_withdrawn_price_are_ordinary(gained, further, withdrawn):
    rows = np.setdiff1d(np.arange(gained + further, 1500 + gained), [withdrawn, withdrawn + 1])
    assert lost_history(WHOLE[rows], BEFORE, DataSettings()) == []


def test_what_the_settings_leave_out_is_no_loss_but_hides_no_other():
    settings = DataSettings(start=date(2019, 10, 16), end=date(2020, 6, 30), exclude="BBB")
    within = ONLY_AAA[1250:1434]
    assert lost_history(within, BEFORE, settings) == []
    assert "not 2020-06-30" in lost_history(within[:-30], BEFORE, settings)[0]
