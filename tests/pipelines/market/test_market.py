import json
import re
import runpy
import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path

import exchange_calendars
import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from pipelines import outside
from pipelines.cli import app
from pipelines.lineage import trace
from pipelines.market import Caveat, Market
from pipelines.project.provenance import versions
from pipelines.project.tasks import Cell
from pipelines.tracking.weights import load_model
from synth_models import SynthError
from synth_models.digests import sha256
from tests.pipelines.desk import Desk, prices

pytestmark = [pytest.mark.xdist_group("scenarios"), pytest.mark.filterwarnings("ignore::pipelines.market.Caveat")]

ROOT = Path(__file__).parents[3]
LAST, CUT = date(2022, 12, 23), date(2020, 9, 30)


def london_prices():
    """Eleven years of two correlated stocks whose volatility clusters, on London's trading days."""
    days = exchange_calendars.get_calendar("XLON", start="2012-01-03", end=str(LAST)).sessions.to_numpy()
    variance, rows = np.ones(2), []
    for shock in np.random.default_rng(0).standard_t(8, (len(days), 2)) @ [[0.866, 0.52], [0, 0.69]]:
        rows.append(np.sqrt(variance) * shock)
        variance = 0.04 + 0.08 * rows[-1] ** 2 + 0.88 * variance
    wide = pl.DataFrame(100 * np.exp(0.01 * np.cumsum(rows, 0)), ["AAA", "BBB"])
    wide = wide.with_columns(timestamp=days.astype("datetime64[D]"))
    return wide.unpivot(index="timestamp", variable_name="symbol", value_name="adj_close")


@pytest.fixture(scope="module")
def london(tmp_path_factory):
    """A project with `garch` as its champion, and a quick fit of `volnet`. Leave it as it is."""
    desk = Desk.new(tmp_path_factory.mktemp("london"), grid={"models": ["garch", "volnet"], "seeds": [1]})
    desk.write(london_prices())
    assert desk.do("ingest") is None
    for model in ("garch", "volnet"):
        assert (desk.do("prepare", model) or desk.do("cell", f"{model}|1", quick=model == "volnet")) is None
    assert desk.do("publish") is None
    return desk


