"""From the configured source to training and holdout rows, and the reference to them."""

from typing import TYPE_CHECKING, NamedTuple

from pipelines.project.folder import Project
from pipelines.project.references import DataRef, PricesRef, Span
from synth_models.data.lost_history import MAX_ROLL, lost_history
from synth_models.data.panel import build_panel
from synth_models.data.returns import Returns
from synth_models.data.revisions import keep_previous
from synth_models.data.sources import Prices, load_prices, watched_files
from synth_models.data.split import split
from synth_models.digests import digest
from synth_models.errors import SynthError
from synth_models.wording import count

if TYPE_CHECKING:
    import polars as pl


class FileStamp(NamedTuple):
    path: str
    size: int
    changed_ns: int


class Rows(NamedTuple):
    train: Returns
    holdout: Returns
    ref: DataRef
    notes: list[str]


def file_stamps(project: Project) -> list[FileStamp]:
    paths = [path for path in watched_files(project.config.data, project.root) if path.exists()]
    return [FileStamp(str(path), path.stat().st_size, path.stat().st_ctime_ns) for path in paths]


def source_fingerprint(project: Project) -> str:
    """Changes whenever reading a local source could give other prices, and costs no reading."""
    return digest(project.config.data.model_dump(mode="json"), file_stamps(project))


def data_fingerprint(project: Project, source: str | None = None) -> str:
    """Changes whenever the source, as it is now or at the fingerprint `source`, could give other rows."""
    return digest(source or source_fingerprint(project), project.config.split.model_dump(mode="json"))


def source_digest(project: Project) -> str:
    """Changes with the settings that can rightly bring other days or symbols, apart from the period."""
    return digest(project.config.data.model_dump(mode="json", exclude={"start", "end", "accept_moves"}))


def split_prices(
    project: Project, table: "pl.DataFrame", prices: PricesRef, previous: DataRef | None, accept_prices: bool = False
) -> Rows:
    """The returns of a table of prices, in which the `previous` ones stand wherever only jitter has moved them.

    Returns that have lost some of the previous days or symbols are refused, unless `accept_prices` is set.
    """
    panel = build_panel(table, project.config.data)
    returns = panel.returns
    if previous:
        readable = project.store.holds_returns(previous)
        before = project.store.returns(previous.train, previous.holdout) if readable else None
        if not accept_prices and _is_same_source(project, previous):
            _refuse(lost_history(returns, before, project.config.data) if before else _lost_extent(returns, previous))
        if before:
            returns = keep_previous(returns, before)
    train, holdout = split(returns, project.config.split.holdout, project.config.split.train_end)
    ref = DataRef(
        prices=prices.digest,
        fingerprint=data_fingerprint(project, prices.fingerprint),
        train=span(train),
        holdout=span(holdout),
        assets=len(returns.symbols),
        source=source_digest(project),
        warning=panel.warning,
    )
    return Rows(train, holdout, ref, panel.notes)


def read_source(project: Project) -> tuple[Prices, Rows]:
    """What ingestion would find now. Nothing is stored, so the reference names no prices."""
    prices = load_prices(project.config.data, project.root)
    unstored = PricesRef(digest="", fingerprint="")
    return prices, split_prices(project, prices.table, unstored, project.records.data.read())


def preview(project: Project) -> DataRef | None:
    """The reference that ingestion would record now. A remote source is not asked."""
    recorded = project.records.data.read()
    if project.config.data.yahoo or (recorded and recorded.fingerprint == data_fingerprint(project)):
        return recorded
    _, rows = read_source(project)
    return rows.ref


def span(returns: Returns) -> Span:
    return Span(digest=returns.digest, start=returns.dates[0].item(), end=returns.dates[-1].item(), days=len(returns))


def _is_same_source(project: Project, previous: DataRef) -> bool:
    """Whether the user's prices are still read as the previous ones were. A record that does not say counts as so."""
    settings = project.config.data
    return bool(settings.prices or settings.yahoo) and previous.source in ("", source_digest(project))


def _lost_extent(returns: Returns, previous: DataRef) -> list[str]:
    """What can be told of a loss from the record alone, when the previous returns are damaged."""
    now = span(returns)
    days = previous.train.days + previous.holdout.days
    if now.end >= previous.holdout.end and now.days >= days - MAX_ROLL and len(returns.symbols) >= previous.assets:
        return []
    return [
        f"{count(len(returns.symbols), 'symbol')} and {count(now.days, 'return')} to {now.end}, "
        f"where there were {previous.assets:,} and {days:,} to {previous.holdout.end}"
    ]


def _refuse(losses: list[str]) -> None:
    if losses:
        raise SynthError(
            f"the prices hold less than those read before: {'; '.join(losses)}. "
            "Put back the whole history or, if the change is meant, accept it with `synth run --accept-prices`"
        )
