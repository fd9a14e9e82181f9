"""The symbol of a table that has no column for it."""

import re
from pathlib import Path

from synth_models.data.price_files.names import is_ticker

MIN_PHRASE = 3  # words in a file's name, from which one ticker among them stands for the whole

_PARTITION = re.compile(r"(?i)(?:symbol|ticker)=(.+)")  # a folder of a Hive-partitioned data set
# What vendors and browsers add to a ticker in a file's name.
_FILLER = re.compile(
    r"(?i)(?:^|[ _-]+)(historical(?: ?data)?|history|daily|adjusted|prices?|quotes|stock|data|wiki|eod)"
    r"(?=$|[ _-])| \(\d+\)$|_d$"
)


def symbol_of_file(path: Path, header: list[list[str]]) -> str:
    """From the file's name, or else from a title among the `header` rows, or from its folder.

    >>> files = "BRK.B.csv.gz", "KO Dados Históricos.csv", "symbol=GE/0.parquet", "IBM/prices.csv", "ko_daily.csv"
    >>> [symbol_of_file(Path(name), []) for name in files]
    ['BRK.B', 'KO', 'GE', 'IBM', 'ko']
    """
    folder = path.parent.name
    if partition := _PARTITION.fullmatch(folder):
        return partition[1]
    stem = Path(path.name.removesuffix(".gz")).stem
    name = _FILLER.sub("", stem).strip(" _-")
    if not name:
        name = folder if is_ticker(folder) else stem

    # A lone ticker in a phrase; not in "Fund AB" or "AB_2", where the rest may tell two files apart.
    tickers = [word for word in re.split(r"[ _]+", name) if len(word) > 1 and word.isupper() and is_ticker(word)]
    words = re.findall(r"[^\W\d_]{2,}", name)
    if len(tickers) == 1 and len(words) >= MIN_PHRASE:
        name = tickers[0]
    return name_or_title(name, header)


def name_or_title(name: str, header: list[list[str]]) -> str:
    """A file's or a sheet's `name`, unless only a title among the `header` rows looks like a ticker."""
    titles = ["".join(row) for row in header if sum(map(bool, row)) == 1]
    return next(filter(is_ticker, (name, *titles)), name)
