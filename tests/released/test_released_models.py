"""Models that the release saved draw what they drew then. write_models.py wrote them."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import synth_models as sm
from synth_models.files import read_arrays, write_arrays
from synth_models.models.registry import model_class
from synth_models.models.stepwise import History

HERE = Path(__file__).parent
FILES = {path.stem: path for path in sorted(HERE.glob("models/*.safetensors"))}
draws = runpy.run_path(str(HERE / "write_models.py"))["draws"]


def assert_close(drawn, expected):
    """Up to the rounding of single precision on another CPU."""
    np.testing.assert_allclose(drawn, expected, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("name", FILES)
def test_a_released_model_keeps_its_draws_and_digest_even_when_saved_again(name, tmp_path):
    expected = dict(np.load(FILES[name].with_suffix(".npz")))
    rows, digest = expected.pop("rows"), expected.pop("digest")
    sm.load(FILES[name]).save(tmp_path / "again")
    for path in (FILES[name], tmp_path / "again"):
        model = sm.load(path)
        drawn = draws(model, rows)
        assert (model.weights_digest, drawn.keys()) == (digest, expected.keys())
        for request, paths in expected.items():
            assert_close(drawn[request], paths)


@pytest.mark.parametrize("name", ["garch", "volnet", "tforcing", "timegci"])
def test_a_released_model_continues_from_its_last_day(name):
    model, expected = sm.load(FILES[name]), np.load(FILES[name].with_suffix(".npz"))["whole_history"]
    as_registered = model.scaler.inverse(
        model.weights["rows"]
    )  # by the code that MLflow keeps with a released champion
    for history in (History.FITTED, as_registered):
        assert_close(model.sample(8, seed=5, history=history), expected)


def test_a_released_model_that_is_fitted_again_is_saved_as_a_current_one(returns, tmp_path):
    sm.load(FILES["garch"]).fit(returns).save(tmp_path / "refitted")
    assert read_arrays(tmp_path / "refitted")[1]["version"] == model_class("garch").version


@pytest.mark.parametrize(
    ("name", "version", "remedy"),
    [("volnet", 3, "fit it again"), ("timegan", 1, "fit it again"), ("garch", 99, "upgrade synthmarket")],
)
def test_a_version_that_was_never_released_is_refused_by_name(name, version, remedy, tmp_path):
    arrays, header = read_arrays(FILES[name])
    write_arrays(tmp_path / "model", arrays, **header | {"version": version})
    with pytest.raises(sm.SynthError, match=f"version {version} of {name}.*{remedy}"):
        sm.load(tmp_path / "model")
