"""Numbers as people write them: with a decimal point or comma, thousands marks and a currency."""

import re
from collections.abc import Callable

import polars as pl

from synth_models.errors import SynthError
from synth_models.wording import option

Locator = Callable[[int], str]  # names a position in a column for a message, such as "line 7"

CURRENCIES = (
    "usd", "eur", "gbp", "gbx", "jpy", "chf", "cad", "aud", "nzd", "cny", "hkd", "sgd", "inr", "krw",
    "twd", "brl", "mxn", "zar", "sek", "nok", "dkk", "pln", "czk", "huf", "try", "ils", "rub",
)  # fmt: skip
MAX_LENGTH = 80  # characters of a cell that are looked at; it bounds the time that a pattern can take
QUOTED_LENGTH = 40  # characters of a cell that a message shows

# These three serve Python's re and polars alike.
MISSING = r"(?i)^\s*(|null|none|nan|n\.?/?[ad]\.?|k\.?a\.?|<na>|#\D.*|\$\$er.*|[-\u2013\u2014.]+)\s*$"
_CURRENCY = rf"(?i:[a-z]{{0,2}}[$€£¥￥₹₩₽₺₪]|{'|'.join(CURRENCIES)}|kr\.?|zł|kč|rs\.?|fr\.?|p|円|元)"
_DECORATION = rf"^\s*{_CURRENCY}|{_CURRENCY}\s*$|[\s'\u2019\u200b-\u200f]"

_ANY_NUMBER = re.compile(r"[-+(\u2212]?[.,]?\d[\d.,]*([eE][+-]?\d+)?[-)%KMB]?")
_IN_BRACKETS = r"^\(([\d.,\s]+%?)\)"  # (1.5), (1.5%) or (1.5)%
_MINUS_LAST = r"^([\d.,]*\d%?)-$"
_OTHER_MARK = {".": ",", ",": "."}


def is_missing(text: str) -> bool:
    """Whether a cell is empty, or holds a vendor's or a spreadsheet's word for no value."""
    return bool(re.match(MISSING, text))


def is_number(text: str) -> bool:
    """Whether a cell looks like a number of any kind; enough to tell data from labels.

    >>> [is_number(text) for text in ("$1,211.61", "1 211,61 €", "0.25%", "AAA", "0700.HK")]
    [True, True, True, False, False]
    """
    return bool(_ANY_NUMBER.fullmatch(text) or _ANY_NUMBER.fullmatch(re.sub(_DECORATION, "", text[:MAX_LENGTH])))


def read_prices(cells: pl.Series, decimal: str | None, separator: str, where: Locator) -> pl.Series:
    """A column as floats, null where a price is missing. One decimal mark must fit all of its text.

    Args:
        cells: Text, or numbers of any type.
        decimal: The user's decimal mark, or None to find it from the cells.
        separator: The text file's; empty for the formats that store numbers as such.
        where: Names a cell in a message.
    """
    return _read(cells, decimal, separator, where, expected="a price; correct it, or empty the cell")


def read_signed_numbers(cells: pl.Series, separator: str, where: Locator) -> pl.Series:
    """`read_prices` for numbers such as returns, which may be in percent, or negative as accountants write it.

    >>> read_signed_numbers(pl.Series(["25%", "(0.5)", "(50%)", "0.25-", "-"]), ",", str).to_list()
    [0.25, -0.5, -0.5, -0.25, None]
    """
    if cells.dtype != pl.String:
        return _read(cells, None, separator, where, expected="a number")
    cells = cells.str.strip_chars()
    if cells.str.starts_with("(").any() or cells.str.ends_with("-").any():
        cells = cells.str.replace(_IN_BRACKETS, "-${1}").str.replace(_MINUS_LAST, "-${1}")
    in_percent = cells.str.ends_with("%").fill_null(False)
    if not in_percent.any():
        return _read(cells, None, separator, where, expected="a number")
    numbers = _read(cells.str.strip_suffix("%"), None, separator, where, expected="a number")
    return numbers / pl.select(pl.when(in_percent).then(100.0).otherwise(1.0)).to_series()


def _read(cells: pl.Series, decimal: str | None, separator: str, where: Locator, expected: str) -> pl.Series:
    if cells.dtype == pl.Float64:
        return cells.fill_nan(None)
    cells = cells.cast(pl.String)  # a 32-bit 48.17 becomes the 64-bit 48.17, as in a text file
    numbers = cells.cast(pl.Float64, strict=False)
    unread = (numbers.is_null() & cells.is_not_null()).arg_true()
    unread = unread.filter(~cells.gather(unread).str.contains(MISSING))
    # Text that is a float as it stands needs no closer look, unless its point may be a thousands mark.
    if separator and (decimal == "," or separator == ";" or len(unread)):
        unread = numbers.is_finite().fill_null(False).scatter(unread, True).arg_true()
    if len(unread):
        texts = cells.gather(unread)
        numbers.scatter(unread, _read_texts(texts, decimal, separator, lambda text: where(unread[text]), expected))
    return numbers.fill_nan(None)


def _read_texts(texts: pl.Series, decimal: str | None, separator: str, where: Locator, expected: str) -> pl.Series:
    """Floats from text that may have a currency and thousands marks, by the decimal mark that fits most of it."""
    bare = texts.str.strip_chars(" $€£")  # the usual decoration, which is quick to remove
    if bare.str.contains(r"[^0-9.,]").any():
        bare = bare.str.normalize("NFKC").str.replace_all(_DECORATION, "").str.replace("\u2212", "-")
    fits = {mark: bare.str.contains(_number_pattern(mark)) for mark in _OTHER_MARK}
    mark = decimal or ("," if fits[","].sum() > fits["."].sum() else ".")
    other_mark = _OTHER_MARK[mark]

    misfit = fits[mark].index_of(False)
    if misfit is not None:
        found = f"{where(misfit)}: {texts[misfit][:QUOTED_LENGTH]!r}"
        if fits[other_mark][misfit]:
            source = f"{option('decimal')} says" if decimal else "the other prices have"
            raise SynthError(f"{found} does not have the decimal mark {mark!r} that {source}")
        raise SynthError(f"{found} is not {expected}")

    if not decimal and fits[other_mark].all():
        # In 1,234 the mark may be either; in 1.234 too, in the semicolon files of countries that write it so.
        doubtful = bare.str.contains("[.,]" if separator == ";" else ",").index_of(True)
        if doubtful is not None:
            raise SynthError(
                f"{where(doubtful)}: the mark in {texts[doubtful]!r} may set off decimals or thousands; "
                f"set {option('decimal', '.')} or {option('decimal', ',')}"
            )
    ungrouped = bare.str.replace_all(other_mark, "", literal=True)
    return ungrouped.str.replace(",", ".", literal=True).cast(pl.Float64)


def _number_pattern(decimal: str) -> str:
    """A number with this decimal mark. The other mark may group its digits by threes, or by twos as in India."""
    mark, group = re.escape(decimal), re.escape(_OTHER_MARK[decimal])
    grouped = rf"[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}}"
    return rf"(?i-u)^[+-]?(({grouped}|\d+)({mark}\d*)?|{mark}\d+)(e[+-]?\d+)?$"
