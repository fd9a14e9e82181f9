"""Where prices come from and how to read them: the `[data]` table of synth.toml."""

import re
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from synth_models.data.periods import FirstDay, LastDay, Period
from synth_models.data.symbols import symbol

_YAHOO_TICKER = re.compile(r"\^?[A-Z0-9][A-Z0-9.=&_-]*")
_COMMA_AFTER_DATE = re.compile(r"(?<=-\d\d-\d\d) *,")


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


def _split_symbols(value: Any) -> Any:
    """Some exchanges number their stocks, and such a symbol needs no quotes."""
    names = comma_separated(value)
    if not isinstance(names, list | tuple):
        return names
    return [str(name) if type(name) is int else name for name in names]


def _spell_symbols(names: tuple[str, ...]) -> tuple[str, ...]:
    """Each once, in the order given."""
    symbols = tuple(dict.fromkeys(map(symbol, names)))
    if "" in symbols:
        raise ValueError("a symbol cannot be empty")
    return symbols


def _check_tickers(names: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        if not _YAHOO_TICKER.fullmatch(name):
            raise ValueError(f'{name!r} is not a Yahoo ticker; give each by itself, such as "KO" or "BRK-B"')
    return names


def _split_moves(value: Any) -> Any:
    """One text may hold several moves. Only a comma after a date parts them, since a symbol can hold one."""
    if isinstance(value, str):
        return _COMMA_AFTER_DATE.split(value.strip(", "))
    return listed(value)


def _spell_move(text: str) -> str:
    """As "SYMBOL YYYY-MM-DD"."""
    try:
        name, day = text.rsplit(maxsplit=1)
        return f"{symbol(name)} {date.fromisoformat(day)}"
    except ValueError:
        raise ValueError(f'write a symbol and a date, such as "AAPL 2000-09-29", not {text!r}') from None


def _check_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"unknown text encoding {name!r}; try cp1252 or utf-16") from None
    return name


Symbols = Annotated[tuple[str, ...], BeforeValidator(_split_symbols), AfterValidator(_spell_symbols)]
Move = Annotated[str, AfterValidator(_spell_move)]


class DataSettings(BaseModel):
    """Where prices come from and how to read them: the `[data]` table of synth.toml. Every setting is optional.

    With neither `prices` nor `yahoo`, the source is the demo. A list of one may be given as its item, and a list of
    symbols as one text, such as "GE, KO". Symbols are put in upper case.

    >>> settings = DataSettings(prices="prices.csv", symbols="ge, ko", end="2020-02")
    >>> settings.symbols, str(settings.end)
    (('GE', 'KO'), '2020-02-29')

    Args:
        prices: Price files (CSV, TSV, Parquet, Excel) or folders of them.
        yahoo: Tickers to fetch from Yahoo Finance, beside any `prices`.
        symbols: Use only these symbols; each must be present.
        exclude: Leave these symbols out.
        start, end: The first and last day of prices. A month or a year is taken whole.
        date_column, symbol_column, price_column: Columns by name, in place of those that the reader would choose.
        date_order: "dmy", "mdy" or "ymd", for dates such as 01/02/2021.
        decimal: "." or ",", for numbers such as 1,234.
        encoding: Of text files, such as "cp1252" or "utf-16".
        sheet: The one sheet to read from each workbook.
        accept_moves: Very large one-day moves that really happened, each as "SYMBOL YYYY-MM-DD".
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    prices: Annotated[tuple[Path, ...], BeforeValidator(listed)] = Field(
        default=(), description="Price files (CSV, TSV, Parquet, Excel) or folders of them, relative to the project."
    )
    yahoo: Annotated[Symbols, AfterValidator(_check_tickers)] = Field(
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
    encoding: Annotated[str, AfterValidator(_check_encoding)] = Field(
        default="utf-8", description="Encoding of text files, such as cp1252 or utf-16."
    )
    sheet: str | None = Field(default=None, description="The one sheet to read from each workbook.")
    accept_moves: Annotated[tuple[Move, ...], BeforeValidator(_split_moves)] = Field(
        default=(), description='Very large one-day moves that really happened, each as "SYMBOL YYYY-MM-DD".'
    )

    @property
    def period(self) -> Period:
        """The days asked for. An end that is not set is the earliest or latest date there is."""
        return Period(self.start or date.min, self.end or date.max)

    def wants(self, name: str) -> bool:
        """Whether `symbols` and `exclude` let a symbol through."""
        return (not self.symbols or name in self.symbols) and name not in self.exclude

    @model_validator(mode="after")
    def _start_precedes_end(self) -> Self:
        if self.start and self.end and self.start >= self.end:
            raise ValueError(f"start ({self.start}) must be before end ({self.end})")
        return self
