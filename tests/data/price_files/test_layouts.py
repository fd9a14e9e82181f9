"""Made-up prices in the layouts of vendors and spreadsheets. Each must give exactly those prices, or name its fault."""

import gzip
import re
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from synth_models.data.panel import log_returns
from synth_models.data.settings import DataSettings
from synth_models.errors import SynthError

DAYS = np.busday_offset("2023-02-06", np.arange(24)).tolist()
KO = [round(60.25 + 0.37 * (day % 7) - 0.11 * day, 2) for day in range(len(DAYS))]
GE = [round(990.5 + 3.13 * day - 5.2 * (day % 3), 2) for day in range(len(DAYS))]
ROWS = list(zip(DAYS, KO, GE, strict=True))
LONG = [(day, name, price) for day, *prices in ROWS for name, price in zip(("KO", "GE"), prices, strict=True)]


def comma(number, thousands="."):
    return f"{number:,.2f}".translate({ord(","): thousands, ord("."): ","})


def table(header, row, footer="", end="\n"):
    """`row` is a format with the day `d`, the prices `ko` and `ge`, and `x`, which is not the price wanted."""
    lines = [
        row.format(
            d=day, ko=ko, ge=ge, x=77.75, n=n, ko_c=comma(ko), ge_c=comma(ge), serial=(day - date(1899, 12, 30)).days,
            unix=int(datetime.combine(day, time(14, 30), UTC).timestamp()),
        )
        for n, (day, ko, ge) in enumerate(ROWS)
    ]  # fmt: skip
    return "\n".join([header, *lines, footer]).replace("\n", end)


def expected(**prices):
    return [(day, name, price) for name in sorted(prices) for day, price in zip(DAYS, prices[name], strict=True)]


def workbook(**sheets):
    def write(path):
        with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)

    return write


