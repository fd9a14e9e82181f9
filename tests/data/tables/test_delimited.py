"""Delimited text, against Python's csv module."""

import csv
import io
from unittest.mock import patch

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synth_models.data.tables import delimited
from synth_models.data.tables.sheets import OVERFLOW, open_sheets
from synth_models.errors import SynthError

CELLS = ["", "1.5", " é ", '"a,b"', ' "a,b"', '"two\nlines"', '5" disk', '"say ""so"""']


def open_text(path, text):
    path.write_bytes(text.encode())
    (sheet,) = open_sheets(path, lambda row: "name" in row)
    return sheet


@settings(max_examples=60)
@given(
    rows=st.lists(st.lists(st.sampled_from(CELLS), max_size=3), max_size=8),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    block_size=st.integers(2, 40),
)
def test_blocks_of_any_size_hold_the_cells_and_rows_that_the_csv_module_sees(tmp_path_factory, rows, end, block_size):
    text = "".join(f"{','.join(row)}\n" for row in [["name", "b", "c"], *rows])
    twin = list(csv.reader(io.StringIO(text), skipinitialspace=True))
    with patch.object(delimited, "BLOCK_SIZE", block_size):
        sheet = open_text(tmp_path_factory.mktemp("text") / "a.csv", "\ufeff" + text.replace("\n", end))
        cells = sheet.scan(["0", "1", "2"], first_row=0, width=3).drop(OVERFLOW).collect()
    found = cells.with_columns(pl.col(pl.String).fill_null("").str.strip_chars()).rows()
    assert found == [(number, *map(str.strip, [*row, "", "", ""][:3])) for number, row in enumerate(twin)]


def test_an_open_quote_in_the_header_is_named_before_the_header_is_judged(tmp_path):
    with pytest.raises(SynthError, match="line 2 has a quote that is not closed"):
        open_text(tmp_path / "a.csv", 'Title\nname,"value\na,1\nb,2\n')


def test_a_line_without_end_is_not_held(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 20)
    monkeypatch.setattr(delimited, "MAX_LINE", 50)
    sheet = open_text(tmp_path / "a.csv", "name,value\na," + "1" * 100)
    with pytest.raises(SynthError, match="longer than the limit of 50"):
        sheet.scan(["0"], first_row=1, width=2)
