"""From the configured source to the references of prices and returns."""

from typing import TYPE_CHECKING

from pipelines.project.folder import Project
from pipelines.project.references import DataRef, PricesRef, Span
from synth_models.data.lost_history import lost_history
from synth_models.data.panel import laggards, log_returns
from synth_models.data.returns import Returns
from synth_models.data.revisions import keep_previous
from synth_models.data.sources import load_prices, watched_files
from synth_models.data.split import split
from synth_models.digests import digest
from synth_models.errors import SynthError

if TYPE_CHECKING:
    import polars as pl


def file_stamps(project: Project) -> list[tuple[str, int, int]]:
    """Name, size and time of last change, in nanoseconds, of each price file."""
    paths = [path for path in watched_files(project.config.data, project.root) if path.exists()]
    return [(str(path), path.stat().st_size, path.stat().st_ctime_ns) for path in paths]


def source_fingerprint(project: Project) -> str:
    """Changes whenever reading a local source could give other prices, and costs no reading."""
    return digest(project.config.data.model_dump(mode="json"), file_stamps(project))


def data_fingerprint(project: Project, source: str | None = None) -> str:
    return digest(source or source_fingerprint(project), project.config.split.model_dump(mode="json"))


def source_digest(project: Project) -> str:
    """Changes with the settings that can rightly bring other days or symbols, apart from the period."""
    return digest(project.config.data.model_dump(mode="json", exclude={"start", "end", "accept_moves"}))


def split_returns(project: Project, returns: Returns, accept_prices: bool = False) -> tuple[Returns, Returns]:
    """Training and holdout rows, in which the recorded returns stand wherever only jitter has moved them.

    Returns that have lost some of the recorded days or symbols are refused, unless `accept_prices` is set.
    """
    recorded = project.store.read(DataRef, "log_returns")
    if recorded and project.store.holds_returns(recorded):
        previous = project.store.returns(recorded.train, recorded.holdout)
        if not accept_prices and _is_same_source(project, recorded):
            _refuse_losses(project, returns, previous)
        returns = keep_previous(returns, previous)
    return split(returns, **project.config.split.model_dump())


def _is_same_source(project: Project, recorded: DataRef) -> bool:
    """Whether the user's prices are still read as the recorded ones were. A record that does not say counts as so."""
    settings = project.config.data
    return bool(settings.prices or settings.yahoo) and recorded.source in ("", source_digest(project))


def _refuse_losses(project: Project, returns: Returns, previous: Returns) -> None:
    if losses := lost_history(returns, previous, project.config.data):
        raise SynthError(
            f"the prices hold less than those read before: {'; '.join(losses)}. "
            "Put back the whole history or, if the change is meant, accept it with `synth run --accept-prices`"
        )


def describe(project: Project, prices: PricesRef, table: "pl.DataFrame", train: Returns, holdout: Returns) -> DataRef:
    return DataRef(
        prices=prices.digest,
        fingerprint=data_fingerprint(project, prices.fingerprint),
        train=span(train),
        holdout=span(holdout),
        assets=len(train.symbols),
        source=source_digest(project),
        warning=laggards(table),
    )


def span(returns: Returns) -> Span:
    return Span(digest=returns.digest, start=returns.dates[0].item(), end=returns.dates[-1].item(), days=len(returns))


def preview(project: Project) -> DataRef | None:
    """What ingestion would record now, without recording it. A remote source is not asked."""
    recorded = project.store.read(DataRef, "log_returns")
    if project.config.data.yahoo or (recorded and recorded.fingerprint == data_fingerprint(project)):
        return recorded
    table = load_prices(project.config.data, project.root).table
    returns, _ = log_returns(table, project.config.data)
    return describe(project, PricesRef(digest="", fingerprint=""), table, *split_returns(project, returns))