ONE_SYMBOL = {
    "yahoo": table(
        "Date,Open,High,Low,Close,Adj Close,Volume", "{d},1,2,1,{x},{ko},20230206", "2023-04-03" + ",null" * 6
    ),
    "yahoo's old page": table(
        "Date\tOpen\tClose*\tAdj Close**\tVolume",
        "{d:%b %d, %Y}\t1\t{x}\t{ko}\t1,200",
        "Mar 01, 2023\t0.46 Dividend\n*Close price adjusted for splits.",
    ),
    "yahoo's page": table(
        "Date\tOpen\tClose Close price adjusted for splits.\t"
        "Adj Close Adjusted close price adjusted for splits and dividend and/or capital gain distributions.",
        "{d:%b %d, %Y}\t1\t{x}\t{ko}",
    ),
    "yfinance history": table("Date,Open,Close,Dividends,Stock Splits", "{d} 00:00:00+09:00,{x},{ko},0.0,0.0"),
    "stooq": table("Data,Otwarcie,Najwyzszy,Najnizszy,Zamkniecie,Wolumen", "{d},{x},{x},{x},{ko},5"),
    "nasdaq": table("Date, Close/Last, Volume, Open", "{d:%m/%d/%Y}, ${ko}, N/A, ${x}"),
    "wall street journal": table("Date, Open, High, Low, Close, Volume", "{d:%m/%d/%y}, 1, 2, 1, {ko}, 5"),
    "investing": table(
        '\ufeff"Date","Price","Open","Vol.","Change %"',
        '"{d:%b %d, %Y}","{ko}","{x}","1.05M","-0.25%"',
        '"","","","",""\n"Highest:63.1","Lowest:57.2","Difference:5.9","Average:60.1","Change %:1.2"',
    ),
    "investing, German": table('"Datum","Zuletzt","Eröffn.","+/- %"', '"{d:%d.%m.%Y}","{ko_c}","1,00","0,25%"'),
    "investing, French": table('"Date","Dernier","Ouv."," Plus Haut"', '"{d:%d/%m/%Y}","{ko_c}","1,00","2,00"'),
    "investing, Russian": table('"Дата","Цена","Объём"', '"{d:%d.%m.%Y}","{ko_c}","1,00M"'),
    "investing, Turkish": table('"Tarih","Şimdi","Hac."', '"{d:%d.%m.%Y}","{ko_c}","1,00M"'),
    "investing, Japanese": table('"日付け","終値","始値"', '"{d.year}年{d.month}月{d.day}日","{ko}","{x}"'),
    "investing, Korean": table('"날짜","종가","시가"', '"{d:%Y- %m- %d}","{ko}","{x}"'),
    "alpha vantage": table("date,1. open,4. close,5. adjusted close,8. split coefficient", "{d},1,{x},{ko},1.0"),
    "tiingo": table("date,close,adjClose,adjHigh,divCash", "{d}T00:00:00.000Z,{x},{ko},{x},0.0"),
    "google finance": table("Date,Close", "{d.month}/{d.day}/{d.year} 16:00:00,{ko}"),
    "refinitiv": table("Price History\n\nExchange Date,Close,Net,%Chg", "{d:%d-%b-%Y},{ko},-0.5,-0.1%"),
    "macrotrends": table(
        '"Macrotrends Data Download"\n\n"Provided ""as is"", and\nmay be wrong."\n\n\ndate,open,close',
        "{d},{x},{ko}",
    ),
    "nse": table('"Date ","series ","PREV. CLOSE ","ltp ","close "', '"{d:%d-%b-%Y}","EQ","{x}","{x}","{ko}"'),
    "euronext": table(
        '"Historical Data"\n"From 2023-02-06 to 2023-03-09"\nDate;Open;Last;Close', "{d:%d/%m/%Y};1;{x};{ko}"
    ),
    "nasdaq nordic": table("sep=;\nDate;Bid;Ask;Closing price;Average price;", "{d};1,00;2,00;{ko_c};3,000;"),
    "tradingview": table("time,open,high,low,close,Volume", "{unix},1,2,1,{ko},5"),
    "milliseconds": table("timestamp,close", "{unix}000,{ko}"),
    "nanoseconds": table("window_start,close", "{unix}000000000,{ko}"),
    "metatrader": table("<DATE>\t<OPEN>\t<CLOSE>\t<TICKVOL>", "{d:%Y.%m.%d}\t{x}\t{ko}\t5"),
    "database": table("id|date|close", "{n}|{d}|{ko}"),
    "units": table("Date,Close (USD),Volume\n,USD,shares", "{d},{ko},5"),
    "one currency": table("Date,Open,Close\n,USD,USD", "{d},{x},{ko}"),
    "accounting": table("Date, Price ", "{d:%A}{d: %B %d %Y}, $   {ko} ", "Average, $ 60.00 "),
    "stray quote": table('Prices of the 5" screen maker\nDate,Close', "{d},{ko}"),
    "old Mac": table("Date,Close", "{d},{ko}", end="\r"),
    "doubled returns": table("Date,Close", "{d},{ko}", end="\r\r\n"),
    "serial numbers": table("Datum;Kurs", "{serial};{ko_c} €"),
    "two downloads joined": table("Date,Close", "{d},{ko}") * 2,
    "gzip": gzip.compress(table("Date,Close", "{d},{ko}").encode()),
}

