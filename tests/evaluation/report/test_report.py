import re
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread

import synth_models as sm
from synth_models.evaluation import report, scorecard
from synth_models.evaluation.card import GATES
from synth_models.evaluation.literature.projections import project
from synth_models.evaluation.ranking import rank
from synth_models.evaluation.report import Cell, figures, render, render_card

MARKUP = "<i>A&B</i> $x^$"


@pytest.fixture(scope="module")
def failing(returns):
    paths = np.random.default_rng(0).normal(0, 0.3 * returns.std(0), (100, 24, 3))
    planes = vars(project(paths, returns[:300], quick=True))
    return sm.evaluate(paths, returns[:300], returns[300:400]) | scorecard.Card(details=planes)


@pytest.fixture(scope="module")
def passing(failing):
    return replace(failing, gates=dict.fromkeys(GATES, True), reasons={})


@pytest.fixture
def drawn(monkeypatch):
    """The cards that a page asks to have drawn, without the cost of drawing them."""
    cards = []
    monkeypatch.setattr(figures.Chart, "png", lambda chart, card, titled: cards.append(card) or b"")
    return cards


def words(page):
    return " ".join(re.sub(r"<style>.*</style>|<[^>]+>", " ", page, flags=re.DOTALL).split())


def inked(png):
    """Whether an image holds data, which is drawn in blue."""
    pixels = imread(BytesIO(png))
    return np.sum(pixels[..., 2] - pixels[..., 0] > 0.2) > 50


def test_a_stored_card_draws_every_figure(failing, tmp_path):
    failing.save(tmp_path / "card")
    images = figures.card_figures(scorecard.Card.load(tmp_path / "card"))
    assert list(images) == list(figures.CHARTS)
    assert [name for name, png in images.items() if not inked(png)] == []


def test_a_section_draws_its_own_figures(returns):
    card = scorecard.privacy(returns[600:].reshape(25, 24, 3), returns[:300], returns[300:400])
    assert list(figures.card_figures(card)) == ["nearness"]


def test_losses_and_fans_take_odd_input():
    steps = np.arange(5000)
    curves = {"fit/nll": (steps, 1 / (1 + steps)), MARKUP: ([0, 1, 2], [1, np.nan, -1]), "empty/loss": ([], [])}
    assert inked(figures.loss_figure(curves))
    assert not inked(figures.loss_figure({}))
    assert inked(figures.fan_figure(np.linspace([1, 0.9], [1, 1.1], 100), MARKUP, {"VaR": 0.91}))


def test_one_asset_and_one_day_make_a_whole_page():
    rng = np.random.default_rng(0)
    card = sm.evaluate(rng.normal(size=(500, 1, 1)), rng.normal(size=200), rng.normal(size=50))
    page = render_card(card, "vendor.csv", dates=np.busday_offset("2024-01-02", np.arange(50)))
    assert "vendor.csv passes every gate." in words(page)
    assert "passed untested" in words(page)
    assert page.count("<img") == 5
    assert all(
        link.startswith(("data:image/png;base64,iVBOR", "#")) for link in re.findall('(?:src|href)="(.*?)"', page)
    )


def test_the_verdict_comes_first_and_every_cell_is_shown(drawn, passing, failing):
    cells = [
        Cell("garch", 0, card=passing, lineage={"Fit id": "f00d"}, losses={"fit/nll": ([1, 2], [2.0, 1.0])}),
        Cell("thin", 0, card=failing),
        Cell("hasty", 0, card=passing, quick=True),
        Cell("broken", 3, "failed", error="it diverged"),
        Cell("old", 0, "stale", card=replace(passing)),
        Cell("new", 0, "missing"),
    ]
    ranking = rank({cell.model: [cell.card] for cell in cells[:3]}, {"hasty": "quick run"})
    text = words(render(ranking, cells, {"Holdout": "100 days"}, ["A", "B", "C"]))
    order = ["garch wins.", "Why a model", "Fan charts", "PCA and t-SNE", "VaR breaches", "Training losses", "f00d"]
    assert sorted(order, key=text.index) == order
    for phrase in ["1 stale 1 failed 1 missing of 6", "hasty quick run", "it diverged", "100 days", "no guarantee"]:
        assert phrase in text
    assert failing.reasons["not_collapsed"] in text
    assert cells[4].card not in drawn


def test_scenarios_made_elsewhere_get_their_faults_and_no_winner(drawn, failing):
    text = words(render_card(failing, "vendor.csv"))
    assert f"vendor.csv fails {len(failing.reasons)} of 6 gates: collapsed" in text
    assert "wins" not in text
    verdict = text[: text.index("Gates")]
    assert f"breached on {failing.metrics['breaches_99_1d_long_only']:.1%} of days" in verdict
    assert f"Volatility ratio {failing.metrics['volatility_ratio']:.2f}" in verdict


def breaches_label(card):
    axes = Figure().subplots()
    figures.CHARTS["breaches"].draw(axes, card)
    return axes.get_xlabel()


@pytest.mark.parametrize("standard", ["conditional", "unconditional"])
def test_the_card_the_page_and_the_figure_name_the_standard_of_coverage(drawn, passing, returns, standard):
    card = passing | scorecard.risk(returns[600:, None], returns[:300], returns[300:550], standard=standard)
    assert f"passes coverage by the {standard} standard" in repr(card)
    assert re.findall(r"Coverage is held to the (\w+) standard", words(render_card(card, "paths"))) == [standard]
    most = int(250 * card.limits["breaches_99_1d_long_only"][1])
    assert breaches_label(card).endswith(f"the {standard} standard allows 0 to {most}")


def test_a_card_of_scorecard_3_loads_and_claims_no_standard(drawn, failing, tmp_path):
    metrics = {name: value for name, value in failing.metrics.items() if name != "conditional_standard"}
    replace(failing, metrics=metrics).save(tmp_path / "card")
    card = scorecard.Card.load(tmp_path / "card")
    text = words(render_card(card, "paths"))
    assert "from an earlier scorecard" in text and "Coverage is held to" not in text
    assert breaches_label(card) == "day of the holdout"


def test_a_page_without_scores():
    text = words(render(rank({}), [Cell("garch", 0, "failed", error="out of memory")]))
    assert "No model has been scored." in text
    assert "out of memory" in text


def test_users_text_stays_text(drawn, passing, failing):
    cells = [Cell(MARKUP, 0, card=passing, lineage={MARKUP: MARKUP}), Cell(MARKUP, 1, "failed", error=MARKUP)]
    data, symbols = {MARKUP: MARKUP}, [MARKUP] * 3
    for page in render(rank({MARKUP: [passing]}), cells, data, symbols), render_card(failing, MARKUP, data, symbols):
        assert "<i>" not in page
        assert "&lt;i&gt;A&amp;B" in page


def test_a_large_grid_pictures_the_lowest_seed_of_the_leading_models(drawn, passing):
    first = replace(passing)
    cards = {f"model{model:02}": [passing] * 9 + [first] for model in range(20)}
    cells = [Cell(model, 9 - place, card=card) for model, seeds in cards.items() for place, card in enumerate(seeds)]
    text = words(render(rank(cards), cells))
    assert set(drawn) == {first}
    assert f"the first {report.MAX_PICTURED} of 20 models" in text
    assert text.count("seed 9 current") == 20