@pytest.fixture
def synth(monkeypatch):
    """Runs a command in this process, and gives what it printed."""

    def run(folder, command, *more):
        monkeypatch.chdir(folder)
        result = CliRunner().invoke(app, [*command.split(), *map(str, more)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def close(day, symbol):
    return london_prices().filter(timestamp=day, symbol=symbol)["adj_close"].item()


def test_a_sample_continues_from_the_last_close_on_the_exchanges_own_days(london, synth, tmp_path):
    output = synth(london.root, "sample --paths 20 --horizon 2520 --seed 5 --out", out := tmp_path / "s.parquet")
    assert "garch (the champion" in output and "XLON" in output and "Caveat" not in output
    table = pl.read_parquet(out)
    assert table.shape == (20 * 2520 * 2, 6)
    assert table.row(1)[:4] == (0, 1, date(2022, 12, 28), "BBB")  # New York opened on the 27th
    assert table["price"][1] == pytest.approx(close(LAST, "BBB") * np.exp(table["log_return"][1]))
    market = Market(london.root)
    assert market.table(20, 2520, seed=5).equals(table)
    model = load_model(london.project, london.champion.champion.fit)
    np.testing.assert_array_equal(table["log_return"], model.sample(20, 2520, history=market.history, seed=5).ravel())
    assert not np.array_equal(market.returns(20, 5, seed=5), market.returns(20, 5, seed=6))
    assert str(Market(london.root, calendar="XNYS").dates(1)[0]) == "2022-12-27"


@pytest.mark.parametrize("name", ["s.parquet", "s.csv"])
def test_a_file_tells_its_lineage_away_from_the_project(london, synth, tmp_path, name):
    synth(london.root, "sample --paths 3 --seed 9 --volatility 2 --out", tmp_path / name)
    chain, fit = json.loads(synth(tmp_path, f"lineage {name} --json")), london.champion.champion.fit
    assert (chain["format"], chain["scenarios"]["seed"], chain["start"]["volatility"]) == (1, 9, 2)
    assert chain["model"]["data"]["train"]["digest"] == fit.fields["train_digest"]
    assert chain["model"]["code"]["digest"] == london.tracker.run(fit.run_id).data.tags["code.digest"]
    text = synth(tmp_path, f"lineage {name}")
    for fact in (sha256(london.root / "prices.csv"), fit.fit_id, fit.weights_digest, london.fit("garch|1").run_id):
        assert fact in text


def test_every_kind_of_run_leads_back_to_the_source_file(london, synth):
    champion, fit = london.champion.champion, london.fit("garch|1")
    for run_id in (fit.run_id, champion.fit.run_id, champion.leaderboard_run_id):
        text = synth(london.root, f"lineage {run_id}")
        facts = (sha256(london.root / "prices.csv"), fit.data.train.digest, fit.run_id, fit.fit_id, "window=24")
        assert all(fact in text for fact in (*facts, "seed: 1", f"version={versions()['code.version']}")), text
    assert trace(fit.run_id, london.root)["settings"] == {"scaler": "standard", "window": 24}
    for target, words in (("0" * 32, "0" * 32), ("nothing.csv", "neither a file nor")):
        with pytest.raises(SynthError, match=words):
            trace(target, london.root)


def test_no_later_price_moves_a_past_start(london, tmp_path):
    other = london.copy(tmp_path / "other")
    later = pl.col("timestamp") > date(2021, 6, 4)
    other.write(london_prices().with_columns(pl.col("adj_close") ** pl.when(later).then(1.02).otherwise(1)))
    assert other.do("ingest") is None
    first, second = (Market(desk.root, as_of="2021-06-06") for desk in (london, other))  # a Sunday
    assert first.table(5, 10).equals(second.table(5, 10))
    assert (
        first.risk("equal", paths=400).backtest.tests["garch"].fz0 == second.risk("equal").backtest.tests["garch"].fz0
    )
    assert not np.array_equal(Market(london.root).returns(5, 10), Market(other.root).returns(5, 10))
    assert first.choice.fit == london.fit("garch|1") and not first.in_sample
    assert first.closes["AAA"] == close(date(2021, 6, 4), "AAA")
    assert "2021-06-04, the last on or before 2021-06-06" in str(first)


def test_a_start_inside_the_training_period_is_labelled_everywhere(london, synth, tmp_path):
    assert not Market(london.root, as_of=CUT).in_sample
    with pytest.warns(Caveat, match="IN SAMPLE"):
        Market(london.root, as_of="2020-09-29")
    assert "IN SAMPLE" in synth(london.root, "sample --as-of 2015-01-05 --out", out := tmp_path / "s.parquet")
    assert trace(out)["start"]["in_sample"] and "IN SAMPLE" in trace(out)["caveats"][0]
    output = synth(london.root, "risk --weights equal --as-of 2015-01-05 --chart", tmp_path / "fan.png")
    assert "IN SAMPLE" in output and "No backtest" in output


@pytest.mark.parametrize("day", ["2022-12-25", "25/12/2022", "Dec 24, 2022", np.datetime64("2022-12-23T16:30")])
def test_a_weekend_after_the_data_is_its_last_close(london, day):
    market = Market(london.root, as_of=day)
    assert (market.day, market.choice.fit, market.caveats) == (LAST, london.champion.champion.fit, [])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"as_of": "2011-12-30"}, "before the data"),
        ({"as_of": "2023-01-10"}, "after the data"),
        ({"as_of": "01/02/2020"}, "more than one day: write YYYY-MM-DD"),
        ({"as_of": "2020-02-30"}, "is no date"),
        ({"model": "garh"}, "did you mean 'garch'"),
        ({"model": "garch:2"}, "synth run --model garch --seed 2"),
        ({"shock": "AAA=-20%"}, "garch cannot take a shock; these can: volnet"),
        ({"volatility": 0}, "volatility must be"),
    ],
)
def test_what_cannot_be_done_is_refused_and_leaves_no_file(london, tmp_path, options, words):
    with pytest.raises(SynthError, match=words):
        Market(london.root, **options).write(tmp_path / "s.csv", 10, 10)
    assert not list(tmp_path.iterdir())


def test_a_sample_that_no_disk_could_hold_is_refused_before_it_begins(london, tmp_path):
    with pytest.raises(SynthError, match="free space"):
        Market(london.root).write(tmp_path / "s.parquet", 10**9, 25_200)
    assert not list(tmp_path.iterdir())


def test_a_sample_never_replaces_the_prices(london):
    with pytest.raises(SynthError, match="reads its prices"):
        Market(london.root).write(london.root / "prices.csv", 1, 1)