TWO_SYMBOLS = {
    "long": table("timestamp,symbol,adj_close", "{d},KO,{ko}\n{d},GE,{ge}"),
    "untidy": table(" TICKER , Adj. Close , DATE \n", " ko , {ko} , {d} \n,,\n \n\uff27\uff25\0,{ge},{d}"),
    "wiki": table("ticker,date,close,ex-dividend,adj_open,adj_close", "KO,{d},{x},0,1,{ko}\nGE,{d},{x},0,1,{ge}"),
    "kaggle": table("date,open,close,Name", "{d},{x},{ko},KO\n{d},{x},{ge},GE"),
    "ticker and name": table("Name,Date,Symbol,Close", '"Coke, Inc.",{d},KO,{ko}\nElectric,{d},GE,{ge}'),
    "stooq": table("<TICKER>,<PER>,<DATE>,<TIME>,<CLOSE>", "KO,D,{d:%Y%m%d},000000,{ko}\nGE,D,{d:%Y%m%d},000000,{ge}"),
    "compustat": table("gvkey,datadate,tic,prccd", "3144,{d:%d%b%Y},KO,{ko}\n5047,{d:%d%b%Y},GE,{ge}"),
    "sharadar": table(
        "ticker,date,close,closeadj,closeunadj,lastupdated", "KO,{d},1,{ko},2,2024-01-05\nGE,{d},1,{ge},2,2024-01-05"
    ),
    "unknown names": table("when,what,how much", "{d},KO,{ko}\n{d},GE,{ge}"),
    "unknown symbol column": table("Date,Currency,Papier,Close", "{d},USD,KO,{ko}\n{d},USD,GE,{ge}"),
    "wide": table("Date,KO,GE", "{d},{ko},{ge}"),
    "wide, dates last": table("KO,GE,Date", "{ko},{ge},{d}"),
    "wide, dates unnamed": table(",KO,GE", "{d},{ko},{ge}"),
    "wide, row numbers": table('"","Date","Year","KO","GE"', '"{n}",{d},{d.year},{ko},{ge}'),
    "wide, units": table("Date,KO,GE\n,USD,USD", "{d},{ko},{ge}"),
    "wide, title": table("Report,Prices\nDate,KO,GE", "{d},{ko},{ge}"),
    "wide, title in the middle": table("As of,2023-03-10,Close\n,,\nDate,KO,GE", "{d},{ko},{ge}"),
    "excel, German": table("Kurse;;\n;;\nDatum;KO;GE", "{d:%d.%m.%y};{ko_c};{ge_c}", ";;", "\r\n"),
    "excel, Swiss": table("Datum;KO;GE", "{d:%d.%m.%Y};CHF {ko};CHF {ge:_.2f}").replace("_", "\u2019"),
    "excel, French": table("Date;KO;GE", "{d:%d/%m/%Y};{ko_c}\xa0€;{ge_c}\xa0€").replace(".", "\u202f"),
    "excel, Brazilian": table("Data;KO;GE", "{d:%d/%m/%Y};R$ {ko_c};R$ {ge_c}"),
    "excel, American": table("Date,KO,GE,,", '{d:%d-%b-%y},${ko}, "${ge:,.2f}",,', "Total,1400.5,24000.5,,"),
    "yfinance": table("Price,Adj Close,Adj Close,Close,Close\nTicker,GE,KO,GE,KO\nDate,,,,", "{d},{ge},{ko},{x},{x}"),
    "yfinance by ticker": table("Ticker,KO,KO,GE,GE\nPrice,Open,Close,Open,Close\nDate,,,,", "{d},{x},{ko},{x},{ge}"),
    "yfinance, index reset": table("Date,Close,Close,Volume,Volume\n,GE,KO,GE,KO", "{d},{ge},{ko},5,6"),
    "yfinance, a ticker failed": table(
        "Price,Adj Close,Close,Close,Close\nTicker,GONE,GE,GONE,KO\nDate,,,,", "{d},,{ge},,{ko}"
    ),
    "yfinance, flattened": table("Date,Close_KO,Close_GE,Volume_KO,Volume_GE", "{d},{ko},{ge},5,6"),
    "quantmod": table('"Index","KO.Close","KO.Adjusted","GE.Close","GE.Adjusted"', "{d},{x},{ko},{x},{ge}"),
    "bloomberg": table(
        "Start Date,2/6/2023,\nEnd Date,3/9/2023,\n,,\n,KO,GE\n,Last Price,Last Price\nDates,PX_LAST,PX_LAST",
        "{d:%m/%d/%Y},{ko},{ge}",
        "03/10/2023,#N/A N/A,#N/A N/A",
    ),
    "side by side": table("KO,,,GE,\nDate,PX_LAST,,Date,PX_LAST", "{d},{ko},,{d},{ge}"),
    "datastream": table("Name,COCA COLA,GENERAL ELECTRIC\nCode,KO,GE\nCURRENCY,U$,U$", "{d:%d/%m/%Y},{ko},{ge}"),
}


