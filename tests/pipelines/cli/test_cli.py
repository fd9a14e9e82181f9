"""The commands, as a user types them."""

import json
import os
import sys
from functools import partial
from unittest.mock import patch

import polars as pl
import pytest

from pipelines.cli import main
from pipelines.cli.prices import LISTS, SINGLES
from pipelines.planning.grid import select
from pipelines.project.config import Config
from pipelines.project.folder import Project
from synth_models.data.settings import DataSettings
from tests.pipelines.desk import DAYS, Desk, prices, revised


@pytest.fixture
def synth(monkeypatch, capsys):
    """Runs a command in this process. Gives its output, and its error or None."""

    def call(folder, *arguments):
        monkeypatch.chdir(folder)
        monkeypatch.setattr(sys, "argv", ["synth", *map(str, arguments)])
        with patch.dict(os.environ), pytest.raises(SystemExit) as ended:
            main()
        return capsys.readouterr().out, ended.value.code or None

    return call


def test_from_init_to_the_score_table_and_again_with_nothing_to_do(tmp_path):
    prices().write_parquet(tmp_path / "my prices.parquet")
    made = Desk(tmp_path).synth("init", "study", "--prices", "my prices.parquet", "--end", "2021-03-31")
    assert made.returncode == 0 and "AAA, BBB" in made.stdout
    desk, command = Desk(tmp_path / "study"), ("run", "--quick", "--model", "gaussian", "--seed", "3")
    first, runs, second = desk.synth(*command), desk.dagster_runs(), desk.synth(*command)
    assert (first.returncode, first.stderr, second.returncode) == (0, "", 0)
    assert "training gaussian seed 3" in first.stdout and "training" not in second.stdout
    assert all(words in second.stdout for words in ("2021-03-31", "1 quick", "report.html", "synth ui"))
    assert [run.job_name for run in runs] == ["ingest", "prepare", "cell", "publish"] and desk.dagster_runs() == runs


def test_status_lists_cells_and_sees_an_edit_before_any_run(desk, synth):
    desk.configure(grid={"models": ["gaussian"], "seeds": [1, 2]})
    current, missing = json.loads(synth(desk.root / "store", "status", "--json")[0])
    assert (current["model"], current["seed"], current["state"]) == ("gaussian", 1, "current")
    assert (current["fit_id"], current["run_id"]) == (desk.fit().fit_id, desk.fit().run_id) and current["metrics"][
        "auc"
    ]
    assert (missing["state"], missing["run_id"], missing["metrics"]) == ("missing", None, {})
    desk.write(revised(prices(), 20))
    assert "gaussian seed 1 (stale): train_digest" in synth(desk.root, "status")[0]


@pytest.mark.parametrize(
    ("tables", "arguments", "message"),
    [
        ({}, ["--model", "garc"], "unknown model 'garc' (did you mean 'garch'?)"),
        ({}, ["--seed", "-1"], "a seed must be a whole number"),
        ({"models": {"gaussian": {"windw": 5}}}, [], "[models.gaussian]: unknown gaussian setting 'windw'"),
        ({"models": {"gaussian": {"window": 0}}}, [], "window must be a whole number from 2"),
        ({"models": {"a|b": {"model": "gaussian"}}}, [], "models.a|b"),
        ({"split": {"holdot": 0.1}}, [], "split.holdot: no such setting"),
        ({"refresh": {"timezone": "Mars"}}, [], "unknown time zone 'Mars'"),
        ({"refresh": {"cron": "daily"}}, [], "refresh.cron"),
        ({"cluster": {"enabled": True}}, [], "a cluster needs SYNTH_REDIS_URL"),
    ],
)
def test_a_wrong_setting_gets_one_line(tmp_path, synth, tables, arguments, message):
    Desk.new(tmp_path).configure(**tables)
    _, error = synth(tmp_path, "run", *arguments)
    assert message in error and "\n" not in error


def test_a_bad_price_gets_one_line_and_no_traceback(desk):
    desk.write(revised(prices(), DAYS + 20, 0))
    result = desk.synth("run")
    assert result.returncode == 1 and result.stderr.startswith("error: ") and result.stderr.count("\n") == 1
    assert "BBB" in result.stderr and "2018-01-30" in result.stderr


def test_outside_a_project_the_error_says_how_to_make_one(tmp_path, synth):
    assert "synth init" in synth(tmp_path, "status")[1]


def test_init_keeps_the_readers_options_and_never_overwrites(tmp_path, synth):
    prices().write_csv(tmp_path / "p.csv")
    assert synth(tmp_path, "init", "--prices", "p.csv", "--symbols", "aaa", "--start", "2019-01-01")[1] is None
    assert Project(tmp_path).config == Config(data=DataSettings(prices="p.csv", symbols="AAA", start="2019-01-01"))
    assert "exists already" in synth(tmp_path, "init")[1]
    assert {"prices", *LISTS, *SINGLES} == DataSettings.model_fields.keys()


@pytest.mark.parametrize(
    ("name", "read"), [("out.csv", partial(pl.read_csv, try_parse_dates=True)), ("out.parquet", pl.read_parquet)]
)
def test_data_writes_the_long_table_but_not_over_its_input(tmp_path, synth, name, read):
    prices().pivot("symbol", index="timestamp").write_csv(tmp_path / "wide.csv")
    assert synth(tmp_path, "data", "wide.csv", "--out", name)[1] is None
    assert read(tmp_path / name).equals(prices())
    assert "one of the inputs" in synth(tmp_path, "data", name, "--out", name)[1]


def test_forget_takes_added_cells_off_the_grid(desk, synth):
    select(desk.project, [], [5])
    assert list(desk.states) == ["gaussian|1", "gaussian|5"]
    assert synth(desk.root, "forget", "--seed", "5")[1] is None and list(desk.states) == ["gaussian|1"]
    assert "editing it" in synth(desk.root, "forget", "--seed", "1")[1]
