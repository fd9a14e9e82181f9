import numpy as np
import pytest

import synth_models as sm
from synth_models.scenarios.amounts import read_level, read_shock, read_weights

SYMBOLS = ["GE", "KO", "7203", "EURUSD=X", "BP LN EQUITY"]


@pytest.mark.parametrize(
    "typed",
    [
        "GE=0.6,KO=0.4",
        " ge = 60% , Ko = 40 %,",
        "GE:.6 KO:.4",
        "GE=0,6; KO=0,4",
        "GE=0,6,KO=0,4",
        "GE=60,KO=40",
        "GE=+6e-1,\nKO=0.4,7203=0",
        {"ge": np.float32(0.6), "KO": 0.4},
    ],
)
def test_weights_as_people_type_them(typed):
    assert read_weights(typed, SYMBOLS)[0] == pytest.approx({"GE": 0.6, "KO": 0.4})


@pytest.mark.parametrize(
    ("typed", "meant", "percentages"),
    [
        ("GE=60,KO=38", [0.6, 0.38], True),
        ({"GE": 60, "KO": 38}, [0.6, 0.38], True),
        ("GE=60%,KO=38", [0.6, 0.38], True),
        ("GE=98%,KO=2", [0.98, 0.02], True),
        ("GE=97,KO=0.5", [0.97, 0.005], True),
        ("GE=100,KO=-100", [1, -1], True),
        ("GE=150,KO=-55", [1.5, -0.55], True),
        ("GE=50", [0.5], True),
        ("GE=1.3,KO=-0.3", [1.3, -0.3], False),
        ("GE=2", [2], False),
        ("GE=3,KO=-3", [3, -3], False),
        ("GE=5,KO=-4", [5, -4], False),
        ("GE=100%,KO=0.3", [1, 0.3], False),
        ("GE=6%,KO=3.8%", [0.06, 0.038], False),
        ("GE=900%", [9], False),
    ],
)
def test_percentages_are_told_from_leverage(typed, meant, percentages):
    weights, notes = read_weights(typed, SYMBOLS)
    assert list(weights.values()) == pytest.approx(meant)
    assert any("read as percentages" in note for note in notes) == percentages
    assert any("at no interest" in note for note in notes) == (sum(meant) != pytest.approx(1))


def test_odd_symbols_and_short_books_are_used_as_given():
    weights, notes = read_weights("GE=1,7203=\N{MINUS SIGN}1,eurusd=x=50%,BP LN Equity=-0.25", SYMBOLS)
    assert weights == {"GE": 1, "7203": -1, "EURUSD=X": 0.5, "BP LN EQUITY": -0.25}
    assert "25.0%" in notes[0]
    assert read_weights("Equal", SYMBOLS) == (dict.fromkeys(SYMBOLS, 0.2), [])


@pytest.mark.parametrize(
    ("read", "typed", "words"),
    [
        (read_weights, "GE=0.5,ge=0.5", "GE is named twice"),
        (read_weights, "GE=0.5,IBM=0.5", "unknown symbol 'IBM'.*GE, KO"),
        (read_weights, "GE,KO", "cannot read 'GE,KO'"),
        (read_weights, "GE=nan", "cannot read"),
        (read_weights, "GE=1e999", "must be a number"),
        (read_weights, "", "holds nothing"),
        (read_weights, "GE=6000,KO=3000", "9,000 times the capital.*% sign"),
        (read_weights, "GE=6000%,KO=4000%", "100 times the capital"),
        (read_weights, "GE=5,KO=3", "GE=5 may be a percentage.*GE=5%"),
        (read_weights, "GE=12", "GE=12 may be"),
        (read_weights, "GE=60,KO=0.4", "GE=60 may be"),
        (read_weights, "GE=60%,KO=2", "KO=2 may be"),
        (read_weights, "GE=100%,KO=-1", "KO=-1 may be"),
        (read_weights, [0.5, 0.5], "map symbols"),
        (read_shock, "GE=-20", "a fall of a fifth is -20%"),
        (read_shock, "GE=-100%", "outside -99%"),
    ],
)
def test_amounts_that_cannot_be_meant_are_refused(read, typed, words):
    with pytest.raises(sm.SynthError, match=words):
        read(typed, SYMBOLS)


@pytest.mark.parametrize("level", ["0.01", "100", "high", "nan"])
def test_a_level_is_a_confidence(level):
    with pytest.raises(sm.SynthError, match="level must be"):
        read_level(level)
