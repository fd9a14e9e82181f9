"""Files of any format as grids of cells."""

import polars as pl
import pytest
import xlsxwriter

from synth_models.errors import SynthError


def test_a_stray_cell_in_a_workbooks_far_corner_is_refused(load):
    def write(path):
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            sheet.write("A1", "Date")
            sheet.write("BA1000000", "stray")

    with pytest.raises(SynthError, match="reaches to cell BA1000000"):
        load({"a.xlsx": write})


@pytest.mark.parametrize("row", [0, 150])
@pytest.mark.parametrize(
    ("dtype", "ticks_a_day", "far"),
    [(pl.Date, 1, 1_700_000_000), (pl.Date, 1, -1_000_000), (pl.Datetime("ms", "Asia/Tokyo"), 86_400_000, 2**60)],
)
def test_a_parquet_date_far_out_of_range_is_named(load, capfd, row, dtype, ticks_a_day, far):
    ticks = (pl.int_range(19_000, 19_200, eager=True) * ticks_a_day).scatter(row, far)
    table = pl.DataFrame({"date": ticks.cast(dtype), "KO": 50.0})
    with pytest.raises(SynthError, match=rf"a\.parquet: row {row + 1}\b.* outside the years 1 to 9999"):
        load({"a.parquet": table.write_parquet})
    assert not capfd.readouterr().err