def test_a_shock_is_a_simple_return_that_spreads_to_other_assets_and_later_days(london, synth, tmp_path):
    output = synth(london.root, "sample --model volnet --shock aaa=-10% --out", out := tmp_path / "s.parquet")
    assert "AAA -10%" in output and "quick run" in output and "quick run" in trace(out)["caveats"][0]
    table = pl.read_parquet(out)
    np.testing.assert_allclose(table.filter(step=1, symbol="AAA")["price"], 0.9 * close(LAST, "AAA"))
    shocked, calm = table["log_return"].to_numpy().reshape(1000, 24, 2), Market(london.root, model="volnet")
    assert shocked[:, 0, 1].mean() < -0.02
    assert shocked[:, 1].std() > 1.3 * calm.returns(1000, 24)[:, 1].std()


def test_risk_is_that_of_the_sampled_prices_and_is_backtested_out_of_time(london, synth, tmp_path):
    chart = tmp_path / "fan.png"
    command = "risk --weights aaa=130%,BBB=-0.3 --horizon 5 --paths 4000 --level 99 --json --chart"
    risk = json.loads(synth(london.root, command, chart))
    ends = Market(london.root).table(4000, 5).filter(step=5)["price"].to_numpy().reshape(-1, 2)
    losses = np.sort((1 - ends / [close(LAST, "AAA"), close(LAST, "BBB")]) @ [1.3, -0.3])
    assert (risk["var"]["value"], risk["es"]["value"]) == pytest.approx((losses[-40], losses[-40:].mean()))
    assert risk["backtest"]["runs"] == {"garch": london.fit("garch|1").run_id} != {"garch": risk["model"]["run_id"]}
    assert risk["backtest"]["tests"]["garch"]["days"] == london.fit("garch|1").data.holdout.days
    assert chart.read_bytes().startswith(b"\x89PNG")
    plain, stressed = (Market(london.root, volatility=v).risk("AAA=1", 1, backtest=False).es.value for v in (1, 2))
    assert stressed == pytest.approx(2 * plain, rel=0.05)


