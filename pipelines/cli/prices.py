"""Commands that read the user's prices. The library is imported inside them, so that `--help` starts quickly."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from synth_models.errors import SynthError
from synth_models.wording import count, some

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
    parameters = [
        parameter
        for parameter in inspect.signature(command).parameters.values()
        if parameter.kind is not inspect.Parameter.VAR_KEYWORD
    ]
    for name, text in (LISTS | SINGLES).items():
        kind = list[str] | None if name in LISTS else str | None
        annotation = Annotated[kind, typer.Option(help=text)]  # type: ignore[valid-type]
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return command


def settings(prices: list[Path], options: dict[str, Any]) -> "DataSettings":
    """The settings that the options give. One of `LISTS` that is repeated counts as one text."""
    from pydantic import ValidationError

    from pipelines.project.config import complaint
    from synth_models.data.settings import DataSettings

    given = {name: value for name, value in options.items() if value}
    given |= {name: ",".join(given[name]) for name in LISTS if name in given}
    try:
        return DataSettings(prices=tuple(prices), **given)
    except ValidationError as error:
        raise SynthError(complaint(error)) from None


def read_and_report(data: "DataSettings") -> "Prices":
    """Read and check the prices as ingestion would, and say what was found."""
    from synth_models.data.panel import log_returns
    from synth_models.data.sources import load_prices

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
    from pipelines.deployment import deployment_of
    from pipelines.project.folder import Project

    data = settings(prices or [], options)
    if data.prices:
        read_and_report(data)
    project = Project.create(folder, data)
    deployment_of(project).configure_dagster()
    typer.echo(f"Made the project {project.root}. Its settings are in synth.toml; `synth run` there starts it.")


@with_data_options
def data(
    paths: Annotated[list[Path] | None, typer.Argument(metavar="PATH...", help="Price files or folders.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write timestamp, symbol, adj_close to a .csv or .parquet.")] = None,
    **options: Any,
) -> None:
    """Read and check prices."""
    wanted = settings(paths or [], options)
    if not wanted.prices and not wanted.yahoo:
        raise SynthError("name a file or folder of prices, or give --yahoo")
    if out:
        _check_out(out, wanted)
    prices = read_and_report(wanted)
    if out:
        _write_prices(prices, out)
        typer.echo(f"Wrote {prices.table.height:,} prices to {out}.")


def _check_out(out: Path, data: "DataSettings") -> None:
    from synth_models.data.sources import watched_files

    if out.suffix.lower() not in (".csv", ".parquet"):
        raise SynthError(f"--out must end in .csv or .parquet, not {out.name}")
    if out.exists() and any(path.exists() and out.samefile(path) for path in watched_files(data, Path.cwd())):
        raise SynthError(f"--out would overwrite {out}, which is one of the inputs")


def _write_prices(prices: "Prices", out: Path) -> None:
    from synth_models.data.export import write_csv
    from synth_models.files import atomic

    with atomic(out) as scratch:
        if out.suffix.lower() == ".csv":
            write_csv(prices.table, scratch)
        else:
            prices.table.write_parquet(scratch)
