"""`sm.evaluate` as users call it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import synth_models as sm
from synth_models.evaluation import inputs, scorecard
from synth_models.evaluation.card import GATES, HEADLINE, Card
from synth_models.evaluation.fidelity.scores import headline

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(0, 0.01, shape)


@pytest.fixture(scope="module")
def data(returns):
    train = returns[:600]
    return (
        np.random.default_rng(0).multivariate_normal(train.mean(0), np.cov(train.T), (200, 24)),
        train,
        returns[600:800],
    )


@pytest.fixture(scope="module")
def card(data):
    return sm.evaluate(*data)


def test_a_card_holds_plain_numbers_and_every_gate(card, data):
    assert {type(value) for value in card.metrics.values()} == {float}
    assert {type(value) for value in card.gates.values()} == {bool}
    assert set(card.gates) == set(GATES)
    assert set(card.reasons) == {gate for gate, passed in card.gates.items() if not passed}
    assert headline(*data[:2]) == {name: card.metrics[name] for name in HEADLINE if name not in ("fz0", "crps")}


def test_a_card_survives_a_file(card, tmp_path):
    card.save(tmp_path / "card")
    np.testing.assert_equal(vars(Card.load(tmp_path / "card")), vars(card))


def test_the_notebooks_suite_is_a_section_that_can_be_stored(data, tmp_path):
    scorecard.notebook(data[0][:20], *data[1:], quick=True).save(tmp_path / "card")
    card = Card.load(tmp_path / "card")
    assert card.metrics["tstr_ratio"] == pytest.approx(1, abs=0.2)
    assert card.details["synthetic_tsne"].shape == (20, 2)


def test_a_model_that_continues_a_history_is_walked_through_the_holdout(data):
    paths, train, holdout = data[0], data[1], data[2][:30]
    model = sm.create("garch").fit(train)

    def forecast(origins, draws, horizon):
        return model.forecast(np.vstack([train, holdout]), [len(train) + i for i in origins], draws, horizon, seed=3)

    card = scorecard.risk(paths, train, holdout, model=model, seed=3)
    assert card.metrics["conditional"] == 1
    np.testing.assert_equal(vars(card), vars(scorecard.risk(paths, train, holdout, forecast=forecast, seed=3)))


def test_any_other_model_is_held_to_the_conditional_standard_too(data):
    card = sm.evaluate(*data, model=sm.create("gaussian").fit(data[1]))
    assert (card.metrics["conditional"], card.metrics["conditional_standard"]) == (0, 1)
    assert scorecard.risk(*data, standard="conditional").metrics.items() <= card.metrics.items()


def test_column_order_changes_nothing(card, data):
    other = sm.evaluate(*(part[..., [2, 0, 1]] for part in data))
    assert other.metrics == pytest.approx(card.metrics, rel=1e-4, abs=1e-7)
    assert other.gates == card.gates


def test_units_change_only_the_scores_that_have_them(card, data):
    other = sm.evaluate(*(100 * part for part in data))
    expected = {
        name: value + np.log(100)
        if name.startswith("fz0")
        else value * 100 ** name.startswith(("crps", "var_", "es_975"))
        for name, value in card.metrics.items()
    }
    assert other.metrics == pytest.approx(expected, rel=1e-4, abs=1e-7)
    assert other.gates == card.gates


def test_each_assets_own_unit_leaves_fidelity_alone(card, data):
    scores = scorecard.fidelity(*(part * [100, 1, 0.01] for part in data[:2])).metrics
    assert scores == pytest.approx({name: card.metrics[name] for name in scores})


def test_frames_are_matched_by_name(card, data):
    paths, train, holdout = data
    train = pd.DataFrame(train, pd.bdate_range("2020-01-01", periods=len(train)), ["A", "B", "C"])
    holdout = pl.DataFrame(holdout, ["A", "B", "C"], orient="row").select("C", "A", "B")
    assert sm.evaluate(paths.tolist(), train, holdout).metrics == card.metrics


@pytest.mark.parametrize(
    ("paths", "train", "holdout"),
    [
        ((2000, 1, 2), (300, 2), (100, 2)),
        ((500, 2, 2), (300, 2), (100, 2)),
        ((1, 2520, 2), (300, 2), (100, 2)),
        ((5, 24, 2), (100, 2), (20, 2)),
        ((100, 24), (300,), (100,)),
        ((100, 10, 30), (120, 30), (40, 30)),
    ],
    ids=["one day", "two days", "one long path", "the least of all", "one asset", "more assets than days"],
)
def test_odd_shapes_are_scored(paths, train, holdout):
    card = sm.evaluate(normal(*paths).astype(np.float32), normal(*train), normal(*holdout))
    assert card.passed, card.reasons
    assert np.isfinite([*card.metrics.values(), *np.ravel(list(card.bands.values()))]).all()


@pytest.mark.parametrize("value", [0, 0.001])
def test_constant_paths_are_collapsed_and_not_an_error(value):
    card = sm.evaluate(np.full((50, 24, 2), value), normal(300, 2), normal(100, 2))
    assert not card.gates["not_collapsed"]
    assert not card.gates["coverage"]
    assert np.isfinite(list(card.metrics.values())).all()


def test_twin_assets_and_stale_prices_are_scored():
    paths, train, holdout = (
        np.stack([part * (np.abs(part) > 0.005)] * 2, axis=-1) for part in (normal(200, 24), normal(500), normal(200))
    )
    card = sm.evaluate(paths, train, holdout)
    assert card.passed, card.reasons
    assert np.isfinite(list(card.metrics.values())).all()


def test_a_great_many_paths_are_sampled():
    paths = np.broadcast_to(normal(1, 24, 2), (100_000, 24, 2))
    assert inputs.synthetic_windows(paths, normal(300, 2), 0).shape == (inputs.MAX_SCORED_DAYS // 24, 24, 2)


def with_gap(array):
    array[7, 1] = np.nan
    return array


def frame(days, *names):
    return pl.DataFrame(normal(days, len(names)), names, orient="row")


def fitted(*names):
    return sm.create("gaussian").fit(frame(300, *names))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"paths": normal(50, 24, 3)}, r"shaped \[paths, horizon, 2 assets\], not \[50, 24, 3\]"),
        ({"paths": normal(500, 2)}, "shaped"),
        ({"paths": normal(2, 24, 2)}, "needs 100 days of paths in all, not 2 paths of 24"),
        ({"paths": normal(0, 24, 2)}, "not 0 paths"),
        ({"paths": with_gap(normal(50, 24, 2))}, "the first is path 7"),
        ({"paths": 100 + normal(50, 24, 2)}, "paths look like prices"),
        ({"paths": 1e9 * normal(50, 24, 2)}, "not returns"),
        ({"paths": "paths.npy"}, "must be numbers"),
        ({"paths": [normal(24, 2), normal(20, 2)]}, "must be numbers"),
        ({"train": 100 + normal(300, 2)}, "training returns look like prices"),
        ({"train": normal(99, 2)}, "at least 100 days of training returns, not 99"),
        ({"train": normal(300, 2) * [1, 0]}, "column 1 never vary"),
        ({"holdout": normal(19, 2)}, "at least 20 days of holdout"),
        ({"holdout": with_gap(normal(100, 2))}, "row 7 of column 1"),
        ({"holdout": normal(100, 3)}, "holdout has 3 assets"),
        ({"holdout": normal(300, 2)[200:]}, "repeats training days"),
        ({"holdout": normal(400, 2)[::-1], "train": normal(400, 2)[::-1][100:]}, "repeats training days"),
        ({"train": frame(300, "A", "B"), "holdout": frame(100, "A", "C")}, "lacks B"),
        ({"seed": -1}, "seed must be"),
        ({"standard": "strict"}, "must be 'conditional' or 'unconditional'"),
        ({"standard": "unconditional", "forecast": print}, "a forecast is held to the conditional standard"),
        ({"model": "garch"}, "must be a fitted generator"),
        ({"model": sm.create("gaussian")}, "must be a fitted generator"),
        ({"model": fitted("A", "B", "C")}, "fitted on 3 assets, and the training returns have 2"),
        ({"model": fitted("A", "B"), "train": frame(300, "B", "A")}, "the model's columns, in order: A, B"),
        ({"model": fitted("A", "B"), "forecast": print}, "either model or forecast"),
        ({"model": fitted("A", "B"), "standard": "unconditional"}, "a model is held to the conditional standard"),
        ({"forecast": "garch"}, "must be a function"),
        ({"forecast": lambda origins, paths, days: []}, "stopped before holdout day 0"),
        ({"forecast": lambda origins, paths, days: [np.zeros((5, days, 2))]}, r"shaped \[10000, 1, 2\]"),
        ({"forecast": lambda origins, paths, days: [np.full((paths, days, 2), np.inf)]}, "infinite"),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, message):
    good = {"paths": normal(50, 24, 2), "train": normal(300, 2), "holdout": normal(100, 2)}
    with pytest.raises(sm.SynthError, match=message):
        sm.evaluate(**good | change)


def test_a_cash_like_asset_does_not_swamp_fz0():
    def cash_and_stock(*shape, seed=0):
        return normal(*shape, 2, seed=seed) * [0.002, 1] + [1.2e-4, 0]

    train, holdout = cash_and_stock(600), cash_and_stock(250)
    scores = [scorecard.risk(cash_and_stock(500, 24, seed=seed), train, holdout).metrics["fz0"] for seed in range(3)]
    wide = scorecard.risk(cash_and_stock(500, 24) * [3, 1] - [2.4e-4, 0], train, holdout).metrics["fz0"]
    assert np.ptp(scores) < 0.02 and max(scores) < wide