def test_risk_sets_a_model_beside_garch_without_the_heavy_libraries(london, tmp_path):
    code = (
        "import sys; from pipelines.cli import app; app(sys.argv[1:], standalone_mode=False); "
        "assert not {'dagster', 'mlflow', 'torch', 'pandas'} & set(sys.modules)"
    )
    command = [sys.executable, "-c", code, "risk", "--weights", "AAA=0.5", "--model", "volnet"]
    run = subprocess.run([*command, "--chart", tmp_path / "f.png"], cwd=london.root, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    assert {"volnet", "garch"} <= {line.split()[0] for line in run.stdout.splitlines() if line.startswith("  ")}
    assert "add up to 50.0%" in run.stdout


def test_a_model_that_cannot_condition_says_so_and_refuses_stress(original):
    market = Market(original.root)
    assert "unconditional" in str(market) and market.calendar.name == "weekdays"
    assert market.closes["BBB"] == prices()["adj_close"][-1]
    record = market.risk("BBB=1").backtest
    assert list(record.tests) == ["gaussian", "garch"] and list(record.runs) == ["gaussian"]
    for stress in ({"as_of": "2021-01-04"}, {"volatility": 2}, {"shock": {"AAA": -0.1}}):
        with pytest.raises(SynthError, match=r"gaussian cannot .*; these can: .*(garch|volnet)"):
            Market(original.root, **stress).returns(1, 1)


def test_the_champion_keeps_its_symbols_when_the_data_move_on(desk):
    more = prices(910)
    desk.write(pl.concat([more, more.filter(symbol="AAA").with_columns(symbol=pl.lit("A"))]))
    assert "prices or their settings have changed" in str(Market(desk.root))
    assert desk.do("ingest") is None
    market = Market(desk.root)
    assert (market.symbols, market.closes["BBB"]) == (("AAA", "BBB"), more["adj_close"][-1])
    assert "fitted without A." in str(market)
    assert "gaussian seed 1 is stale" in str(Market(desk.root, model="gaussian"))
    desk.write(more.filter(symbol="AAA"))
    assert desk.do("ingest", accept_prices=True) is None
    market = Market(desk.root)
    assert "lack BBB" in str(market) and market.closes["BBB"] == prices()["adj_close"][-1]


def test_doubts_about_a_champion_or_a_named_model_are_shown(desk):
    records, champion = desk.project.records, desk.champion
    records.champion.write(champion.model_copy(update={"caveat": "None passes."}))
    assert "did not confirm this champion: None passes." in str(Market(desk.root))

    scores = records.scores("fidelity", Cell("gaussian", 1)).path
    scores.write_text(scores.read_text().replace('"tails":true', '"tails":false'))
    assert "failed gates: wrong tails" in str(Market(desk.root, model="gaussian"))

    board = records.leaderboard.read()
    records.leaderboard.write(board.model_copy(update={"winner": None, "standings": {"gaussian": "wrong tails"}}))
    records.champion.delete()
    desk.tracker.client.delete_registered_model("synthmarket")
    with pytest.raises(SynthError, match=r"no champion \(gaussian: wrong tails\).*--model: gaussian"):
        Market(desk.root)


def test_outside_scenarios_are_scored_before_any_model_is_trained(synth, tmp_path):
    desk = Desk.new(tmp_path / "new")
    with pytest.raises(SynthError, match="no model has been trained"):
        Market(desk.root)
    true = np.random.default_rng(1).normal(0, 0.01, (512, 24, 2)) @ [[1, 0.5], [0, 1]]
    np.save(desk.root / "true.npy", true[..., ::-1])
    np.save(desk.root / "<b>calm.npy", true / 3)
    assert json.loads(synth(desk.root, "evaluate true.npy --symbols bbb,aaa --json"))["passed"]
    np.save(desk.root / "days.npy", true[:, :1])
    assert "gates" in synth(desk.root, "evaluate days.npy")
    np.save(desk.root / "percent.npy", 100 * true)
    assert "If they are in percent" in synth(desk.root, "evaluate percent.npy")
    assert "FAIL, collapsed" in synth(desk.root, "evaluate <b>calm.npy")
    assert "&lt;b&gt;calm.npy" in (desk.root / "reports" / "<b>calm.npy.html").read_text("utf-8")


def test_the_champions_own_sample_is_not_scored_as_out_of_sample(original, tmp_path):
    Market(original.root).write(tmp_path / "s.csv", 300, 24)
    result = outside.evaluate(tmp_path / "s.csv", original.root, out=tmp_path / "s.html")
    assert result.shape == (300, 24, 2) and "IN SAMPLE" in result.report.read_text("utf-8")


LOAD = """
import numpy as np, pandas as pd
assert paths.shape == (1000, 24, len(champion.metadata.metadata["symbols"]))
request = {"paths": 7, "horizon": 30, "seed": 3, "volatility": 2.0}
np.save("paths.npy", [champion.predict(*given) for given in ((None, request), (request,), (pd.DataFrame([request]),))])
"""
IN_PROJECT, FROM_MLFLOW = re.findall(r"```py\n(.*?)```", (ROOT / "docs" / "scenarios.md").read_text("utf-8"), re.DOTALL)


def test_the_registered_champion_samples_in_a_fresh_process_of_a_moved_project(london):
    expected = Market(london.root, volatility=2).returns(7, 30, seed=3)
    moved = Path(shutil.move(london.root, london.root.with_name("moved elsewhere")))
    try:
        run = subprocess.run([sys.executable, "-c", FROM_MLFLOW + LOAD], cwd=moved, capture_output=True, text=True)
        assert (run.returncode, run.stderr) == (0, "")
        np.testing.assert_allclose(np.load(moved / "paths.npy"), [expected] * 3, atol=1e-12)
    finally:
        shutil.move(moved, london.root)


def test_the_manuals_example_runs_in_a_project(london, monkeypatch):
    monkeypatch.chdir(london.root)
    exec(IN_PROJECT, names := {})
    assert names["stressed"].risk("equal", backtest=False).es.value > names["risk"].es.value


def test_the_backtest_example_sets_a_real_decade_among_synthetic_ones(london, monkeypatch, capsys):
    monkeypatch.chdir(london.root)
    example = runpy.run_path(ROOT / "examples" / "backtest_luck.py")
    example["main"]()
    assert "1,000 paths of 10.0 years" in capsys.readouterr().out and (london.root / "backtest_luck.png").exists()
    # A rule that saw the day that it trades would profit from pure noise.
    noise = np.random.default_rng(0).normal(-5e-5, 0.01, (200, 2720, 2))
    assert abs(example["performance"](example["trend_rule"](noise))[:, 0].mean()) < 0.12
    assert example["performance"](np.array([[0.25, -0.2, -0.5, 0.1]]))[0, 1] == pytest.approx(0.6)


def test_the_optimiser_example_lowers_the_shortfall(london, monkeypatch, capsys):
    monkeypatch.chdir(london.root)
    runpy.run_path(ROOT / "examples" / "minimum_es.py")["main"]()
    optimised, equal = (float(line.split()[6][:-1]) for line in capsys.readouterr().out.splitlines()[-2:])
    assert 0 < optimised < equal