@pytest.mark.parametrize("layout", ONE_SYMBOL)
def test_one_symbol(load, layout):
    assert load(ONE_SYMBOL[layout]).table.rows() == expected(KO=KO)


@pytest.mark.parametrize("layout", TWO_SYMBOLS)
def test_two_symbols(load, layout):
    assert load({"prices.csv": TWO_SYMBOLS[layout]}).table.rows() == expected(KO=KO, GE=GE)


@pytest.mark.parametrize(
    ("file", "header", "symbol"),
    [
        ("KO Historical Data (1).csv", "Date,Open,Close", "KO"),
        ("Datos históricos de KO.csv", "Date,Open,Close", "KO"),
        ("daily_adjusted_KO.CSV", "Date,Open,Close", "KO"),
        ("WIKI-KO.csv", "Date,Open,Close", "KO"),
        ("ko_us_d.csv", "Date,Open,Close", "KO_US"),
        ("BRK-B.csv", "Date,Open,Close", "BRK-B"),
        ("Fund AB.csv", "Date,Open,Close", "FUND AB"),
        ("KO/prices.csv", "Date,Open,Close", "KO"),
        ("KO.csv", "Name,Daily export\nExchange,NYSE\nDate,Open,Close", "KO"),
        ("export.csv", "KO\nDate,Open,Close", "KO"),
        ("export.csv", "Date,Open,Close\n,KO,KO", "KO"),
        ("export.csv", "Price,Open,Close\nTicker,KO,KO\nDate,,", "KO"),
        ("export.csv", "Ticker,KO\nName,Coca-Cola\nDate,Open,Close", "KO"),
        (
            "grid1.csv",
            "Security,KO US Equity\n" + "Start,2/6/2023\n" * 5 + "Currency,USD\n\nDate,PX_OPEN,PX_LAST",
            "KO US EQUITY",
        ),
    ],
)
def test_the_symbol_of_a_file_without_a_column_for_it(load, file, header, symbol):
    assert load({file: table(header, "{d},{x},{ko}")}).table.rows() == expected(**{symbol: KO})


@pytest.mark.parametrize("name", ["LOW", "OPEN", "NA", "NAV", "T", "DAY", "DATA", "TRUE", "7203", "600519", "0700.HK"])
def test_a_ticker_may_look_like_something_else(load, name):
    wide = table(f"Date,KO,{name}", "{d},{ko},{ge}")
    long = table("Date,Symbol,Close", f"{{d}},KO,{{ko}}\n{{d}},{name},{{ge}}")
    assert load(wide).table.rows() == load(long).table.rows() == expected(KO=KO, **{name: GE})


def test_a_short_series_beside_a_long_one_keeps_its_own_dates(load):
    short = [f"{day},{ge}" for day, _, ge in ROWS[-5:]] + [","] * len(ROWS)
    text = "KO,,GE,\nDate,Close,Date,Close\n" + "".join(
        f"{day},{ko},{short[n]}\n" for n, (day, ko, _) in enumerate(ROWS)
    )
    assert load(text).table.rows() == expected(GE=GE)[-5:] + expected(KO=KO)


def test_odd_quotes_far_down_a_file_lose_no_row(load):
    rows = [f"{DAYS[0] + timedelta(n)}, 990.5,ok" for n in range(300)]
    rows[150], rows[250] = rows[150].replace("ok", '5" disk'), rows[250].replace("990.5", '"1,001.5"')
    prices = load("\n".join(["Date,Close,Note", *rows])).table["adj_close"]
    assert prices.to_list() == [990.5] * 250 + [1001.5] + [990.5] * 49


