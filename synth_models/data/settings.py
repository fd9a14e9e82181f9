"""Where prices come from and how to read them: the `[data]` table of synth.toml."""

import re
import unicodedata
from calendar import monthrange
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

YEARS = range(1800, 2200)  # a number outside these is more likely a count of days than a year

_MONTH = re.compile(r"(\d{4})[-/](\d{1,2})")
_DAY = re.compile(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})(?:[Tt _]\d\d:\d\d\S*)?")
_COMPACT_DAY = re.compile(r"([12]\d{3})(\d\d)(\d\d)")

# Where a spreadsheet would see a formula begin: at the start, or after a semicolon, at which many locales split a line.
_FORMULA = re.compile(r"""(^|;[ "]*)'*(?=[-=+@])""")


def symbol(text: str) -> str:
    """A symbol's one spelling, so that a digest does not depend on how a file typed it.

    >>> symbol(" brk.b "), symbol(spreadsheet_text("=1+1"))
    ('BRK.B', '=1+1')
    """
    words = " ".join(unicodedata.normalize("NFKC", text).split())
    return _FORMULA.sub(r"\1", "".join(filter(str.isprintable, words)).strip().upper())


def spreadsheet_text(name: str) -> str:
    """A symbol with the apostrophe that stops a spreadsheet from running it as a formula. `symbol` takes it off."""
    return _FORMULA.sub(r"\1'", name)


def option(name: str, value: str | None = None) -> str:
    """A setting as a message names it: for synth.toml and for the command line.

    >>> print(option("date_order", "dmy"))
    date_order = "dmy" (--date-order dmy)
    """
    flag = f"--{name.replace('_', '-')}"
    return f"{name} ({flag})" if value is None else f'{name} = "{value}" ({flag} {value})'


def listed(value: Any) -> Any:
    """A before-validator that lets one value stand for a list of it.

    >>> listed(42), listed("garch"), listed([1, 2])
    ([42], ['garch'], [1, 2])
    """
    return [value] if isinstance(value, str | Path | int | float | date) else value


def comma_separated(value: Any) -> Any:
    """`listed`, for names: one text may hold several. An item of a list stays whole, so it can hold a comma.

    >>> comma_separated("GE, KO,"), comma_separated(["Coca-Cola, Inc"])
    (['GE', 'KO'], ['Coca-Cola, Inc'])
    """
    if isinstance(value, str):
        return [name.strip() for name in value.strip(", ").split(",")]
    return listed(value)


def _days(value: Any) -> tuple[date, date]:
    """The first and last day of a year, a month or a day. A number is never a Unix time.

    >>> [str(day) for day in _days("2020-02")]
    ['2020-02-01', '2020-02-29']
    """
    if isinstance(value, date):
        day = value.date() if isinstance(value, datetime) else value
        return day, day
    text = str(value).strip()
    with suppress(ValueError):  # no such day
        if text.isdecimal() and int(text) in YEARS:
            return date(int(text), 1, 1), date(int(text), 12, 31)
        if match := _MONTH.fullmatch(text):
            year, month = map(int, match.groups())
            return date(year, month, 1), date(year, month, monthrange(year, month)[1])
        if match := _DAY.fullmatch(text) or _COMPACT_DAY.fullmatch(text):
            day = date(*map(int, match.groups()))
            return day, day
    raise ValueError(f"write a day as YYYY-MM-DD, a month as YYYY-MM or a year as YYYY, not {value!r}")


def _symbol_texts(value: Any) -> Any:
    """Some exchanges number their stocks, and such a symbol needs no quotes."""
    names = comma_separated(value)
    if not isinstance(names, list | tuple):
        return names
    return [str(name) if type(name) is int else name for name in names]


def _moves(value: Any) -> Any:
    """One text may hold several moves. Only a comma after a date parts them, since a symbol can hold one."""
    return re.split(r"(?<=-\d\d-\d\d) *,", value.strip(", ")) if isinstance(value, str) else listed(value)


def _symbols(names: tuple[str, ...]) -> tuple[str, ...]:
    if not all(map(symbol, names)):
        raise ValueError("a symbol cannot be empty")
    return tuple(dict.fromkeys(map(symbol, names)))


def _tickers(names: tuple[str, ...]) -> tuple[str, ...]:
    if odd := [name for name in names if not re.fullmatch(r"\^?[A-Z0-9][A-Z0-9.=&_-]*", name)]:
        raise ValueError(f'{odd[0]!r} is not a Yahoo ticker; give each by itself, such as "KO" or "BRK-B"')
    return names


def _move(text: str) -> str:
    try:
        name, day = text.rsplit(maxsplit=1)
        return f"{symbol(name)} {date.fromisoformat(day)}"
    except ValueError:
        raise ValueError(f'write a symbol and a date, such as "AAPL 2000-09-29", not {text!r}') from None


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"unknown text encoding {name!r}; try cp1252 or utf-16") from None
    return name


Symbols = Annotated[tuple[str, ...], BeforeValidator(_symbol_texts), AfterValidator(_symbols)]
# The ends of a period. A year or a month stands for its first day at the start, and for its last day at the end.
FirstDay = Annotated[date, BeforeValidator(lambda value: _days(value)[0])]
LastDay = Annotated[date, BeforeValidator(lambda value: _days(value)[1])]


class DataSettings(BaseModel):
    """With neither `prices` nor `yahoo`, the source is the demo."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    prices: Annotated[tuple[Path, ...], BeforeValidator(listed)] = Field(
        default=(), description="Price files (CSV, TSV, Parquet, Excel) or folders of them, relative to the project."
    )
    yahoo: Annotated[Symbols, AfterValidator(_tickers)] = Field(
        default=(), description="Tickers to fetch from Yahoo Finance (needs the yfinance extra)."
    )
    symbols: Symbols = Field(default=(), description="Use only these symbols; each must be present.")
    exclude: Symbols = Field(default=(), description="Leave these symbols out.")
    start: FirstDay | None = Field(default=None, description="First day, month or year of prices to use.")
    end: LastDay | None = Field(default=None, description="Last day, month or year of prices to use.")
    date_column: str | None = Field(default=None, description="Name of the column that holds the dates.")
    symbol_column: str | None = Field(default=None, description="Name of the column that holds the symbols.")
    price_column: str | None = Field(default=None, description="Name of the column that holds the prices.")
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(
        default=None, description="Order of day, month and year in dates such as 01/02/2021."
    )
    decimal: Literal[".", ","] | None = Field(default=None, description="Decimal mark in numbers such as 1.234.")
    encoding: Annotated[str, AfterValidator(_encoding)] = Field(
        default="utf-8", description="Encoding of text files, such as cp1252 or utf-16."
    )
    sheet: str | None = Field(default=None, description="The one sheet to read from each workbook.")
    accept_moves: Annotated[tuple[Annotated[str, AfterValidator(_move)], ...], BeforeValidator(_moves)] = Field(
        default=(), description='Very large one-day moves that really happened, each as "SYMBOL YYYY-MM-DD".'
    )

    @property
    def period(self) -> tuple[date, date]:
        return self.start or date.min, self.end or date.max

    def wants(self, name: str) -> bool:
        return (not self.symbols or name in self.symbols) and name not in self.exclude

    @model_validator(mode="after")
    def _start_precedes_end(self) -> Self:
        if self.start and self.end and self.start >= self.end:
            raise ValueError(f"start ({self.start}) must be before end ({self.end})")
        return self
