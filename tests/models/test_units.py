"""A history in other units is refused wherever it enters, and real returns never are."""

import numpy as np
import polars as pl
import pytest

import synth_models as sm

SYMBOLS = ["A", "B", "C", "PEG", "BILL"]


@pytest.fixture(scope="module")
def rows(returns):
    """Three stocks, a pegged currency, and a bill fund that earns 0.05% a year."""
    rng = np.random.default_rng(1)
    return np.column_stack([returns[:600], rng.normal(0, 5e-5, 600), rng.normal(2e-6, 2e-6, 600)])


@pytest.fixture(scope="module")
def model(rows):
    return sm.create("garch").fit(pl.DataFrame(rows, schema=SYMBOLS))


WRONG = {
    "prices": (lambda rows: 50 * np.exp(rows.cumsum(0)), "prices"),
    "prices under a cent": (lambda rows: 0.009 * np.exp(rows.cumsum(0)), "prices"),
    "gross returns": (np.exp, "gross returns"),
    "percent": (lambda rows: 100 * rows, "percent"),
    "a hundredth": (lambda rows: rows / 100, "too small"),
}


@pytest.mark.parametrize("fault", WRONG)
def test_a_history_in_other_units_is_refused_and_the_wrong_columns_are_named(model, rows, fault):
    convert, message = WRONG[fault]
    with pytest.raises(sm.SynthError, match=f"of A, B, C.*{message}"):
        model.sample(1, history=convert(rows[-100:]))
    history = rows[-100:].copy()
    history[:, 1] = convert(history[:, 1])
    with pytest.raises(sm.SynthError, match=f"of B [al].*{message}"):
        model.sample(1, history=history)


@pytest.mark.parametrize(
    ("part", "fault"),
    [(np.s_[-200:], "percent"), (np.s_[-10:], "percent"), (np.s_[100:220], "percent"), (np.s_[-1:], "prices")],
)
def test_a_history_of_which_a_part_is_in_other_units_is_refused(model, rows, part, fault):
    convert, message = WRONG[fault]
    history = rows.copy()
    history[part] = convert(history[part])
    with pytest.raises(sm.SynthError, match=message):
        model.sample(1, history=history)


@pytest.mark.parametrize("fault", ["prices", "gross returns", "percent", "a hundredth"])
def test_a_few_days_are_enough_when_most_assets_are_wrong(model, fault):
    days = np.array([[0.01, -0.02, 0.005, 0, 0], [-0.007, 0.01, 0.004, 0, 0], [0.006, 0.015, -0.006, 0, 0]])
    with pytest.raises(sm.SynthError, match="the history's values"):
        model.sample(1, history=WRONG[fault][0](days))


def test_every_call_that_takes_a_history_checks_it(returns):
    model = sm.create("timegci", steps=1, warmup_steps=1, joint_steps=1).fit(returns[:200])
    calls = [
        lambda history: model.sample(1, history=history),
        lambda history: model.stream(1, history=history),
        lambda history: next(model.forecast(history, [5], 1)),
        lambda history: model.score(returns[None, :24], history=history),
    ]
    for call in calls:
        call(returns[:50])
        with pytest.raises(sm.SynthError, match="percent"):
            call(100 * returns[:50])


def test_real_returns_pass_however_unlike_the_training_period(model, rows):
    rng = np.random.default_rng(2)

    def with_column(symbol, values):
        history = rows[-len(values) :].copy()
        history[:, SYMBOLS.index(symbol)] = values
        return history

    histories = [
        np.array([[-0.25, -0.3, -0.2, 0, 0]]),  # a day like that of October 1987
        np.array([[1e-4, -2e-4, 1e-4, 0, 0]]),  # a very quiet day
        10 * rows[-20:],
        with_column("C", [-2.9]),  # a bankruptcy
        with_column("C", [-0.37, -0.94, -0.24, -0.6, 0.27, 0.36, 0.2]),  # a rescue
        with_column("C", np.full(30, 0.095)),  # limit up
        with_column("PEG", np.append(-0.3, rng.normal(0, 0.03, 250))),
        with_column("PEG", np.zeros(250)),
        with_column("BILL", rng.normal(2e-4, 1e-5, 250)),  # 5% a year
        with_column("A", np.zeros(100)),
        with_column("A", rng.normal(0, 1e-7, 100)),  # halted, in adjusted prices
        with_column("A", np.where(rng.random(250) < 0.9, 0, 3 * rows[:250, 0])),
        with_column("B", rng.choice([-2e-4, 0, 2e-4], 120)),  # pinned by a takeover bid
        with_column("B", 3e-5 * rng.integers(-6, 7, 120)),  # newly pegged
        np.zeros((5, 5)),
    ]
    for history in histories:
        assert np.isfinite(model.sample(2, history=history)).all()