FIELDS = pd.DataFrame(
    {("Close", "GE"): GE, ("Close", "KO"): KO, ("Volume", "GE"): 5, ("Volume", "KO"): 6},
    index=pd.DatetimeIndex(DAYS, name="Date"),
).rename_axis(columns=["Price", "Ticker"])
FRAME = pl.DataFrame(LONG, schema=["date", "ticker", "close"], orient="row")
COVER = [["Report", "Prices"], ["Created", date(2023, 3, 10)], ["Rows", 24]]
BINARY = {
    "wide.xlsx": workbook(
        Cover=COVER, Data=[["Portfolio"], [], [None, "Date", "KO", "GE"], *([None, *row] for row in ROWS)]
    ),
    "text.xlsx": workbook(Data=[["Datum", "KO", "GE"], *((f"{d:%d.%m.%Y}", ko, comma(ge)) for d, ko, ge in ROWS)]),
    "sheet per symbol.xlsx": workbook(
        KO=[["Date", "Close"], *zip(DAYS, KO, strict=True)],
        Sheet2=[["GE"], ["Date", "Close"], *zip(DAYS, GE, strict=True)],
    ),
    "sheet per field.xlsx": workbook(
        Volume=[["Date", "KO", "GE"], *((day, 5, 6) for day in DAYS)], Close=[["Date", "KO", "GE"], *ROWS]
    ),
    "merged cells.xlsx": lambda path: FIELDS.to_excel(path, engine="xlsxwriter"),
    "workbook.csv": workbook(Data=[["date", "symbol", "price"], *LONG]),
    "yfinance.parquet": FIELDS.to_parquet,
    "pandas.parquet": FIELDS["Close"].rename_axis(None).tz_localize("Asia/Tokyo").to_parquet,
    "narrow types.parquet": FRAME.cast({"ticker": pl.Categorical, "close": pl.Float32}).write_parquet,
    "decimals.parquet": FRAME.with_columns(close=pl.Series([Decimal(f"{row[2]:.2f}") for row in LONG])).write_parquet,
    "integer dates.parquet": FRAME.with_columns(pl.col("date").dt.strftime("%Y%m%d").cast(int)).write_parquet,
    "hive": lambda path: FRAME.to_pandas().to_parquet(path, partition_cols="ticker"),
}


@pytest.mark.parametrize("file", BINARY)
def test_workbooks_and_parquet(load, file):
    assert load({file: BINARY[file]}).table.rows() == expected(KO=KO, GE=GE)


def test_a_workbook_keeps_every_digit(load):
    prices = [float(f"{price / 7000:.15g}") for price in KO]
    book = workbook(Data=[["Date", "KO"], *zip(DAYS, prices, strict=True)])
    assert load({"a.xlsx": book}).table.rows() == expected(KO=prices)


@pytest.mark.parametrize(
    "text",
    [
        "2023-02-21T23:30:00-08:00", "2023-02-21 00:30:00+14:00", "2023-02-21-05:00", "20230221", "20230221.0",
        "2023/2/21 下午 4:00", "2023. 2. 21.", "2023년 2월 21일", "21.2.2023 16.00.00", "2/21/23 4:00 PM",
        "21FEB2023:00:00:00", "21. Feb 23", "21-févr.-23", "February 21st, 2023", "Tue 21/02/2023", "Di., 21.02.2023",
        "Dienstag, 21. Februar 2023", "mardi 21 février 2023", "terça-feira, 21 de fevereiro de 2023", "2023-Feb-21",
        "44978", "44978.67", "21/2/23 0:00", "Di 21.02.23", "'21-02-2023",
    ],
)  # fmt: skip
def test_a_date_is_the_day_as_written(load, text):
    assert load(f"Date\tClose\n{text}\t5\n").table.rows() == [(date(2023, 2, 21), "KO", 5.0)]


