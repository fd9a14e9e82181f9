"""The `[data]` table as people type it."""

import tomllib

import pytest
from pydantic import ValidationError

from pipelines.cli import prices
from synth_models.data.settings import DataSettings


def dump(text):
    return DataSettings(**tomllib.loads(text)).model_dump(mode="json", exclude_defaults=True)


@pytest.mark.parametrize(
    ("written", "first", "last"),
    [
        ("2020", "2020-01-01", "2020-12-31"),
        ('" 2020 "', "2020-01-01", "2020-12-31"),
        ('"2020-02"', "2020-02-01", "2020-02-29"),
        *((day, "2020-02-03", "2020-02-03") for day in ("2020-02-03", "20200203", "2020-02-03T23:00:00-05:00")),
        *((f'"{day}"', "2020-02-03", "2020-02-03") for day in ("2020-02-03", "2020/2/3", "2020-02-03T00:00:00Z")),
    ],
)
def test_a_year_or_month_is_taken_whole(written, first, last):
    assert dump(f"start = {written}") == {"start": first}
    assert dump(f"end = {written}") == {"end": last}


@pytest.mark.parametrize(
    "written",
    ["0", "20", "86400", "1577836800", '"1577836800"', "43831", "2020.10", "true", '"01/02/2020"', '"2020-02-30"'],
)
def test_other_numbers_and_texts_are_no_days(written):
    with pytest.raises(ValueError, match="write a day as YYYY-MM-DD"):
        dump(f"start = {written}")


@pytest.mark.parametrize("key", ["symbols", "exclude", "yahoo"])
def test_one_text_may_list_symbols(key):
    assert dump(f'{key} = "ge, KO,"') == dump(f'{key} = ["GE", "KO"]') == {key: ["GE", "KO"]}
    assert dump(f"{key} = 7203") == dump(f"{key} = [7203]") == {key: ["7203"]}


def test_a_comma_within_a_name_is_kept():
    assert dump('symbols = ["A, Inc"]\nprices = "a, b.csv"') == {"symbols": ["A, INC"], "prices": ["a, b.csv"]}
    moves = dump('accept_moves = "A, Inc 2020-01-02, ko 2021-01-04"')
    assert moves == {"accept_moves": ["A, INC 2020-01-02", "KO 2021-01-04"]}


def test_the_command_line_reads_as_the_file_does():
    options = {"symbols": ["GE, KO", "BA"], "start": "2020", "end": "2020", "accept_moves": ["GE 2020-01-02"] * 2}
    text = 'symbols = "GE,KO,BA"\nstart = 2020\nend = 2020\naccept_moves = ["GE 2020-01-02", "GE 2020-01-02"]'
    assert prices.settings([], options) == DataSettings(**tomllib.loads(text))


@pytest.mark.parametrize("settings", [{"symbols": ["GE, KO"]}, {"symbols": "GE KO"}, {"exclude": "GE;KO"}])
def test_several_symbols_written_as_one_are_named(load, settings):
    with pytest.raises(ValueError, match=r'written as one symbol; list them as \["GE", "KO"\]'):
        load("date,BA,GE,KO\n2023-01-02,1,2,3\n2023-01-03,1,2,3\n", **settings)


@pytest.mark.parametrize(
    "settings",
    [{"yahoo": "BA KO"}, {"yahoo": "../x"}, {"symbols": " "}, {"encoding": "ansi-ish"}, {"accept_moves": "KO"},
     {"start": "2023-02-01", "end": "2023-01-01"}],
)  # fmt: skip
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        DataSettings(**settings)
