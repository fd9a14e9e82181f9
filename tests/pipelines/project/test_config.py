"""What synth.toml accepts, and what it says of the rest."""

import pytest

from pipelines.project.config import read_config
from synth_models.errors import SynthError


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "synth.toml").write_text(text)
        return read_config(tmp_path / "synth.toml")

    return read


@pytest.mark.parametrize(
    ("short", "full"),
    [
        ("grid.seeds = 7", "grid.seeds = [7]"),
        ('grid.seeds = "1, 2"', "grid.seeds = [1, 2]"),
        ('grid.models = "garch"', 'grid.models = ["garch"]'),
        ('grid.models = "garch, volnet"', 'grid.models = ["garch", "volnet"]'),
        ("split.train_end = 2018", "split.train_end = 2018-12-31"),
        ('split.train_end = "2018-04"', "split.train_end = 2018-04-30"),
        ('split.holdout = "30%"', "split.holdout = 0.3"),
        ('training.device = "GPU"', 'training.device = "cuda"'),
    ],
)
def test_a_setting_with_one_plain_meaning_is_taken(read, short, full):
    assert read(short) == read(full) != read("")


def test_the_settings_that_stored_ids_digest_keep_their_form(read):
    config = read("split.train_end = 2018-04-30")
    assert config.split.model_dump(mode="json") == {"holdout": 0.2, "train_end": "2018-04-30"}
    assert config.evaluation.model_dump() == {"paths": 4096, "horizon": 24}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seeds = 42", "seeds: no such setting; it belongs under [grid]"),
        ('models = "garch"', "models: the list of models belongs under [grid]"),
        ("grid.seed = 42", "grid.seed: no such setting (did you mean 'seeds'?)"),
        ("grid.seeds = 1.5", "grid.seeds: must be a whole number, not 1.5"),
        ("grid.seeds = true", "grid.seeds: must be a whole number, not True"),
        ("grid.seeds = [-1]", "grid.seeds: must be at least 0, not -1"),
        ("grid.seeds = []", "grid.seeds: must name at least one; leave the line out for the default"),
        (f"grid.seeds = {list(range(1001))}", "grid.seeds: must name at most 1,000"),
        ("grid.models = [3]", "grid.models: must be text in quotes, not 3"),
        ("split.holdout = 20", "split.holdout: must be below 1, not 20"),
        ("evaluation.paths = 1e6", "evaluation.paths: must be at most 100,000, not 1000000.0"),
        ('cluster.enabled = "maybe"', "cluster.enabled: must be true or false, not 'maybe'"),
        ("grid = 3", "grid: must be a table of settings, under a heading in square brackets, not 3"),
        ('training.device = "tpu"', """or one GPU such as "cuda:0", not 'tpu'"""),
        ("grid.models = garch", """Text needs quotes and a list needs brackets: ["garch", "volnet"]"""),
    ],
    ids=lambda text: text[:24],
)
def test_any_other_gets_one_plain_finding(read, text, message):
    with pytest.raises(SynthError) as error:
        read(text)
    assert str(error.value).endswith(message)