YEAR_FIRST = "Date,KO\n" + "".join(f"{date(2015, 1, 1) + timedelta(n):%y/%m/%d},{50 + n % 2}\n" for n in range(3000))
EITHER_WAY = "Date,KO\n01/02/2023,50\n02/02/2023,51\n"
# The file, what its message names, and the settings that read it with the first price that they give.
SETTLED = {
    "day or month": (EITHER_WAY, "line 2.*either way.*--date-order dmy", {"date_order": "dmy"}, (date(2023, 2, 1), 50)),
    "year first": (YEAR_FIRST, "begin with the year.*--date-order ymd", {"date_order": "ymd"}, (date(2015, 1, 1), 50)),
    "half swapped": (
        "Date,KO\n2023-02-10,50\n13/02/2023,51\n",
        "swapped",
        {"date_order": "dmy"},
        (date(2023, 2, 10), 50),
    ),
    "comma": ('Date,KO\n2023-02-06,"1,234"\n', "'1,234' may set off", {"decimal": "."}, (DAYS[0], 1234)),
    "point": ("Date;KO\n2023-02-06;1.234\n", "--decimal ,", {"decimal": ","}, (DAYS[0], 1234)),
    "utf-16": (table("Date\tKO", "{d}\t{ko}").encode("utf-16"), "--encoding", {"encoding": "utf-16"}, (DAYS[0], KO[0])),
    "cp1252": (
        table("Date;Clôture", "{d};{ko_c}").encode("cp1252"),
        "cp1252",
        {"encoding": "cp1252"},
        (DAYS[0], KO[0]),
    ),
    "no close": (
        table("Date,Open,Volume", "{d},{ko},5"),
        "'Open'.*--price-column",
        {"price_column": "open"},
        (DAYS[0], KO[0]),
    ),
    "empty adjusted close": (
        table("Date,Ticker,Adj Close,Close", "{d},KO,,{ko}"),
        "'Adj Close' has no prices",
        {"price_column": "Close"},
        (DAYS[0], KO[0]),
    ),
    "numbered assets": (
        table("Date,Key,Close", "{d},1,{ko}\n{d},2,{ge}"),
        "--symbol-column",
        {"symbol_column": "key"},
        (DAYS[0], KO[0]),
    ),
    "two date columns": (
        table("Date,Session,Close", "2024-01-05,{d},{ko}"),
        "not daily",
        {"date_column": "session"},
        (DAYS[0], KO[0]),
    ),
    "two sheets": (
        {
            "a.xlsx": workbook(
                A=[["Date", "KO"], *zip(DAYS, GE, strict=True)], B=[["Date", "KO"], *zip(DAYS, KO, strict=True)]
            )
        },
        "--sheet",
        {"sheet": "b"},
        (DAYS[0], KO[0]),
    ),
}


@pytest.mark.parametrize("case", SETTLED)
def test_a_doubt_is_refused_until_a_setting_settles_it(load, case):
    content, message, chosen, first = SETTLED[case]
    with pytest.raises(SynthError, match=message):
        load(content)
    assert load(content, **chosen).table.drop("symbol").row(0) == first


