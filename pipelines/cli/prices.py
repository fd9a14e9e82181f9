"""Commands that read the user's prices."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from synth_models.errors import SynthError

if TYPE_CHECKING:
    from synth_models.data.settings import DataSettings
    from synth_models.data.sources import Prices

# The keys of [data] in synth.toml, as options. `DataSettings` checks their values.
LISTS = {
    "yahoo": "Tickers to fetch from Yahoo Finance, separated by commas.",
    "symbols": "Use only these symbols, separated by commas.",
    "exclude": "Leave out these symbols, separated by commas.",
    "accept_moves": 'A very large one-day move that really happened, as "SYMBOL YYYY-MM-DD"; may be repeated.',
}
SINGLES = {
    "start": "First day of prices, as YYYY-MM-DD; or a month or year, from its first day.",
    "end": "Last day of prices, as YYYY-MM-DD; or a month or year, to its last day.",
    "date_column": "The column that holds the dates.",
    "symbol_column": "The column that holds the symbols.",
    "price_column": "The column that holds the prices.",
    "date_order": "dmy, mdy or ymd, for dates such as 01/02/2021.",
    "decimal": "The decimal mark: . or ,",
    "encoding": "Encoding of text files, such as cp1252 or utf-16.",
    "sheet": "The one sheet to read from each workbook.",
}


def with_data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Offer the reader's settings in place of the command's `**options`."""
    *own, _ = inspect.signature(command).parameters.values()
    for name, text in (LISTS | SINGLES).items():
        kind = Annotated[list[str] | None if name in LISTS else str | None, typer.Option(help=text)]  # type: ignore[valid-type]
        own.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind))
    command.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
    return command


def settings(prices: list[Path], options: dict[str, Any]) -> "DataSettings":
    from pydantic import ValidationError

    from pipelines.project.config import complaint
    from synth_models.data.settings import DataSettings

    given = {name: value for name, value in options.items() if value}
    given |= {name: ",".join(given[name]) for name in LISTS if name in given}
    try:
        return DataSettings(prices=tuple(prices), **given)
    except ValidationError as error:
        raise SynthError(complaint(error)) from None


def read(data: "DataSettings") -> "Prices":
    """Read and check the prices as ingestion would, and say what was found."""
    from synth_models.data.panel import log_returns
    from synth_models.data.sources import load_prices
    from synth_models.wording import count, some

    prices = load_prices(data, Path.cwd())
    returns, notes = log_returns(prices.table, data)
    for note in [*prices.notes, *notes]:
        typer.echo(note)
    typer.echo(f"{count(len(returns.symbols), 'symbol')}: {some(returns.symbols)}")
    typer.echo(
        f"{count(len(returns), 'daily return')}, {returns.dates[0]} to {returns.dates[-1]}, digest {returns.digest}"
    )
    return prices


@with_data_options
def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where the project goes.")] = Path(),
    prices: Annotated[list[Path] | None, typer.Option(help="A price file or folder; may be repeated.")] = None,
    **options: Any,
) -> None:
    """Make a project, on the demo data unless prices are given."""
    from pipelines.project.folder import Project

    data = settings(prices or [], options)
    if data.prices:
        read(data)
    project = Project.create(folder, data)
    typer.echo(f"Made the project {project.root}. Its settings are in synth.toml; `synth run` there starts it.")


@with_data_options
def data(
    paths: Annotated[list[Path] | None, typer.Argument(metavar="PATH...", help="Price files or folders.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write timestamp, symbol, adj_close to a .csv or .parquet.")] = None,
    **options: Any,
) -> None:
    """Read and check prices."""
    from synth_models.data.export import write_csv
    from synth_models.data.sources import watched_files
    from synth_models.files import atomic

    wanted = settings(paths or [], options)
    if not wanted.prices and not wanted.yahoo:
        raise SynthError("name a file or folder of prices, or give --yahoo")
    if out and out.suffix.lower() not in (".csv", ".parquet"):
        raise SynthError(f"--out must end in .csv or .parquet, not {out.name}")
    if out and out.exists() and any(path.exists() and out.samefile(path) for path in watched_files(wanted, Path.cwd())):
        raise SynthError(f"--out would overwrite {out}, which is one of the inputs")
    table = read(wanted).table
    if out:
        with atomic(out) as scratch:
            if out.suffix.lower() == ".csv":
                write_csv(table, scratch)
            else:
                table.write_parquet(scratch)
        typer.echo(f"Wrote {table.height:,} prices to {out}.")
