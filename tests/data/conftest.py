import pytest

from synth_models.data.panel import log_returns
from synth_models.data.settings import DataSettings
from synth_models.data.sources import load_prices
from tests.data.made_up import DAYS, walk


@pytest.fixture(scope="session")
def load(tmp_path_factory):
    """Write files (text, bytes, or a function of the path) to a new folder, and read that folder's prices."""

    def load(files, **settings):
        root = tmp_path_factory.mktemp("prices")
        for name, content in (files if isinstance(files, dict) else {"KO.csv": files}).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            if callable(content):
                content(root / name)
            else:
                (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_prices(DataSettings(**{"prices": "."} | settings), root)

    return load


@pytest.fixture
def prices():
    return walk(len(DAYS))


@pytest.fixture(scope="session")
def panel(load):
    def panel(text, **settings):
        returns, notes = log_returns(load(text, **settings).table, DataSettings(**settings))
        return returns, "\n".join(notes)

    return panel