CLEAN = table("Date,KO,GE", "{d},{ko},{ge}")
REFUSED = {
    "not a table of prices.*DOCTYPE": "<!DOCTYPE html>\n<html><body>Sign in</body></html>",
    "not a table of prices.*Information": '{\n"Information": "The rate limit is 25 requests a day."\n}',
    "it is empty": "",
    "no workbook": b"\xd0\xcf\x11\xe0 and nothing else",
    "cannot be read": b"PAR1 cut short",
    "cannot be read: Compressed": gzip.compress(CLEAN.encode())[:-20],
    "has no header": CLEAN.partition("\n")[2],
    "run across the columns": "\n".join(map(",".join, zip(*(row.split(",") for row in CLEAN.split()), strict=True))),
    "line 3: '2023-02-30' is not a date": CLEAN.replace("02-07", "02-30"),
    "line 3: a price has no date": CLEAN.replace("2023-02-07", ""),
    "line 2, KO: 'about 60.25' is not a price": CLEAN.replace("60.25", "about 60.25"),
    "line 2, KO: '60,25' does not have the decimal mark": CLEAN.replace("60.25", '"60,25"'),
    "line 2 has a quote that is not closed": table("Date,Close,Note", "{d},{ko},ok").replace("ok", '"ok', 1),
    "line 2 has more cells": table("Date,KO", "{d},{ko_c}"),
    "line 26: a second header": CLEAN + "Date,GE,KO\n2023-03-10,61,62\n",
    "line 2: a price has no symbol": table("Date,Symbol,Close", "{d},KO,{ko}").replace("KO", "", 1),
    "'808413288' is not a date": table("Ticker,Date,Close", "KO,{d:%Y%m%d},{ko}", "Total,808413288,1400"),
    "known to hold closing prices": table("Date,Open,Low,Mid", "{d},{x},{x},{ko}"),
    "several columns named 'Close'": table("Date,Close,Close", "{d},{ko},{ge}"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_fault_is_named(load, message):
    with pytest.raises(SynthError, match=f"^KO.csv: .*{message}"):
        load(REFUSED[message])


@settings(max_examples=60)
@given(
    rows=st.permutations(LONG),
    columns=st.permutations(range(3)),
    wide=st.booleans(),
    separator=st.sampled_from(",;\t|"),
    dates=st.sampled_from(
        ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%d-%b-%Y", "%B %d, %Y", "%Y%m%d", "%Y-%m-%dT23:00-05:00"]
    ),
    number=st.sampled_from([str, comma, "${:,.2f}".format, "{:.6e}".format, lambda price: comma(price, " ") + " €"]),
    case=st.sampled_from([str, str.lower, str.upper]),
    quote_all=st.booleans(),
    padding=st.sampled_from(["", " "]),
    title=st.sampled_from(["", "\ufeff", "Closing prices; source: ours, 2023\n\n"]),
    end=st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_every_spelling_gives_one_digest(
    load, rows, columns, wide, separator, dates, number, case, quote_all, padding, title, end
):
    if wide:
        order = [day for day, name, _ in rows if name == "KO"]
        cells = [("Date", "KO", "GE")]
        cells += [(d.strftime(dates), number(ko), number(ge)) for d, ko, ge in (ROWS[DAYS.index(d)] for d in order)]
    else:
        cells = [("Date", "Symbol", "Adj Close"), *((d.strftime(dates), name, number(p)) for d, name, p in rows)]

    def spell(cell):
        return f'"{padding}{case(cell)}"' if quote_all or separator in cell else padding + case(cell) + padding

    prices = load(title + end.join(separator.join(spell(row[column]) for column in columns) for row in cells)).table
    assert prices.rows() == expected(KO=KO, GE=GE)
    digests = {log_returns(frame, DataSettings())[0].digest for frame in (prices, load(CLEAN).table)}
    assert len(digests) == 1


@settings(max_examples=150)
@given(
    text=st.sampled_from([text for text in (ONE_SYMBOL | TWO_SYMBOLS).values() if isinstance(text, str)]),
    edits=st.lists(
        st.tuples(st.integers(0, 200), st.integers(0, 30), st.text('",;\t\n\r\0 .-/09eé٣', max_size=3)), max_size=3
    ),
)
def test_a_damaged_file_is_read_or_refused_in_one_line(load, text, edits):
    for start, length, new in edits:
        text = text[:start] + new + text[start + length :]
    try:
        prices = load(text).table
    except SynthError as error:
        assert re.fullmatch(r".{20,}", str(error))
    else:
        assert (prices["adj_close"] > 0).all() and not prices.drop("adj_close").is_duplicated().any()
