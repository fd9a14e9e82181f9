"""Prices, and their returns split in time."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
from pydantic import Field

from pipelines.assets.metadata import lines
from pipelines.assets.resources import Previous, Run
from pipelines.planning import ingest
from pipelines.project.references import PricesRef
from synth_models.data.sources import load_prices
from synth_models.errors import SynthError

Events = Iterator[dg.MaterializeResult | dg.AssetCheckResult]

SHOWN_SOURCES = 100


class Acceptance(dg.Config):
    accept_prices: bool = Field(default=False, description="Take prices that have lost history or symbols.")


@dg.asset(
    group_name="data",
    kinds={"polars", "parquet"},
    check_specs=[dg.AssetCheckSpec("prices_are_sound", asset="equity_prices")],
)
def equity_prices(context: dg.AssetExecutionContext, run: Run) -> Events:
    """Checked adjusted closes, in a long table. Prices that fail a check leave the last good table in place."""
    with run.step(context, "reading prices"):
        fingerprint = ingest.source_fingerprint(run.project)
        try:
            prices = load_prices(run.project.config.data, run.project.root)
        except SynthError as error:
            yield dg.AssetCheckResult(passed=False, description=str(error))
            raise
        ref = PricesRef(digest=run.store.put_prices(prices), fingerprint=fingerprint)
    for note in prices.notes:
        context.log.info(note)
    metadata: dict[str, Any] = {
        "dagster/row_count": prices.table.height,
        "symbols": prices.table["symbol"].n_unique(),
        "sources": dg.MetadataValue.json(prices.sources[:SHOWN_SOURCES]),
        "notes": lines(prices.notes),
        "path": dg.MetadataValue.path(run.store.path("prices", ref.digest)),
    }
    yield dg.MaterializeResult(value=ref, data_version=dg.DataVersion(ref.digest), metadata=metadata)
    yield dg.AssetCheckResult(passed=True)


@dg.asset(
    group_name="data",
    kinds={"numpy"},
    check_specs=[dg.AssetCheckSpec("enough_common_days", asset="log_returns")],
)
def log_returns(
    context: dg.AssetExecutionContext, config: Acceptance, run: Run, previous: Previous, equity_prices: PricesRef
) -> Events:
    """Daily log returns, cut in time into training and holdout rows, each under its own digest.

    Returns that have lost history or symbols leave the last good ones in place.
    """
    with run.step(context, "splitting returns"):
        table = run.store.prices(equity_prices.digest)
        try:
            rows = ingest.split_prices(run.project, table, equity_prices, previous.data(), config.accept_prices)
        except SynthError as error:
            yield dg.AssetCheckResult(passed=False, description=str(error))
            raise
        run.store.put_returns(rows.train)
        run.store.put_returns(rows.holdout)
    for note in rows.notes:
        context.log.info(note)
    metadata: dict[str, Any] = {
        "train": str(rows.ref.train),
        "holdout": str(rows.ref.holdout),
        "notes": lines(rows.notes),
        "train_digest": rows.train.digest,
        "holdout_digest": rows.holdout.digest,
        "symbols": ", ".join(rows.train.symbols),
    }
    version = dg.DataVersion(f"{rows.train.digest}/{rows.holdout.digest}")
    yield dg.MaterializeResult(value=rows.ref, data_version=version, metadata=metadata)
    yield dg.AssetCheckResult(passed=True)
